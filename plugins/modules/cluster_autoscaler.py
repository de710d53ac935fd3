#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_autoscaler
short_description: Install, upgrade, adopt or remove the Kubernetes Cluster Autoscaler
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Asks the cluster for its version, region and size, and applies the image, flags and RBAC that go with them.
  - Waits until the new pod is the leader and writes a fresh status. Otherwise the task fails with the cause, and
    restores the previous release.
  - Never runs beside an autoscaler that something else installed. With O(adopt), it replaces that one and keeps its
    settings.
  - Changes nothing in a cloud. The role C(nodefit.autoscaler.cluster_autoscaler) adds the tags and the IAM role.
  - On AWS, it checks before its first write that the groups are this cluster's. Without credentials, it only warns.
extends_documentation_fragment:
  - nodefit.autoscaler._cluster_autoscaler
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._aws
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Install the autoscaler that matches the cluster
  nodefit.autoscaler.cluster_autoscaler:
    cluster_name: prod
    role_arn: arn:aws:iam::123456789012:role/cluster-autoscaler

- name: Replace the Helm chart's install, and prefer spot groups
  nodefit.autoscaler.cluster_autoscaler:
    cluster_name: prod
    adopt: true
    priorities:
      50: [.*spot.*]
      10: [.*]
    extra_args:
      scale-down-unneeded-time: 5m

- name: Remove it
  nodefit.autoscaler.cluster_autoscaler:
    cluster_name: prod
    state: absent
"""

RETURN = r"""
changes:
  description: One line for each object that is created, updated, adopted, replaced, restarted or deleted.
  returned: success
  type: list
  elements: str
  sample: [Update Deployment kube-system/cluster-autoscaler]
summary:
  description: What changes in the image, the flags, the RBAC, the groups and IAM, in one line each.
  returned: success
  type: list
  elements: str
tags:
  description: The result of M(nodefit.autoscaler.asg_tags).
  returned: when the role manages the tags
  type: dict
iam:
  description: The result of M(nodefit.autoscaler.autoscaler_iam).
  returned: when the role manages IAM
  type: dict
working:
  description: Whether this release became the leader and wrote a fresh status.
  returned: success
  type: bool
image:
  description: The image that runs.
  returned: when O(state=present)
  type: str
version:
  description: The release of Cluster Autoscaler whose flags and RBAC are used.
  returned: when O(state=present)
  type: str
  sample: 1.31.5
kubernetes_version:
  description: The cluster's version.
  returned: when O(state=present)
  type: str
cloud_provider:
  description: The cloud of what was installed or removed.
  returned: success
  type: str
region:
  description: The AWS region.
  returned: when O(state=present)
  type: str
identity:
  description: How the pod gets AWS credentials. It is V(auto) if that is not known.
  returned: when O(state=present)
  type: str
memory:
  description: The pod's memory request and limit.
  returned: when O(state=present)
  type: str
  sample: 600Mi
others:
  description: The autoscalers that stay, because something else installed them.
  returned: when O(state=absent)
  type: list
  elements: str
findings:
  description: Why it does not work, each with C(code), C(severity), C(summary), C(evidence), C(fix).
  returned: when a rollout fails
  type: list
  elements: dict
rolled_back:
  description: Whether the previous release was restored.
  returned: when a rollout fails
  type: bool
"""

from ..module_utils._module import run
from ..module_utils._operations.deploy.run import cluster_autoscaler
from ..module_utils._options.deploy import DeployOptions


def main() -> None:
    run(DeployOptions, cluster_autoscaler)


if __name__ == "__main__":
    main()
