"""A schedule as a file for /etc/cron.d, or as a line in the user's own crontab."""

from __future__ import annotations

import fcntl
import os
import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..._errors import NodefitError
from .paths import SchedulePaths
from .steps import File, Step, file_steps, run_program


def cron_times(minutes: int) -> str:
    return f"{ {1: '*', 60: '0'}.get(minutes, f'*/{minutes}') } * * * *"


def cron_steps(paths: SchedulePaths) -> Iterator[Step]:
    options, is_wanted = paths.options, paths.is_wanted("cron")
    has_cron = shutil.which("crontab")
    if is_wanted and not (has_cron or options.cron_dir):
        raise NodefitError("Cron is not installed here. Install it, or use the method systemd.")
    # Cron would end the command at a bare percent sign.
    command = f"/bin/sh {shlex.quote(str(paths.script))} --quiet".replace("%", r"\%")
    times = cron_times(options.interval)
    if options.cron_dir or paths.is_root:
        entry = File(f"# Made by nodefit.\n{times} {paths.account.pw_name} {command}\n") if is_wanted else None
        yield from file_steps(Path(options.cron_dir or "/etc/cron.d").expanduser() / paths.unit, entry)
    elif has_cron:
        mark = f" # {paths.unit}"
        wanted = [f"{times} {command}{mark}"] * is_wanted
        present = [line for line in _crontab() if line.endswith(mark)]
        if present != wanted:
            verb = "Create" if not present else "Update" if wanted else "Delete"
            make = partial(_edit_crontab, mark, wanted)
            yield Step(verb, f"the crontab's line {paths.unit}", make, "\n".join(present), "\n".join(wanted))


def _crontab() -> list[str]:
    listed = run_program("crontab", "-l", tolerated=("no crontab", "No such file", "not allowed"))
    return listed.removesuffix("\n").split("\n") if listed else []


def _edit_crontab(mark: str, wanted: list[str]) -> None:
    """Replaces the marked lines in the user's crontab. It holds a lock, since Ansible's forks share the crontab."""
    lock = os.open(Path.home(), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = [line for line in _crontab() if not line.endswith(mark)] + wanted
        run_program("crontab", "-", text="".join(f"{line}\n" for line in lines))
    finally:
        os.close(lock)
