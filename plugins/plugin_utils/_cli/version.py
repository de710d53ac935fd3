"""The flag --version."""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path


def add_version_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"nodefit {_version()}", help="Print the version.")


def _version() -> str:
    """Reads the version of this copy. An install from Galaxy has MANIFEST.json in place of galaxy.yml."""
    root = Path(__file__).resolve().parents[3]
    try:
        if (manifest := root / "MANIFEST.json").exists():
            return str(json.loads(manifest.read_bytes())["collection_info"]["version"])
        return str(re.findall(r"(?m)^version: (.+)$", (root / "galaxy.yml").read_text("utf-8"))[0])
    except (OSError, ValueError, LookupError):  # every pass comes through here, and needs no version
        return "(unknown version)"
