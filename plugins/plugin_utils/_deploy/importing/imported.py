"""The result of an import."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._errors import NodefitError


@dataclass
class Imported:
    """`options` may hold secret values. Without its `autoscaler_version`, the version follows the cluster.

    `unsupported` names what has no counterpart, and `notes` what will differ but does no harm. Both hold sentences.
    """

    options: dict[str, Any] = field(default_factory=dict, repr=False)
    unsupported: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def set(self, **options: Any) -> None:
        """Leaves out those that are empty."""
        self.options |= {name: value for name, value in options.items() if value not in (None, "", [], {})}


@contextmanager
def reporting_malformed_input() -> Iterator[None]:
    """A file has passed no API server, so any field may be missing or of another type."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"lacks the field {error}" if isinstance(error, KeyError) else "has a field of the wrong type"
        raise NodefitError(f"The input {cause}. Check it with kubectl apply --dry-run=server, or helm lint.") from error
