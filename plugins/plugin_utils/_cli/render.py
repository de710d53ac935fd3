"""nodefit render: prints what a deploy would apply, with no cluster and no AWS."""

from __future__ import annotations

import argparse
import json
import sys

import yaml

from ...module_utils._options.render import RenderOptions
from .._render.render_kinds import RENDER_KINDS, render
from .._render.templating import QuotingDumper
from .flags import add_flags, read_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "term", nargs="?", default="manifests", choices=RENDER_KINDS, help="What to print. Default: manifests."
    )
    parser.add_argument(
        "-o",
        "--output",
        choices=("yaml", "json"),
        help="Default: YAML for objects, and JSON for policies, as AWS wants.",
    )
    add_flags(parser, RenderOptions)


def run(arguments: argparse.Namespace) -> int:
    result, warnings = render(arguments.term, read_options(RenderOptions, arguments))
    sys.stderr.writelines(f"nodefit: warning: {warning}\n" for warning in warnings)
    if arguments.output == "json" or (isinstance(result, dict) and not arguments.output):
        sys.stdout.write(json.dumps(result, indent=2) + "\n")
    elif isinstance(result, str):
        sys.stdout.write(result + "\n")
    else:
        documents = result if isinstance(result, list) else [result]
        yaml.dump_all(documents, sys.stdout, QuotingDumper, explicit_start=True, sort_keys=False, width=120)
    return 0
