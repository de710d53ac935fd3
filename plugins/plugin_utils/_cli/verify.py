"""nodefit verify: tries each kind of call that passes depend on, and prints each step as it ends."""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress
from functools import partial

from ...module_utils._operations.verify.run import verify
from ...module_utils._options.verify import VerifyOptions
from .._report.terminal import one_line
from .flags import add_flags
from .operation import add_common_flags, run_operation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--cluster-name NAME] [--dry-run] [OPTION ...]"
    add_common_flags(parser)
    add_flags(parser, VerifyOptions, {parser: ("cluster_name", "groups", "region", "trial_group")})


def run(arguments: argparse.Namespace) -> int:
    stream = sys.stderr if arguments.output == "json" else sys.stdout

    def say(line: str) -> None:
        with suppress(OSError):  # the trial has to end its node, even if nobody reads on
            stream.write(f"{one_line(line)}\n")
            stream.flush()

    return run_operation(VerifyOptions, partial(verify, say=say), arguments)
