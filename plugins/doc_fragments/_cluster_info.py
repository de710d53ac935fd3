# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  namespace:
    description: Namespace of the autoscaler, its Lease and its status. It is made if it is
      missing.
    type: str
    default: kube-system
  service_account:
    description: Name of the autoscaler's service account.
    type: str
    default: cluster-autoscaler
"""
