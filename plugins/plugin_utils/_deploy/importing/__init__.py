"""An existing Cluster Autoscaler as the options that give the same install."""

from .imported import Imported
from .install import import_install

__all__ = ["Imported", "import_install"]
