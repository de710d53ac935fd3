"""The controller's half of the module scale_schedule: check the pass's options, and prepare what is installed."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

from ..module_utils._cluster_autoscaler.versions import parse_version
from ..module_utils._errors import NodefitError
from ..module_utils._operations.schedule.installed import as_stored
from ..module_utils._options.connection import KubeConnection
from ..module_utils._options.loading import canonical, load
from ..module_utils._options.scale import ScaleOptions
from ..module_utils._options.schedule import ScheduleOptions
from ..module_utils._options.spec import options_of
from ._execute import REHEARSAL, Execute, succeed
from ._render.schedule import render_schedule

T = TypeVar("T", bound=ScheduleOptions)

_CONNECTION = set(options_of(KubeConnection))
# A run watches until the next one does. It takes less than this to start.
_HANDOVER_SECONDS = 5


class Schedule:
    """`arguments` are the module's, and in `_role` those of autoscaler_iam if that is to be run."""

    def __init__(self, arguments: Mapping[str, Any], execute: Execute, collections: str | None) -> None:
        """`collections` is this collection's root, for a local task."""
        self._execute, self._collections, self._iam = execute, collections, arguments.get("_role", {}).get("iam")
        self._given, self.options, self.scale = read_arguments(ScheduleOptions, arguments)
        self._each_pass = load(ScaleOptions, self.scale)
        self.name = name_of(self.options, self.scale)
        _check(self.options, self._each_pass)

    def find(self, cluster_uid: str) -> list[dict[str, Any]]:
        """That cluster's schedules on this machine, or its one in the cluster, as the method says."""
        payload = {"job": "find", "scale": self.scale, "collections": self._collections, "uid": cluster_uid}
        return list(self._run(self._given, payload)["schedules"])

    @cached_property
    def _inherited(self) -> dict[str, Any] | None:
        """A shadow reads them from the live Cluster Autoscaler."""
        is_kept = self.options.state == "present" and not self._each_pass.shadow and "inherited" not in self.scale
        source = self._run(self._given, {"job": "read", "scale": self.scale}) if is_kept else self.scale
        return source.get("inherited")

    @property
    def makes_iam(self) -> bool:
        has_own = self.options.role_arn or self.options.credentials_secret
        return self._iam is not None and self.options.is_in_cluster and not has_own

    def apply(self, *, is_switch: bool = False, is_rehearsal: bool = False) -> dict[str, Any]:
        """With IAM, both halves are rehearsed first, so that bad input changes nothing."""
        mode = REHEARSAL if is_rehearsal else {}
        if not self.makes_iam:
            return self._apply(self._given | mode, is_switch)
        # A switch may have found these, and not been given them.
        known = (self._inherited or {}) | self._given | self.scale
        scope = {
            name: known[name] for name in ("cluster_name", "groups", "namespace", "service_account") if name in known
        }
        iam = {**scope, **(self._iam or {}), **mode, "state": self.options.state}
        if "cluster_name" not in iam:
            raise NodefitError("The IAM role needs the cluster's name. Set nodefit_cluster_name, or give role_arn.")
        iam["purpose"] = "shadow" if self._each_pass.shadow else "scale"
        planned = succeed(self._execute("autoscaler_iam", iam | REHEARSAL))
        given = self._given | mode | {name: planned[name] for name in ("identity", "role_arn") if planned[name]}
        if not planned["changes"]:
            return self._apply(given, is_switch)
        if self.options.state == "absent":
            parts = [self._apply(given, is_switch), succeed(self._execute("autoscaler_iam", iam))]
        else:
            self._apply(given | REHEARSAL, is_switch)
            parts = [succeed(self._execute("autoscaler_iam", iam)), self._apply(given, is_switch)]
        changes, warnings = ([each for part in parts for each in part.get(key, ())] for key in ("changes", "warnings"))
        diff = [part["diff"] for part in parts]
        return {
            "changed": True,
            "msg": f"{'; '.join(changes)}.",
            "changes": changes,
            "warnings": warnings,
            "diff": diff,
        }

    def _apply(self, given: dict[str, Any], is_switch: bool) -> dict[str, Any]:
        options = load(ScheduleOptions, {name: given[name] for name in given.keys() - REHEARSAL.keys()})
        is_wanted, is_shadow = options.state == "present", self._each_pass.shadow
        scale = _rhythm(options, is_shadow) | self.scale
        scale |= {} if self._inherited is None else {"inherited": self._inherited}
        payload: dict[str, Any] = {
            "job": "apply",
            "scale": scale,
            "collections": self._collections,
            "is_switch": is_switch,
        }
        if not options.is_in_cluster:
            return self._run(given, payload | {"env": options.extra_env, "settings": as_stored(self._given)})
        payload["manifests"] = []
        if is_wanted:
            namespace = self._each_pass.namespace
            facts = succeed(self._execute("cluster_info", self._connection | {"namespace": namespace}))
            scale["region"] = scale.get("region") or facts["region"] or facts["environment_region"]
            version = parse_version(facts["kubernetes_version"])
            payload["manifests"] = render_schedule(options, scale, as_stored(self._given), version)
        return self._run(given, payload)

    @property
    def _connection(self) -> dict[str, Any]:
        return {name: self.scale[name] for name in self.scale.keys() & _CONNECTION}

    def _run(self, given: dict[str, Any], payload: dict[str, Any]) -> dict[str, Any]:
        """Only the payload is hidden from logs, so whatever may hold a secret travels in it."""
        forwarded = {name: given[name] for name in given.keys() - _CONNECTION - {"scale", "extra_env", "patches"}}
        forwarded |= self._connection if self.options.is_in_cluster else {"schedule_name": self.name}
        return succeed(self._execute("scale_schedule", {**forwarded, "payload": json.dumps(payload)}))


