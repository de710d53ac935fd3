"""The part of a deploy or a removal that is in AWS: the groups' tags and the IAM role."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._aws.client import Aws, AwsError
from ..._aws.discovery import find_groups
from ..._aws.groups import groups_with_tags
from ..._aws.model.tags import cluster_tag
from ..._cluster_autoscaler.command_line import Flags, discovery_tags, fixed_groups
from ..._errors import NodefitError
from ..._kube.client import Kube
from ..._kube.nodes import read_nodes
from ..._options.connection import AwsConnection, KubeConnection
from ..._options.deploy import DeployOptions
from ..._options.iam import IamOptions
from ..._options.loading import load
from ..._options.spec import options_of
from ..._options.tags import TagOptions
from ..iam import node_role
from ..iam.changes import IamChanges
from ..iam.context import IamContext
from ..iam.membership import check_groups
from ..iam.run import plan_identity
from ..membership import unchecked_warning
from ..tags.run import asg_tags
from .request import Request


class AwsChanges:
    """Plans and makes the changes to tags and IAM. Each is planned on first use. `flags` are the autoscaler's."""

    def __init__(self, options: DeployOptions, request: Request, flags: Flags) -> None:
        self._options, self._request, self._flags = options, request, flags
        self._node_role_cleanup: IamChanges | None = None

    @cached_property
    def iam(self) -> dict[str, Any]:
        """The planned result of the module autoscaler_iam. Empty if IAM is left alone."""
        return self._identity[1] if self._request.iam is not None else {}

    @cached_property
    def tags(self) -> dict[str, Any]:
        """The planned result of the module asg_tags. Empty if the tags are left alone."""
        return asg_tags(self._tag_options, True) if self._request.tags is not None else {}

    def real_names(self) -> dict[str, str]:
        """Cluster Autoscaler knows a group only by its own name. These are those of the EKS node groups in --nodes."""
        given, found = fixed_groups(self._flags), []
        if self._options.cloud_provider == "aws":
            with suppress(AwsError):
                found = find_groups(self._aws, given, self._options.cluster_name, [])
        return {group.names[-1]: group.name for group in found if group.name not in given}

    def check_membership(self, kube: Kube) -> list[str]:
        """Fails if the groups are another cluster's. If AWS is not changed, a failed call gives only a warning."""
        if self._options.cloud_provider != "aws":
            return []
        given = [name for part in (self._request.tags, self._request.iam) for name in (part or {}).get("groups", ())]
        nodes = read_nodes(kube)
        try:
            return check_groups(kube, self._aws, self._options.cluster_name, nodes, given + self._chosen_groups)
        except AwsError as error:
            if self.tags or self.iam:
                raise
            return [unchecked_warning(error)]

    def write_iam(self) -> None:
        if self.iam:
            self._identity[0].apply()

    def restore_iam(self) -> None:
        if self.iam:
            self._identity[0].undo()

    def write_tags(self) -> None:
        if self.tags.get("changed"):
            asg_tags(self._tag_options, False)

    def plan_node_role_cleanup(self) -> None:
        """Plans to remove the policy from the nodes' role, where any pod could use it, once it is not needed."""
        if self.iam and self.iam["identity"] != "node_role":
            self._node_role_cleanup = changes = IamChanges(self._aws)
            with suppress(NodefitError):  # the caller need have no rights on the nodes' roles
                node_role.remove(IamContext(replace(self._iam_options, role_name=None), self._aws), changes)
            self.iam["changes"] = self.iam["changes"] + changes.descriptions
            self.iam["changed"] = bool(self.iam["changes"])
            self.iam["diff"]["before"] |= changes.before

    def clean_up_node_role(self) -> None:
        if self._node_role_cleanup:
            self._node_role_cleanup.apply()

    @cached_property
    def _aws(self) -> Aws:
        if not self._options.region:
            raise AwsError("The AWS region cannot be read from the nodes. Set the option region, or AWS_REGION.")
        return Aws(self._options, self._options.region)

    @cached_property
    def _identity(self) -> tuple[IamChanges, dict[str, Any]]:
        return plan_identity(IamContext(self._iam_options, self._aws))

    @cached_property
    def _iam_options(self) -> IamOptions:
        options = load(IamOptions, self._connections | (self._request.iam or {}))
        return replace(options, groups=sorted({*options.groups, *self._chosen_groups}))

    @cached_property
    def _tag_options(self) -> TagOptions:
        options = load(TagOptions, self._connections | (self._request.tags or {}))
        return replace(options, groups=options.groups or self._chosen_groups)

    @property
    def _connections(self) -> dict[str, Any]:
        return {name: getattr(self._options, name) for name in options_of(KubeConnection) | options_of(AwsConnection)}

    @cached_property
    def _chosen_groups(self) -> list[str]:
        """The groups that the flags select by name, or by tags other than the cluster's discovery tag."""
        usual = cluster_tag(self._options.cluster_name or "")
        searches = [tags for tags in discovery_tags(self._flags) if usual not in tags]
        found = (group for tags in searches for group in groups_with_tags(self._aws, tags))
        return sorted({*fixed_groups(self._flags), *(group.name for group in found)})
