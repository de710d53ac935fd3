"""The policy as a pass publishes it, so that the doctor and a replay can go by a schedule's own options.

Only `Policy` is published. It holds no connection option and no secret.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import NodefitError
from .loading import as_given, load
from .scale import Policy
from .spec import options_of


def publish(policy: Policy) -> dict[str, Any]:
    """The options that are not at their defaults."""
    defaults = as_given(Policy, load(Policy, {}))
    return {name: value for name, value in as_given(Policy, policy).items() if value != defaults.get(name)}


def known_options(published: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the options of a later release."""
    return {name: value for name, value in published.items() if name in options_of(Policy)}


def read_published(published: object) -> Policy:
    if not isinstance(published, Mapping):
        raise NodefitError("The schedule's options cannot be read. Its next pass writes them again.")
    return load(Policy, known_options(published))