def read_arguments(section: type[T], arguments: Mapping[str, Any]) -> tuple[dict[str, Any], T, dict[str, Any]]:
    """Returns them as given and as loaded, and the options of the passes as given."""
    given = canonical(section, {name: arguments[name] for name in arguments.keys() - {"_role"}})
    if "payload" in given:
        raise NodefitError("The option payload is internal. Remove it.")
    options = load(section, given)
    connection = {name: given[name] for name in given.keys() & _CONNECTION}
    return given, options, connection | canonical(ScaleOptions, options.scale)


def name_of(options: ScheduleOptions, scale: dict[str, Any]) -> str:
    return options.schedule_name or load(ScaleOptions, scale).cluster_name or "default"


def _rhythm(options: ScheduleOptions, is_shadow: bool) -> dict[str, str]:
    """The options of a pass that follow from the schedule."""
    rhythm = {"expected_interval": f"{options.interval}m"}
    if options.loops:
        return rhythm | ({"watch": "0s"} if is_shadow else {})
    # Two pods cannot share a claim, and a CronJob that forbids them would skip a run.
    overlap = -_HANDOVER_SECONDS if options.history_claim else _HANDOVER_SECONDS
    return rhythm | ({} if is_shadow else {"watch": f"{options.interval * 60 + overlap}s"})


def _check(options: ScheduleOptions, each_pass: ScaleOptions) -> None:
    for name in ("history_claim", "image"):
        if getattr(options, name) and not options.is_in_cluster:
            remedy = "Set it to deployment or cronjob" if name == "image" else "On a machine, set history_dir"
            raise NodefitError(f"The option {name} is for a pod, and the method is {options.method}. {remedy}.")
    if options.state == "present" and options.is_in_cluster:
        if each_pass.history_dir and not options.history_claim:
            raise NodefitError(
                "A pod's files go with it. To keep the history, name a claim in the option history_claim."
            )
        if not options.image:
            raise NodefitError("A pod needs the option image. Build one from the repository's Containerfile.")
    if options.state == "present" and options.listen and not options.loops:
        raise NodefitError(f"The method {options.method} serves nothing. Unset listen, or use systemd or deployment.")
    for name in options.extra_env:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise NodefitError(f"{name!r} in extra_env is not a variable's name. Use letters, digits and underscores.")
