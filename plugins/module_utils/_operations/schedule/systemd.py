"""A schedule as a systemd service that watches for ever."""

from __future__ import annotations

import socket
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..._errors import NodefitError
from .paths import SchedulePaths
from .steps import File, Step, file_steps, run_program, text_of

_SERVICE = """\
# Made by nodefit.
[Unit]
Description=Autoscaling for {slug}
StartLimitIntervalSec=0
{network}
[Service]
ExecStart=/bin/sh "{script}" --quiet --interval {minutes}m --listen {address}
SyslogIdentifier={unit}
Restart=always
RestartSec=5
{user}
[Install]
WantedBy={target}
"""
_NETWORK = "Wants=network-online.target\nAfter=network-online.target\n"
_ESCAPES = str.maketrans({'"': r"\"", "%": "%%", "$": "$$"})
_RUNNING = {"ActiveState=active", "UnitFileState=enabled"}
# Below Kubernetes's node ports and Linux's own.
_PORTS = range(20_000, 30_000)


def address(paths: SchedulePaths) -> str:
    """One machine may run a fleet's schedules, so each has its own port."""
    return paths.options.listen or f"127.0.0.1:{_PORTS[zlib.crc32(paths.slug.encode()) % len(_PORTS)]}"


def systemd_steps(paths: SchedulePaths, *, has_changed: bool) -> Iterator[Step]:
    """`has_changed` is whether the files that the service reads as it starts are to change."""
    is_wanted, service, timer = paths.is_wanted("systemd"), f"{paths.unit}.service", f"{paths.unit}.timer"
    folder = _folder(paths)
    # Earlier releases started the service by a timer.
    old = list(file_steps(folder / timer, None))
    files = old + list(file_steps(folder / service, _service(paths) if is_wanted else None))
    if paths.options.systemd_dir or not (is_wanted or files):
        yield from files
        return
    systemctl = partial(run_program, "systemctl", *([] if paths.is_root else ["--user"]))
    status = set(systemctl("show", "--property=ActiveState,UnitFileState", service).split())
    if is_wanted and "ActiveState=active" not in status:
        _require_free(address(paths))
    for unit in [timer] * bool(old) + [service] * (not is_wanted and len(files) > len(old)):
        yield Step("Stop", unit, partial(systemctl, "disable", "--now", unit))
    yield from files
    if files:
        yield Step("Reload", "systemd", partial(systemctl, "daemon-reload"))
    if is_wanted and "UnitFileState=enabled" not in status:
        yield Step("Enable", service, partial(systemctl, "enable", service))
    if is_wanted and (files or has_changed or status != _RUNNING):
        yield Step("Restart" if status == _RUNNING else "Start", service, partial(systemctl, "restart", service))


def has_service(paths: SchedulePaths) -> bool:
    return bool(text_of(_folder(paths) / f"{paths.unit}.service"))


def _folder(paths: SchedulePaths) -> Path:
    default = "/etc/systemd/system" if paths.is_root else "~/.config/systemd/user"
    return Path(paths.options.systemd_dir or default).expanduser()


def _require_free(listen: str) -> None:
    """The service would fail at each start."""
    host, __, port = listen.rpartition(":")
    try:
        socket.create_server(
            (host.strip("[]"), int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        raise NodefitError(f"Cannot listen on {listen}: {error.strerror}. Set the option listen.") from error


def _service(paths: SchedulePaths) -> File:
    values = {
        "slug": paths.slug,
        "unit": paths.unit,
        "script": str(paths.script).translate(_ESCAPES),
        "minutes": paths.options.interval,
        "address": address(paths),
        # A user's own manager knows none of these.
        "network": _NETWORK * paths.is_root,
        "user": f"User={paths.account.pw_name}\n" * paths.is_root,
        "target": "multi-user.target" if paths.is_root else "default.target",
    }
    return File(_SERVICE.format_map(values))
