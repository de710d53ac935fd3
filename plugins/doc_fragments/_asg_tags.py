# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description: Name of the cluster, which goes into the discovery tag.
    type: str
    required: true
  state:
    description: C(absent) removes only the tags that it added.
    type: str
    default: present
    choices:
      - present
      - absent
  groups:
    description: Auto Scaling groups to tag. Without it or C(match_tags), the cluster's worker
      groups are found. If some of those have discovery tags, the others are left out.
    type: list
    elements: str
  match_tags:
    description: Also tag the groups that have all of these tags. An empty value matches any.
    type: dict
  exclude_groups:
    description: Groups to keep out, by name, EKS node group or a pattern such as C(db-*). They
      lose the discovery tags that nodefit added.
    type: list
    elements: str
  node_labels:
    description: Extra node labels to put in the node-template tags. This does not label real
      nodes.
    type: dict
    aliases:
      - labels
  node_taints:
    description: Extra taints for the node-template tags, each like C(dedicated=gpu:NoSchedule).
    type: list
    elements: str
    aliases:
      - taints
  node_resources:
    description: 'Allocatable resources for the node-template tags, such as C(ephemeral-storage:
      50Gi).'
    type: dict
    aliases:
      - resources
  purge_given:
    description: Remove the tags for labels, taints and resources that only an earlier run was
      given.
    type: bool
    default: false
  ignore_labels:
    description: Patterns of node labels that get no tag, such as C(example.com/*). A group
      holds only 50 tags.
    type: list
    elements: str
  startup_taints:
    description: Keys of taints that a new node carries only until it is set up.
    type: list
    elements: str
"""
