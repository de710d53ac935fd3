"""Installs or removes a cron or systemd schedule on this machine. Installing one kind removes the other."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ..._errors import NodefitError
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._options.schedule import ScheduleOptions
from .cron import cron_steps
from .launcher import DIFF_FILTERS, installed_options, launcher_files, reopen_with, verify_launcher
from .paths import SchedulePaths
from .steps import File, Step, file_steps, text_of
from .stop import stop_runs
from .systemd import address, systemd_steps


def read_installed(paths: SchedulePaths) -> dict[str, Any]:
    return installed_options(text_of(paths.folder / "options.yml"))


def installed_files(paths: SchedulePaths) -> dict[str, File]:
    owner = paths.account.pw_uid
    return {name: File(text_of(paths.folder / name), 0o600, owner) for name in ("options.yml", "environment")}


def schedule_on_machine(
    options: ScheduleOptions,
    check_mode: bool,
    *,
    scale: dict[str, Any],
    env: dict[str, str],
    collections: str | None,
    is_switch: bool,
) -> dict[str, Any]:
    paths, warnings = SchedulePaths(options), list[str]()
    if is_switch:  # it carries the other options over itself, but is not told this secret
        scale = {name: url for name, url in read_installed(paths).items() if name == "heartbeat_url"} | scale
    files = launcher_files(paths, scale, env, collections) if options.state == "present" else {}
    folder = {
        name: list(file_steps(paths.folder / name, files.get(name), shown)) for name, shown in DIFF_FILTERS.items()
    }
    triggers = [*cron_steps(paths), *systemd_steps(paths, has_changed=any(folder.values()))]
    stop = _stop_step(paths, collections, warnings, only_real=bool(files)) if not files or is_shadow(scale) else []
    if files:
        steps = [*folder["options.yml"], *folder["environment"], *folder["run"], *stop, *triggers]
    else:
        # Cron may just be starting a run, which finds no script. The other files serve until the nodes are open.
        steps = [*triggers, *folder["run"], *stop, *folder["environment"], *folder["options.yml"]]
    if files and steps:
        verify_launcher(paths, files, collections, may_be_contested=is_switch or is_shadow(scale))
    if not check_mode:
        _make(steps)
        if not files:
            with suppress(OSError):  # it is gone, or holds someone else's files
                paths.folder.rmdir()
    return {
        "changes": [f"{step.verb} {step.subject}" for step in steps],
        "script": str(paths.script),
        **({"listen": address(paths)} if paths.is_wanted("systemd") else {}),
        "diff": [_diff(step) for step in steps if step.before or step.after],
        "warnings": warnings,
    }


def _stop_step(paths: SchedulePaths, collections: str | None, warnings: list[str], *, only_real: bool) -> list[Step]:
    """Its warnings are added to the list once it is made."""
    old = installed_files(paths)
    installed = installed_options(old["options.yml"].text)

    def stop() -> None:
        stop_runs(paths)
        warnings.extend(() if is_shadow(installed) else reopen_with(paths, old, collections))

    is_due = old["options.yml"].text and not (only_real and is_shadow(installed))
    return [Step("Stop", "the runs, and reopen the nodes", stop)] if is_due else []


def is_shadow(scale: dict[str, Any]) -> bool:
    return load(ScaleOptions, {"shadow": scale.get("shadow")}).shadow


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
