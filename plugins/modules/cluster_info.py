#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: Read a cluster's version, platform, region, size and autoscalers
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Returns the facts that M(nodefit.autoscaler.cluster_autoscaler) uses. It counts pods without listing them.
extends_documentation_fragment:
  - nodefit.autoscaler._cluster_info
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Learn about the cluster
  nodefit.autoscaler.cluster_info:
  register: cluster
"""

RETURN = r"""
kubernetes_version:
  description: The version as the API server reports it.
  returned: success
  type: str
  sample: v1.31.4-eks-2d5f260
platform:
  description: One of V(eks), V(kops), V(aks), V(gke) and V(other).
  returned: success
  type: str
cloud_providers:
  description: The schemes of the nodes' provider IDs.
  returned: success
  type: list
  elements: str
  sample: [aws]
region:
  description: The AWS region of the nodes, if they are in exactly one.
  returned: success
  type: str
environment_region:
  description: The value of C(AWS_REGION) or C(AWS_DEFAULT_REGION) where the module ran.
  returned: success
  type: str
nodes:
  description: The number of nodes.
  returned: success
  type: int
control_plane_nodes:
  description: How many of them belong to the control plane.
  returned: success
  type: int
pods:
  description: The number of pods, pending and finished ones included.
  returned: success
  type: int
role_arn:
  description: The IAM role that O(service_account) is annotated with, if any.
  returned: success
  type: str
autoscalers:
  description: Each Cluster Autoscaler's C(kind), C(namespace), C(name), C(installer), C(image), C(memory), C(identity),
    C(role_arn) and C(cloud_provider).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._module import run
from ..module_utils._operations.deploy.cluster_info import cluster_info
from ..module_utils._options.deploy import ClusterInfoOptions


def main() -> None:
    run(ClusterInfoOptions, cluster_info)


if __name__ == "__main__":
    main()
