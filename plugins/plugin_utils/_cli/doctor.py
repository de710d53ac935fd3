"""The command `nodefit doctor`: its flags, its report on a terminal and its exit code."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any, get_args

from ...module_utils._connection_flags import with_connection_flags
from ...module_utils._diagnosis.findings import reaches
from ...module_utils._operations.doctor.run import doctor
from ...module_utils._options.doctor import DoctorOptions, Threshold
from ...module_utils._text import some
from .flags import add_flags, read_options

# Apart from 1, for a doctor that could not work, and 2, for a wrong command line.
FOUND = 3
_COLOURS = {"critical": "bold red", "warning": "bold yellow", "info": "bold blue"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", choices=("table", "json"), default="table", help="json prints the module's result.")
    parser.add_argument(
        "--fail-on",
        choices=get_args(Threshold),
        default="critical",
        help=f"Exit with {FOUND} on a finding of this severity or a graver one. Default: critical.",
    )
    add_flags(parser, DoctorOptions)


def run(arguments: argparse.Namespace) -> int:
    options = read_options(DoctorOptions, arguments)
    result = with_connection_flags(doctor(options), options)
    if arguments.output == "json":
        sys.stdout.write(json.dumps(result, indent=2) + "\n")
    else:
        _show(result)
    if any(reaches(each["severity"], arguments.fail_on) for each in result["findings"]):
        return FOUND
    return 0 if result["checked"] else 1


def _show(result: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.text import Text

    # Lines are never wrapped, so that a fix can be pasted.
    console = Console(soft_wrap=True, markup=False, emoji=False, highlight=False)
    for autoscaler in result["autoscalers"]:
        console.print(f"{autoscaler['name']} ({autoscaler['installer']}) {autoscaler['image']}".rstrip(), style="bold")
        if autoscaler.get("groups"):
            console.print(_groups_table(autoscaler["groups"]))
        console.print()
    for each in result["findings"]:
        console.print(
            Text.assemble((f"{each['severity']} {each['code']}", _COLOURS[each["severity"]]), ": ", each["summary"])
        )
        for line in each["evidence"]:
            console.print(f"  > {line}", style="dim")
        for effect in each["consequences"]:
            console.print(f"  Leads to {effect['code']}: {effect['summary']}")
        console.print(Text.assemble(("  Fix: ", "green"), each["fix"].replace("\n", "\n    "), "\n"))
    for reason, names in _by_reason(result["idle_nodes"], "name").items():
        console.print(f"Idle, but stays ({some(names)}): {reason}.")
    for reason, checks in _by_reason(result["not_checked"], "check").items():
        console.print(Text.assemble((f"Not checked ({', '.join(checks)}): ", "yellow"), reason))
    console.print(result["msg"])


def _by_reason(items: list[dict[str, str]], key: str) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for each in items:
        grouped.setdefault(each["reason"], []).append(each[key])
    return grouped


def _groups_table(groups: list[dict[str, Any]]) -> Any:
    from rich.table import Table
    from rich.text import Text

    columns = {
        "Group": "name",
        "Health": "health",
        "Ready": "ready",
        "Target": "target",
        "Min": "min_size",
        "Max": "max_size",
        "Scale-up": "scale_up",
    }
    table = Table(*columns, box=None, pad_edge=False)
    for group in groups:
        table.add_row(*(Text(str(group[key])) for key in columns.values()))
    return table
