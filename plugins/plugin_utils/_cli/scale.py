"""nodefit scale"""

from __future__ import annotations

import argparse
import json
import sys

from ...module_utils._jobs.scale.run import scale
from ...module_utils._options.scale import ScaleOptions
from .flags import add_flags, read_options
from .snapshot import plan_offline


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="Show the plan, and change nothing.")
    parser.add_argument("--snapshot", metavar="FILE", help="Plan from a saved snapshot, with no cluster and no AWS.")
    parser.add_argument("--output", choices=("table", "json"), default="table")
    add_flags(parser, ScaleOptions)


def run(arguments: argparse.Namespace) -> int:
    options = read_options(ScaleOptions, arguments)
    result = plan_offline(arguments.snapshot, options) if arguments.snapshot else scale(options, arguments.dry_run)
    sys.stdout.write((json.dumps(result) if arguments.output == "json" else result["msg"]) + "\n")
    return 0
