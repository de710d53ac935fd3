# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  trial_group:
    description: The group that the trial adds a node to. Unset, it is the cheapest with room.
    type: str
"""
