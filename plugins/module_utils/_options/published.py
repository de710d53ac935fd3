"""The policy as a pass publishes it in its status, so that the doctor can judge a schedule by its own options.

Only `Policy` is published. It holds no connection option and no secret. Durations are in seconds, CPU is in
millicores and memory is in bytes.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from .._errors import NodefitError
from .._libraries import msgspec
from .loading import load
from .scale import Policy
from .timetable import parse_zone


def publish(policy: Policy) -> dict[str, Any]:
    """The options that are not at their defaults."""
    defaults = _plain(load(Policy, {}))
    return {name: value for name, value in _plain(policy).items() if value != defaults[name]}


def read_published(published: Mapping[str, Any]) -> Policy:
    """The policy again. Options of a later release are left out."""
    try:
        values = {**_plain(load(Policy, {})), **published}
        policy: Policy = msgspec.convert(values, Policy, dec_hook=lambda kind, name: parse_zone(str(name)))
    except (msgspec.ValidationError, TypeError) as error:
        raise NodefitError(f"The schedule's options cannot be read: {error}. Use the schedule's release.") from error
    return policy


def _plain(policy: Policy) -> dict[str, Any]:
    return {each.name: msgspec.to_builtins(getattr(policy, each.name), enc_hook=str) for each in fields(Policy)}
