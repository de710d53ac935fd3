"""Options that depend on the time: windows and the pause."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from .._errors import NodefitError, did_you_mean
from .groups import GroupOptions
from .headroom import Headroom
from .spec import Parsed, Seconds, option

# Five fields. R and H are left out, since they would pick another time in each pass.
_CRON = re.compile(r"@[a-z]+|(?!.*\b[rh]\b)(\S{1,200} ){4}\S{1,200}")


def parse_cron(text: str) -> str:
    from croniter import CroniterBadDateError, croniter

    expression = " ".join(text.lower().split())
    if not (_CRON.fullmatch(expression) and croniter.is_valid(expression)):
        raise NodefitError(
            f"{text!r} is not a cron expression. Write minute, hour, day, month and weekday, like '30 7 * * mon-fri'."
        )
    try:
        croniter(expression, datetime(2000, 1, 1)).get_next()
    except CroniterBadDateError:
        raise NodefitError(f"{text!r} names a day that never comes. Check the day and the month.") from None
    return expression


def parse_zone(text: str) -> ZoneInfo:
    name = text.strip()
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in known:
        return ZoneInfo(known[name.lower()])
    remedy = did_you_mean(name, sorted(known.values())) or " Write it like Europe/Berlin."
    raise NodefitError(f"{text!r} is not a time zone.{remedy}")


def parse_moment(given: Any) -> float:
    """Parses a time with a zone into Unix time. It takes text, or a datetime that YAML has parsed."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(given).strip().upper().replace("Z", "+00:00"))
        if moment.tzinfo:
            return moment.timestamp()
    raise NodefitError(f"'{given}' is not a time with a zone. Write it like 2030-01-31T18:00Z, or with +01:00 for Z.")


Cron = Annotated[str, Parsed(parse_cron)]
# A shell can pass bytes that are no text.
_Text = Annotated[str, Parsed(lambda text: text.encode(errors="replace").decode())]
Zone = Annotated[ZoneInfo, Parsed(parse_zone)]
Moment = Annotated[float, Parsed(parse_moment, "raw", lambda at: datetime.fromtimestamp(at, timezone.utc).isoformat())]


@dataclass(frozen=True)
class Window:
    name: str | None = option("Name of the window in results.")
    start: Cron = option("When the window opens, as a cron expression.", required=True)
    end: Cron = option("When the window closes, as a cron expression.", required=True)
    time_zone: Zone | None = option("Time zone of `start` and `end`. Unset, it is the option `time_zone`.")
    group_options: list[GroupOptions] = option("Settings for some groups, which override the usual ones.")
    headroom: Headroom | None = option("Spare capacity, in place of all the usual `buffer_` options.")
    scale_down_enabled: bool | None = option("Whether nodes are removed. Scale-up is not affected.")
    consolidate: bool | None = option("Whether nodes are replaced with cheaper ones.")

    def __post_init__(self) -> None:
        if self.start == self.end:
            raise NodefitError(f"A window of the timetable starts and ends at '{self.start}'. Change one of them.")


@dataclass(frozen=True)
class Timetable:
    timetable: list[Window] = option("Time windows with their own settings. If two overlap, the later one wins.")
    time_zone: Zone = option("Time zone of the timetable, such as `Europe/Berlin`.", default="UTC")
    paused: bool = option("Add and remove no nodes. Nodes that are being drained are untainted.", default=False)
    paused_until: Moment | None = option("Pause until this time, such as `2030-01-31T18:00Z`.")


@dataclass(frozen=True)
class PauseSwitch:
    """The keys of the ConfigMap that pauses passes."""

    removals_only: bool = option("Go on adding nodes, but evict no pod and remove no node.", default=False)
    until: Moment | None = option("When the pause ends, such as `2030-01-31T18:00Z`.")
    duration: Seconds | None = option("How long the pause lasts, such as `2h`.")
    reason: _Text | None = option("Shown with every paused pass.")
