"""What an installed schedule says about itself, wherever it is."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..._documents import parse_yaml
from ..._errors import NodefitError
from ..._options.loading import canonical, load
from ..._options.scale import MAY_BE_SECRET, ScaleOptions
from ..._options.schedule import InCluster, ScheduleOptions
from ..._options.spec import options_of
from ..._text import some

_HEARTBEAT = "NODEFIT_HEARTBEAT_URL"
# They come and go as a shadow turns real.
_OF_THE_MODE = {"shadow", "watch", "inherited"}
# The options of scale_schedule that are stored with a schedule, for a switch to start from.
STORED = {"method", "interval", "listen", "user", "keep_env", *options_of(InCluster)} - {"patches", "adopt"}
# These may hold a secret, so only their names are.
WITHHELD = {"extra_env", "patches"}


@dataclass(frozen=True, repr=False)
class Installed:
    """With no options, there is none."""

    # Of the passes.
    options: dict[str, Any]
    # Of scale_schedule. An earlier release has stored none, so only those that show are known.
    settings: dict[str, Any]
    has_all_settings: bool
    # The names of its environment variables.
    variables: frozenset[str]
    # Only one on a machine has these.
    name: str | None = None
    cluster_uid: str = ""
    # A digest of all that leads it to its cluster.
    connection: str = ""

    @property
    def is_shadow(self) -> bool:
        return is_shadow(self.options)

    def has_scope_of(self, scale: dict[str, Any]) -> bool:
        """Whether both would manage the same groups in one cluster."""
        names = {self.options.get("cluster_name"), scale.get("cluster_name")} - {None}
        return len(names) < 2 and self.options.get("groups", []) == scale.get("groups", [])

    def losses(self, new: Installed, *, is_switch: bool) -> list[str]:
        """Warns of what the new one leaves out."""
        if is_switch and new.is_shadow:  # it is being undone, and drops only its own
            return []
        variables = ("heartbeat_url" if each == _HEARTBEAT else each for each in self.variables - new.variables)
        lost = sorted((self.options | self.settings).keys() - {*new.options, *new.settings, *_OF_THE_MODE})
        lost += sorted(variables)
        return [f"This install drops the schedule's {some(lost, 10)}. Give again what you still need."] * bool(lost)

    def described(self) -> dict[str, Any]:
        """For the controller, which is told no secret."""
        return {
            "name": self.name,
            "is_shadow": self.is_shadow,
            "settings": {name: self.settings[name] for name in self.settings.keys() - WITHHELD},
            "withheld": sorted(self.settings.keys() & WITHHELD),
            "has_all_settings": self.has_all_settings,
            "options": {name: value for name, value in self.options.items() if name not in MAY_BE_SECRET},
            "has_heartbeat": "heartbeat_url" in self.options or _HEARTBEAT in self.variables,
        }


def as_stored(given: dict[str, Any]) -> dict[str, Any]:
    """Those options of scale_schedule that are not the default."""
    stored = {name: given[name] for name in given.keys() & STORED}
    loaded, usual = load(ScheduleOptions, stored), load(ScheduleOptions, {})
    unusual = {name: value for name, value in stored.items() if getattr(loaded, name) != getattr(usual, name)}
    return unusual | {name: "(hidden)" for name in WITHHELD if given.get(name)}


def is_shadow(scale: dict[str, Any]) -> bool:
    return load(ScaleOptions, {"shadow": scale.get("shadow")}).shadow


def parse_options(section: Any, text: str) -> dict[str, Any]:
    """Empty if the text is missing or damaged."""
    with suppress(NodefitError, IndexError, AttributeError):
        return canonical(section, parse_yaml(text, "The installed options")[0])
    return {}
