"""Reads the schedules on this machine, and tells which cluster each is for. A name alone does not."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._digest import digest
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.cluster_facts import cluster_uid
from ..._options.loading import load
from ..._options.scale import ScaleOptions
from .installed import Installed, parse_options
from .launcher import DIFF_FILTERS, cluster_uid_of, installed_files, origin_of
from .paths import SchedulePaths
from .steps import File, text_of
from .systemd import has_service

_CONNECTION = ("context", "kubeconfig", "host")


def read_installed(paths: SchedulePaths) -> Installed:
    paths = paths.as_its_owner()
    return as_installed(paths, {name: File(text_of(paths.folder / name)) for name in DIFF_FILTERS})


def as_installed(paths: SchedulePaths, files: dict[str, File]) -> Installed:
    uid, stored = origin_of(files["run"].text)
    options, exports = parse_options(ScaleOptions, files["options.yml"].text), files["environment"].text
    shown = {"method": "systemd" if has_service(paths) else "cron"}
    shown |= {"user": paths.options.user} if stored is None and paths.options.user else {}
    kube_variables = re.findall(r"^export (?:KUBECONFIG|K8S_AUTH_\w+)=.*", exports, re.MULTILINE)
    return Installed(
        options,
        shown | (stored or {}),
        stored is not None,
        frozenset(re.findall(r"^export (\w+)=", exports, re.MULTILINE)),
        paths.options.schedule_name,
        uid,
        digest(list(map(options.get, _CONNECTION)), kube_variables, paths.account.pw_uid),
    )


def schedules_of(paths: SchedulePaths, uid: str, cluster_name: str | None, collections: str | None) -> list[Installed]:
    """All of that cluster's on this machine. The one that `paths` names comes first."""
    found = []
    for name in sorted(each.parent.name for each in paths.folder.parent.glob("*/run") if uid):
        is_named = name == paths.slug
        theirs = paths if is_named else SchedulePaths(replace(paths.options, schedule_name=name))
        with suppress(NodefitError):  # it is another user's
            old = read_installed(theirs)
            # Asking every cluster of a fleet would take long.
            is_candidate = is_named or old.cluster_uid == uid or _has_a_likely_name(old, cluster_name)
            if old.options and is_candidate and _leads_to(uid, theirs, old, collections):
                found.append(old)
    return sorted(found, key=lambda each: each.name != paths.options.schedule_name)


def check_install(paths: SchedulePaths, old: Installed, new: Installed, collections: str | None) -> None:
    """It is the same cluster if the way there is the same, even if the cluster has been rebuilt or does not answer."""
    if old.options and old.connection != new.connection and not _leads_to(new.cluster_uid, paths, old, collections):
        whose = "is" if old.cluster_uid and new.cluster_uid else "may be"
        raise NodefitError(
            f"The schedule {old.name} on this machine {whose} another cluster's. Nothing was changed. "
            "Give this one its own schedule_name. If nothing needs that one any more, remove it first."
        )


def check_removal(paths: SchedulePaths, old: Installed, scale: dict[str, Any], collections: str | None) -> None:
    """A name is enough, unless the options name a cluster too. Without a name, the current context says which."""
    named = [name for name in _CONNECTION if name in scale and scale[name] != old.options.get(name)]
    if not (old.options and (named or old.name == "default")):
        return
    uid = ""
    with suppress(NodefitError):
        uid = cluster_uid(Kube(load(ScaleOptions, scale)))
    if (named or uid) and not _leads_to(uid, paths, old, collections):
        way = f"the option {named[0]}" if named else "the current context"
        raise NodefitError(
            f"The schedule {old.name} on this machine is not that of the cluster which {way} leads to. "
            "Nothing was changed. Correct schedule_name or the context. To remove it all the same, set verify to false."
        )


def _leads_to(uid: str, paths: SchedulePaths, old: Installed, collections: str | None) -> bool:
    """A cluster may have been rebuilt, so the one that answers counts as well as the one that is stored."""
    return bool(uid) and (old.cluster_uid == uid or cluster_uid_of(*installed_files(paths), collections) == uid)


def _has_a_likely_name(old: Installed, cluster_name: str | None) -> bool:
    """Without both names, only a schedule of an earlier release needs asking, since it has no UID."""
    its_name = old.options.get("cluster_name")
    return bool(its_name == cluster_name if its_name and cluster_name else not old.cluster_uid)
