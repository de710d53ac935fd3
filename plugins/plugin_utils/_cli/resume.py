"""nodefit resume: ends a pause, and clears the back-offs."""

from __future__ import annotations

import argparse

from ...module_utils._operations.pause.run import resume
from ...module_utils._options.pause import ResumeOptions
from .flags import add_flags
from .operation import add_common_flags, run_operation


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_flags(parser)
    add_flags(parser, ResumeOptions)


def run(arguments: argparse.Namespace) -> int:
    return run_operation(ResumeOptions, resume, arguments)
