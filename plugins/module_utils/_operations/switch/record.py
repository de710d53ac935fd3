"""What a switch stores in the cluster before it changes anything, so that it can be finished or undone."""

from __future__ import annotations

from typing import Any

from ..._errors import NodefitError
from ..._kube.client import Kube, tolerating
from ..._kube.objects import Manifest, apply, path_of
from ..._libraries import Struct, field, msgspec

FORMAT = 1
NAME = "nodefit-switch"


class Record(Struct, frozen=True):
    # Cluster Autoscaler's workload, and the replicas that it had.
    kind: str
    namespace: str
    name: str
    replicas: int
    cluster_name: str | None = None
    # Where the schedule is: the machine, and the options of scale_schedule and autoscaler_iam. None is secret.
    is_in_cluster: bool = False
    host: str = ""
    schedule: dict[str, Any] = field(default_factory=dict)
    iam: dict[str, Any] | None = None
    inherited: dict[str, Any] = field(default_factory=dict)
    # The options of scale_schedule for the shadow that the schedule has taken the place of.
    shadow: dict[str, Any] | None = None
    is_done: bool = False

    @property
    def workload(self) -> Manifest:
        return {
            "apiVersion": "apps/v1",
            "kind": self.kind,
            "metadata": {"namespace": self.namespace, "name": self.name},
        }


def read_record(kube: Kube, namespace: str) -> Record | None:
    if (found := kube.find(record_path(namespace))) is None:
        return None
    try:
        if int(found["data"]["format"]) > FORMAT:
            raise NodefitError(f"The ConfigMap {namespace}/{NAME} was written by a later nodefit. Upgrade this one.")
        return msgspec.json.decode(found["data"]["switch"], type=Record)
    except (KeyError, ValueError, msgspec.DecodeError) as error:
        raise NodefitError(
            f"The ConfigMap {namespace}/{NAME} is damaged ({error}). Delete it, and run the playbook switch again."
        ) from error


def require_record(kube: Kube, namespace: str) -> None:
    if not read_record(kube, namespace):
        raise NodefitError(f"The ConfigMap {namespace}/{NAME} has gone.")


def find_namespace(kube: Kube, usual: str) -> str:
    """Where a switch is recorded, since a later run may lack that variable."""
    with tolerating(403):
        found = [
            each["metadata"]["namespace"]
            for each in kube.items("/api/v1/configmaps", fieldSelector=f"metadata.name={NAME}")
        ]
        return usual if usual in found else next(iter(found), usual)
    return usual


def write_record(kube: Kube, namespace: str, record: Record) -> None:
    apply(
        kube, _config_map(namespace) | {"data": {"format": str(FORMAT), "switch": msgspec.json.encode(record).decode()}}
    )


def record_path(namespace: str) -> str:
    return path_of(_config_map(namespace))


def _config_map(namespace: str) -> Manifest:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": NAME}}
