# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  state:
    description: C(absent) switches back to Cluster Autoscaler.
    type: str
    default: present
    choices:
      - present
      - absent
  trial_group:
    description: The group that the trial adds a node to. Unset, it is the cheapest with room.
    type: str
  wait:
    description: Wait until the new autoscaler works. A switch to nodefit then runs the trial.
    type: bool
    default: true
  wait_timeout:
    description: How long to wait for it, besides two of the schedule's intervals.
    type: str
    default: 5m
  ignore_gitops:
    description: Switch although a GitOps controller manages Cluster Autoscaler.
    type: bool
    default: false
"""
