"""What an installed schedule says about itself, wherever it is."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._documents import parse_yaml
from ..._errors import NodefitError
from ..._options.loading import canonical, load
from ..._options.scale import MAY_BE_SECRET, ScaleOptions
from ..._text import some

# They come and go as a shadow turns real.
_OF_THE_MODE = {"shadow", "watch", "inherited"}


@dataclass(frozen=True, repr=False)
class Installed:
    """With no options, there is none. An earlier release's has no `cluster_uid`, and few `settings`."""

    # Of the passes.
    options: dict[str, Any]
    # The options of scale_schedule that are no secret.
    settings: dict[str, Any] = field(default_factory=dict)
    # The names of its environment variables.
    variables: frozenset[str] = frozenset()
    # Only one on a machine has these.
    name: str | None = None
    cluster_uid: str = ""

    @property
    def is_shadow(self) -> bool:
        return is_shadow(self.options)

    def has_scope_of(self, scale: dict[str, Any]) -> bool:
        """Whether both would manage the same groups in one cluster."""
        names = {self.options.get("cluster_name"), scale.get("cluster_name")} - {None}
        return len(names) < 2 and self.options.get("groups", []) == scale.get("groups", [])

    def losses(self, new: Installed) -> list[str]:
        """Warns of what the new one leaves out."""
        lost = sorted(self.options.keys() - new.options.keys() - _OF_THE_MODE) + sorted(self.variables - new.variables)
        return [f"This install drops the schedule's {some(lost, 10)}. Give again what you still need."] * bool(lost)

    def described(self) -> dict[str, Any]:
        """For the controller, which is told no secret."""
        return {
            "name": self.name,
            "is_shadow": self.is_shadow,
            "settings": self.settings,
            "options": {name: value for name, value in self.options.items() if name not in MAY_BE_SECRET},
            "has_heartbeat": "heartbeat_url" in self.options or "NODEFIT_HEARTBEAT_URL" in self.variables,
        }


def is_shadow(scale: dict[str, Any]) -> bool:
    return load(ScaleOptions, {"shadow": scale.get("shadow")}).shadow


def parse_options(section: Any, text: str) -> dict[str, Any]:
    """Empty if the text is missing or damaged."""
    with suppress(NodefitError, IndexError, AttributeError):
        return canonical(section, parse_yaml(text, "The installed options")[0])
    return {}
