"""Converts an existing Cluster Autoscaler into nodefit's options. Start at `install.import_install`."""

from .imported import Imported
from .install import import_install

__all__ = ["Imported", "import_install"]
