"""nodefit pause: stops all passes of a cluster from acting."""

from __future__ import annotations

import argparse

from ...module_utils._operations.pause.run import pause
from ...module_utils._options.pause import PauseOptions
from .flags import add_flags
from .operation import add_common_flags, run_operation


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_flags(parser)
    add_flags(parser, PauseOptions)


def run(arguments: argparse.Namespace) -> int:
    return run_operation(PauseOptions, pause, arguments)
