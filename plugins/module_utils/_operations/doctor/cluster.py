"""What the checks read of a cluster and of one autoscaler in it. Each thing is read once, and only if needed."""

from __future__ import annotations

from typing import Any

from ..._aws.client import Aws
from ..._aws.discovery import worker_groups
from ..._aws.groups import all_groups
from ..._aws.iam import account_id, read_hosts
from ..._aws.identity import region_of
from ..._aws.model.groups import AutoScalingGroup
from ..._cluster_autoscaler.command_line import manages
from ..._cluster_autoscaler.install import Install
from ..._cluster_autoscaler.status import Status
from ..._cluster_autoscaler.versions import Version, parse_version
from ..._diagnosis.pod_spec import ClusterSize
from ..._diagnosis.pods import is_current
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.cluster_facts import count_finished_pods, count_pods
from ..._kube.installs import find_installs, read_pods, read_status
from ..._kube.nodes import read_nodes
from ..._model.nodes import Node
from ..._options.doctor import DoctorOptions
from .report import once


class Cluster:
    def __init__(self, options: DoctorOptions) -> None:
        self.options = options
        self.kube = Kube(options)
        self.version: Version = parse_version(self.kube.get("/version")["gitVersion"])
        self.now = self.kube.now()

    @once
    def installs(self) -> list[Install]:
        return find_installs(self.kube)

    @once
    def nodes(self) -> list[Node]:
        return read_nodes(self.kube)

    @once
    def size(self) -> ClusterSize:
        return ClusterSize(len(self.nodes()), count_pods(self.kube), count_finished_pods(self.kube))

    def cloud(self) -> str:
        """The scheme of the nodes' provider IDs, if they agree."""
        schemes = {node.provider_id.partition(":")[0] for node in self.nodes() if node.provider_id}
        return schemes.pop() if len(schemes) == 1 else ""

    def region_of_nodes(self) -> str:
        return region_of(self.nodes()) if any(node.instance_id for node in self.nodes()) else ""

    @once
    def _session(self) -> tuple[Aws, str]:
        # The nodes know best: AWS_REGION in the caller's shell may be there for anything.
        aws = Aws(self.options, self.region_of_nodes() or self.options.region or region_of(()))
        return aws, account_id(aws)

    def aws(self) -> Aws:
        return self._session()[0]

    def account(self) -> str:
        return self._session()[1]

    @once
    def groups(self) -> list[AutoScalingGroup]:
        return all_groups(self.aws())

    def workers(self) -> set[str]:
        """The groups that hold this cluster's worker nodes."""
        return {group.name for group in worker_groups(self.groups(), self.nodes())}


class Autoscaler:
    def __init__(self, cluster: Cluster, install: Install) -> None:
        self.cluster = cluster
        self.install = install

    @once
    def pods(self) -> list[dict[str, Any]]:
        return list(filter(is_current, read_pods(self.cluster.kube, self.install)))

    @once
    def status(self) -> Status | None:
        return read_status(self.cluster.kube, self.install)

    @once
    def account(self) -> dict[str, Any] | None:
        path = f"/api/v1/namespaces/{self.install.namespace}/serviceaccounts/{self.install.service_account}"
        found: dict[str, Any] | None = self.cluster.kube.find(path)
        return found

    def is_working(self) -> bool:
        status = self.status()
        return status is not None and status.running and status.is_fresh(self.cluster.now, self.install.flags)

    @once
    def groups(self) -> list[AutoScalingGroup]:
        """The groups that its flags select."""
        cluster, flags = self.cluster, self.install.flags
        if any("$" in spec for name in ("nodes", "node-group-auto-discovery") for spec in flags.get(name, ())):
            raise NodefitError("The flags take their groups from variables whose values are not in the manifest.")
        managed = [each for each in cluster.groups() if manages(flags, each.name, each.tags, self.install.version)]
        if not managed and any(node.instance_id for node in cluster.nodes()) and not self._is_right_account():
            raise NodefitError(
                f"The AWS account {cluster.account()} holds none of this cluster's nodes. Use the cluster's account."
            )
        return managed

    def _is_right_account(self) -> bool:
        instance_ids = [node.instance_id for node in self.cluster.nodes() if node.instance_id]
        return bool(self.cluster.workers() or read_hosts(self.cluster.aws(), instance_ids[:10]))
