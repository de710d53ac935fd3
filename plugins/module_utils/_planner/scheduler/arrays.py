"""NumPy, importable without it as Ansible asks, and kept apart from the other libraries because it is slow to load."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

__all__ = ["Array", "np"]

try:
    import numpy as np
except ImportError:
    if not TYPE_CHECKING:
        np = None

if TYPE_CHECKING:
    Array = np.ndarray[Any, np.dtype[Any]]
else:
    Array = Any
