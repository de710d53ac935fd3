"""Generated from galaxy.yml by `make generate`, since a module travels without that file."""

from __future__ import annotations

VERSION = "0.1.0"
