"""Installs or removes a cron or systemd schedule on this machine. Installing one kind removes the other."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._options.schedule import ScheduleOptions
from .cron import cron_steps
from .launcher import DIFF_FILTERS, launcher_files, verify_launcher
from .paths import SchedulePaths
from .steps import Step, file_steps
from .systemd import systemd_steps


def schedule_on_machine(
    options: ScheduleOptions,
    check_mode: bool,
    *,
    name: str,
    scale: dict[str, Any],
    env: dict[str, str],
    timeout: int,
    collections: str | None,
    is_shadow: bool,
) -> dict[str, Any]:
    paths = SchedulePaths(options, name)
    files = launcher_files(paths, scale, env, collections) if options.state == "present" else {}
    folder = [
        step for each, shown in DIFF_FILTERS.items() for step in file_steps(paths.folder / each, files.get(each), shown)
    ]
    triggers = [*cron_steps(paths), *systemd_steps(paths, timeout)]
    steps = folder + triggers if files else triggers + folder
    if files and steps:
        verify_launcher(paths, files, collections, is_shadow=is_shadow)
    if not check_mode:
        _make(steps)
        if not files:
            with suppress(OSError):  # it is gone, or holds someone else's files
                paths.folder.rmdir()
    return {
        "changes": [f"{step.verb} {step.subject}" for step in steps],
        "script": str(paths.script),
        "diff": [_diff(step) for step in steps if step.before or step.after],
    }


def _make(steps: list[Step]) -> None:
    try:
        for step in steps:
            step.make()
    except (NodefitError, OSError) as error:
        raise NodefitError(f"{step.verb} {step.subject} failed. {error}", changed=step is not steps[0]) from error


def _diff(step: Step) -> dict[str, str]:
    before, after = (f"{text.rstrip()}\n" if text else "" for text in (step.before, step.after))
    after += "(what is hidden changes, or the file's owner or mode)\n" * (before == after)
    return {"before": before, "after": after, "before_header": step.subject, "after_header": step.subject}
