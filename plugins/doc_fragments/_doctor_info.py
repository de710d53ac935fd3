# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description: Name of the EKS cluster. Unset, it is taken from the groups' tags.
    type: str
  namespace:
    description: Namespace in which C(scale) keeps its state.
    type: str
    default: kube-system
  logs:
    description: Path of a log, a status or Events to diagnose in place of a cluster. For the
      command, C(-) is stdin.
    type: str
  manifests:
    description: Path of an install's manifests to review in place of a cluster. For the command,
      C(-) is stdin.
    type: str
  kubernetes_version:
    description: The Kubernetes version that C(manifests) are meant for.
    type: str
"""
