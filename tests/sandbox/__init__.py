"""A real Kubernetes control plane and a stand-in for AWS, on loopback. See docs/sandbox.md."""

from . import faults
from .box import Sandbox
from .kube import KubeError

__all__ = ["KubeError", "Sandbox", "faults"]
