#!/usr/bin/python
# Copyright (c) The nodefit maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: asg_tags
short_description: Tag Auto Scaling groups for discovery and for scaling from zero
version_added: 0.1.0
author: The nodefit maintainers (@nodefit)
description:
  - Adds Cluster Autoscaler's discovery tags to any number of groups, and node-template tags that describe their nodes.
  - Labels, taints, allocatable resources and the volume zone come from the EKS node group, the launch template and live
    nodes. With O(region) given, the cluster need not be reachable.
  - If some of the cluster's groups have discovery tags, the others are left alone unless they are named.
  - If the cluster can be reached, the groups must belong to it.
  - It makes tag calls only, and never changes or removes a tag that it did not add. If any group would exceed AWS's
    limits on tags, nothing is written.
extends_documentation_fragment:
  - nodefit.autoscaler._asg_tags
  - nodefit.autoscaler._kubernetes
  - nodefit.autoscaler._aws
  - nodefit.autoscaler._attributes
"""

EXAMPLES = r"""
- name: Tag all worker groups of the cluster
  nodefit.autoscaler.asg_tags:
    cluster_name: prod

- name: Keep a group out
  nodefit.autoscaler.asg_tags:
    cluster_name: prod
    exclude_groups: [system]

- name: Describe a group that has never had a node
  nodefit.autoscaler.asg_tags:
    cluster_name: prod
    groups: [prod-gpu]
    node_labels:
      k8s.amazonaws.com/accelerator: nvidia-t4
    node_taints:
      - nvidia.com/gpu=present:NoSchedule

- name: Remove the tags that were added
  nodefit.autoscaler.asg_tags:
    cluster_name: prod
    state: absent
"""

RETURN = r"""
region:
  description: The region of the groups.
  returned: success
  type: str
  sample: eu-west-1
groups:
  description: Each group's C(name), whether it C(changed), the C(tags) that this module now owns there, and the keys
    C(written) and C(removed).
  returned: success
  type: list
  elements: dict
left_out:
  description: The groups that get no discovery tags, because their owner or O(exclude_groups) keeps them out.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._module import run
from ..module_utils._operations.tags.run import asg_tags
from ..module_utils._options.tags import TagOptions


def main() -> None:
    run(TagOptions, asg_tags)


if __name__ == "__main__":
    main()
