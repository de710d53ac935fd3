"""nodefit scale"""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from ...module_utils._errors import NodefitError
from ...module_utils._jobs.scale.run import scale
from ...module_utils._options.scale import ScaleOptions
from .._report.terminal import drain_progress, one_line, show
from .._report.view import for_people
from .flags import add_flags, read_options
from .snapshot import plan_offline


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="Show the plan, and change nothing.")
    parser.add_argument("--snapshot", metavar="FILE", help="Plan from a saved snapshot, with no cluster and no AWS.")
    parser.add_argument("--output", choices=("table", "json"), default="table", help="json prints the module's result.")
    parser.add_argument("--quiet", "-q", action="store_true", help="Print one line for each change, and errors.")
    add_flags(parser, ScaleOptions)


def run(arguments: argparse.Namespace) -> int:
    try:
        result = _make_pass(read_options(ScaleOptions, arguments), arguments)
    except NodefitError as error:
        result = {"changed": False, **error.result, "failed": True, "msg": str(error)}
    _print(result, arguments)
    return int(result.get("failed", False))


def _make_pass(options: ScaleOptions, arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.snapshot:
        return plan_offline(arguments.snapshot, options)
    if arguments.quiet or not sys.stderr.isatty():
        return scale(options, arguments.dry_run)
    with drain_progress() as progress:
        return scale(options, arguments.dry_run, progress)


def _print(result: dict[str, Any], arguments: argparse.Namespace) -> None:
    view = for_people(result, arguments.dry_run or bool(arguments.snapshot))
    if arguments.output == "json":
        sys.stdout.write(json.dumps(result) + "\n")
    elif arguments.quiet:
        sys.stdout.writelines(f"{one_line(line)}\n" for line in view["changes"])
    else:
        show(view)
        sys.stderr.writelines(f"nodefit: warning: {one_line(line)}\n" for line in view["warnings"])
    sys.stdout.flush()
    if result.get("failed"):
        sys.stderr.write(f"nodefit: {one_line(result['msg'])}\n")
