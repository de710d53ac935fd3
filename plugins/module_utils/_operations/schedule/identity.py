"""Reads the schedules on this machine, and tells which cluster each is for. A name alone does not."""

from __future__ import annotations

import re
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
from .installed import Installed, is_shadow, parse_options
from .launcher import DIFF_FILTERS, cluster_uid_of, origin_of
from .paths import SchedulePaths
from .steps import File, text_of
from .systemd import has_service


def read_installed(paths: SchedulePaths) -> Installed:
    return as_installed(paths, {name: File(text_of(paths.folder / name)) for name in DIFF_FILTERS})


def as_installed(paths: SchedulePaths, files: dict[str, File]) -> Installed:
    uid, settings = origin_of(files["run"].text)
    return Installed(
        parse_options(ScaleOptions, files["options.yml"].text),
        {"method": "systemd" if has_service(paths) else "cron"} | parse_options(ScheduleOptions, settings),
        frozenset(re.findall(r"^export (\w+)=", files["environment"].text, re.MULTILINE)),
        paths.options.schedule_name,
        uid,
    )


def installed_files(paths: SchedulePaths) -> dict[str, File]:
    owner = paths.account.pw_uid
    return {name: File(text_of(paths.folder / name), 0o600, owner) for name in ("options.yml", "environment")}


def schedules_of(paths: SchedulePaths, scale: dict[str, Any], collections: str | None, uid: str) -> list[Installed]:
    """The cluster's schedule of this name, and its others that are shadows or have the same groups. Real ones lead."""
    own = read_installed(paths)
    found = [own] * bool(own.options and not _is_foreign(paths, own, collections, uid))
    found += [each for each in _others(paths, uid) if each.is_shadow or each.has_scope_of(scale)]
    return sorted(found, key=lambda each: each.is_shadow)


def check_install(paths: SchedulePaths, scale: dict[str, Any], collections: str | None, uid: str) -> None:
    """`uid` is that of the cluster which the new files lead to."""
    old = read_installed(paths)
    if old.options and _is_foreign(paths, old, collections, uid):
        raise NodefitError(
            f"The schedule {old.name} on this machine is another cluster's. Nothing was changed. "
            "Give this one its own schedule_name, or remove that one first."
        )
    # Each would heed only its own limits.
    for twin in _others(paths, uid) if not is_shadow(scale) and (not old.options or old.is_shadow) else ():
        if not twin.is_shadow and twin.has_scope_of(scale):
            raise NodefitError(
                f"The schedule {twin.name} on this machine scales these groups already. Nothing was changed. "
                f"Set schedule_name to {twin.name}, or remove that one first."
            )


def check_removal(paths: SchedulePaths, scale: dict[str, Any], collections: str | None) -> None:
    """The name is enough, unless the options name a cluster too."""
    old, uid = read_installed(paths), "unknown"
    other = [
        name for name in ("context", "kubeconfig", "host") if name in scale and scale[name] != old.options.get(name)
    ]
    if old.options and other:
        with suppress(NodefitError):
            uid = cluster_uid(Kube(load(ScaleOptions, scale))) or uid
        if _is_foreign(paths, old, collections, uid):
            raise NodefitError(
                f"The schedule {old.name} on this machine is not that of the cluster which the option {other[0]} "
                "leads to. Nothing was changed. Correct schedule_name, or leave that option out."
            )


def _is_foreign(paths: SchedulePaths, old: Installed, collections: str | None, uid: str) -> bool:
    """A cluster may have been rebuilt, so the one that answers counts before the one that is stored."""
    if not uid or old.cluster_uid == uid:
        return False
    return (cluster_uid_of(paths, installed_files(paths), collections) or old.cluster_uid) not in ("", uid)


def _others(own: SchedulePaths, uid: str) -> Iterator[Installed]:
    for script in sorted(own.folder.parent.glob("*/run")) if uid else ():
        with suppress(NodefitError):  # it is another user's
            if script != own.script and origin_of(text_of(script))[0] == uid:
                found = read_installed(SchedulePaths(replace(own.options, schedule_name=script.parent.name)))
                yield from [found] * bool(found.options)
