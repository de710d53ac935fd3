"""A schedule as a systemd service and timer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .paths import SchedulePaths
from .steps import File, Step, file_steps, run_program

_SERVICE = """\
# Made by nodefit.
[Unit]
Description=Autoscaling pass for {slug}
{network}
[Service]
Type=oneshot
ExecStart=/bin/sh "{script}" --quiet
SyslogIdentifier={unit}
TimeoutStartSec={timeout}
{user}"""
_NETWORK = "Wants=network-online.target\nAfter=network-online.target\n"

_TIMER = """\
# Made by nodefit.
[Unit]
Description=Autoscaling passes for {slug}

[Timer]
OnCalendar=*:{minutes} UTC
AccuracySec=1s

[Install]
WantedBy=timers.target
"""
_ESCAPES = str.maketrans({'"': r"\"", "%": "%%", "$": "$$"})


def systemd_steps(paths: SchedulePaths, timeout: int) -> Iterator[Step]:
    is_wanted, timer = paths.is_wanted("systemd"), f"{paths.unit}.timer"
    default = "/etc/systemd/system" if paths.is_root else "~/.config/systemd/user"
    folder = Path(paths.options.systemd_dir or default).expanduser()
    units = _units(paths, timeout) if is_wanted else dict.fromkeys(("service", "timer"))
    files = [step for kind, unit in units.items() for step in file_steps(folder / f"{paths.unit}.{kind}", unit)]
    if paths.options.systemd_dir or not (is_wanted or files):
        yield from files
        return
    systemctl = partial(run_program, "systemctl", *([] if paths.is_root else ["--user"]))
    status = set(systemctl("show", "--property=ActiveState,UnitFileState", timer).split())
    if not is_wanted and status & {"ActiveState=active", "UnitFileState=enabled"}:
        yield Step("Stop", timer, partial(systemctl, "disable", "--now", timer))
    yield from files
    if files:
        yield Step("Reload", "systemd", partial(systemctl, "daemon-reload"))
    if is_wanted and status != {"ActiveState=active", "UnitFileState=enabled"}:
        yield Step("Start", timer, partial(systemctl, "enable", "--now", timer))


def _units(paths: SchedulePaths, timeout: int) -> dict[str, File | None]:
    interval = paths.options.interval
    values = {
        "slug": paths.slug,
        "unit": paths.unit,
        "script": str(paths.script).translate(_ESCAPES),
        "timeout": timeout,
        "minutes": "00" if interval == 60 else f"00/{interval}",
        # A user's own manager knows neither of these.
        "network": _NETWORK * paths.is_root,
        "user": f"User={paths.account.pw_name}\n" * paths.is_root,
    }
    return {"service": File(_SERVICE.format_map(values)), "timer": File(_TIMER.format_map(values))}
