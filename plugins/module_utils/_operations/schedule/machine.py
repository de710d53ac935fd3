"""Installs or removes a cron or systemd schedule on this machine. Installing one kind removes the other."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.cluster_facts import cluster_uid
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from ..._options.schedule import ScheduleOptions
from . import cluster
from .cron import cron_steps
from .identity import as_installed, check_install, check_removal, read_installed, schedules_of
from .installed import Installed, is_shadow
from .launcher import (
    DIFF_FILTERS,
    installed_files,
    launcher_files,
    reopen_with,
    run_script,
    try_launcher,
    verified_cluster_uid,
)
from .paths import SchedulePaths
from .rivals import refuse_rivals
from .steps import File, Step, file_steps
from .stop import stop_runs
from .systemd import address, systemd_steps


def schedule_on_machine(
    options: ScheduleOptions,
    check_mode: bool,
    *,
    scale: dict[str, Any],
    settings: dict[str, Any],
    env: dict[str, str],
    collections: str | None,
    is_switch: bool,
) -> dict[str, Any]:
    paths, warnings = SchedulePaths(options), list[str]()
    old = read_installed(paths)
    if is_switch:  # it carries the other options over itself, but is not told this secret
        scale = {name: url for name, url in old.options.items() if name == "heartbeat_url"} | scale
    stop = _stop_step(paths, old, collections, warnings)
    if options.state == "present":
        stop = stop if is_shadow(scale) and not old.is_shadow else []
        files = launcher_files(paths, scale, env) | {"run": run_script(collections, old.cluster_uid, settings)}
        if steps := _steps(paths, files, stop):
            uid = verified_cluster_uid(paths, files, collections)
            files["run"] = run_script(collections, uid or old.cluster_uid, settings)
            if options.verify:
                try_launcher(paths, files, may_be_contested=is_switch or is_shadow(scale))
            new, each_pass = replace(as_installed(paths, files), cluster_uid=uid), load(ScaleOptions, scale)
            check_install(paths, old, new, collections)
            refuse_rivals(old, each_pass, _others(paths, each_pass, uid, collections))
            steps = _steps(paths, files, stop)
            warnings += old.losses(new, is_switch=is_switch)
    else:
        if options.verify:
            check_removal(paths, old, scale, collections)
        steps = _steps(paths, {}, stop)
    if not check_mode:
        _make(steps)
        if options.state == "absent":
            with suppress(OSError):  # it is gone, or holds someone else's files
                paths.folder.rmdir()
    return {
        "changes": [f"{step.verb} {step.subject}" for step in steps],
        "script": str(paths.script),
        **({"listen": address(paths)} if paths.is_wanted("systemd") else {}),
        "diff": [_diff(step) for step in steps if step.before or step.after],
        "warnings": warnings,
    }


def _others(paths: SchedulePaths, each_pass: ScaleOptions, uid: str, collections: str | None) -> Iterator[Installed]:
    on_machine = schedules_of(paths, uid, each_pass.cluster_name, collections)
    yield from (each for each in on_machine if each.name != paths.options.schedule_name)
    with suppress(NodefitError):  # whoever may not read a schedule has not installed it
        if uid and cluster_uid(kube := Kube(each_pass)) == uid:
            yield cluster.read_installed(kube, each_pass.namespace)


def _steps(paths: SchedulePaths, files: dict[str, File], stop: list[Step]) -> list[Step]:
    folder = {
        name: list(file_steps(paths.folder / name, files.get(name), shown)) for name, shown in DIFF_FILTERS.items()
    }
    triggers = [*cron_steps(paths), *systemd_steps(paths, has_changed=any(folder.values()))]
    if files:
        return [*folder["options.yml"], *folder["environment"], *folder["run"], *stop, *triggers]
    # Cron may just be starting a run, which finds no script. The other files serve until the nodes are open.
    return [*triggers, *folder["run"], *stop, *folder["environment"], *folder["options.yml"]]


def _stop_step(paths: SchedulePaths, old: Installed, collections: str | None, warnings: list[str]) -> list[Step]:
    """Its warnings are added to the list once it is made."""
    as_owner, files = installed_files(paths)

    def stop() -> None:
        stop_runs(paths)
        warnings.extend(() if old.is_shadow else reopen_with(as_owner, files, collections))

    return [Step("Stop", "the runs, and reopen the nodes", stop)] if files["options.yml"].text else []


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
