"""The flag --version."""

from __future__ import annotations

import argparse

from ...module_utils._version import VERSION


def add_version_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"nodefit {VERSION}", help="Print the version.")
