# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description: Name of the cluster. Nothing is changed if the passes there have another.
    type: str
  namespace:
    description: Namespace of the passes' lock and state.
    type: str
    default: kube-system
  removals_only:
    description: Go on adding nodes, but evict no pod and remove no node.
    type: bool
    default: false
  until:
    description: When the pause ends, such as C(2030-01-31T18:00Z).
    type: raw
  duration:
    description: How long the pause lasts, such as C(2h).
    type: str
  reason:
    description: Shown with every paused pass.
    type: str
  state:
    description: C(absent) resumes, and clears the back-offs.
    type: str
    default: present
    choices:
      - present
      - absent
"""
