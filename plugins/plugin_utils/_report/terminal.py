"""A pass as tables. Long lists are folded; `--output json` and `--report` have every row."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ...module_utils._text import counted
from .view import Item, by_size, dollars, mean_usage, monthly, outcome, staying

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

_ROWS, _WORKLOADS, _EXAMPLES = 25, 10, 3
_EVICTIONS, _BAR = 120, 10
_PIPE_WIDTH = 200
_STYLES = {"remove": "red", "drain": "yellow", "reopen": "cyan", "keep": "dim"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def one_line(text: str) -> str:
    """Messages quote the cluster and AWS, whose text must not steer the terminal or forge a line."""
    return _CONTROL.sub(" ", text)


def show(result: Item) -> None:
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    for section in (_groups, _nodes, _evictions, _why_nodes_stay, _why_pods_wait):
        if parts := list(section(result, console)):
            for part in parts:
                console.print(part, soft_wrap=not (console.is_terminal or hasattr(part, "columns")))
            console.print()
    if not result["failed"]:
        console.print(_text(result["msg"], "bold"), soft_wrap=True)


@contextmanager
def drain_progress() -> Iterator[Callable[[dict[str, int]], None]]:
    """Gives the callback that a pass tells how many pods each draining node still has."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    task, most = progress.add_task(""), 0

    def update(remaining: dict[str, int]) -> None:
        nonlocal most
        left = sum(remaining.values())
        most = max(most, left)
        description = f"Draining {counted(len(remaining), 'node')}: {counted(left, 'pod')} to go"
        progress.update(task, description=description, total=most + 1, completed=most - left)
        progress.start()

    try:
        yield update
    finally:
        if progress.live.is_started:
            progress.stop()


def _groups(result: Item, console: Console) -> Iterator[Any]:
    groups = result["groups"]
    if not groups:
        return
    table = _table("Group", "Instance types", "Size", "Min", "Max", "An hour each", numbers=4)
    for group in sorted(groups, key=lambda group: (group["before"] == group["after"], not group["after"]))[:_ROWS]:
        before, after = group["before"], group["after"]
        size = _text(f"{before} -> {after}", "bold green" if after > before else "bold red")
        price = "~" * (group["price_source"] == "estimate") + dollars(group["price"])
        cells = group["name"], _some(group["instance_types"]), before if before == after else size
        table.add_row(*map(_cell, (*cells, group["min"], group["max"], price)))
    yield table
    yield from _rest(len(groups) - _ROWS, "group")
    before, after, change = (result["cost"][key] for key in ("before", "after", "change"))
    line = f"Cost an hour: {dollars(before)}"
    yield _text(f"{line} -> {dollars(after)} ({monthly(change)} a month)" if change else line)
    if failed := [f"{each['instance_id']} ({each['group']})" for each in result["failed_launches"]]:
        yield _text(f"{'To terminate' if result['dry_run'] else 'Terminated'}, for never joining: {', '.join(failed)}")
    if result["windows"]:
        yield _text(f"Open in the timetable: {'; '.join(result['windows'])}")


def _nodes(result: Item, console: Console) -> Iterator[Any]:
    nodes = result["nodes"]
    if not nodes:
        return
    changing = [node for node in nodes if node["action"] != "keep"]
    alone = changing if len(changing) <= _ROWS else []
    others = [node for node in nodes if node["action"] == "keep" or not alone]
    rows = [[node] for node in alone]
    if len(nodes) <= _ROWS:
        rows += [[node] for node in sorted(others, key=lambda node: (node["group"], node["name"]))]
    else:
        folded = by_size(others, lambda node: f"{node['action']} {node['group']}")
        rows += sorted(folded, key=lambda row: row[0]["action"] == "keep")[:_ROWS]
    table = _table("Node", "Group", "CPU", "Memory", "Outcome")
    for row in rows:
        first = row[0]
        table.add_row(
            _text(first["name"] if len(row) == 1 else f"{len(row):,} nodes"),
            _text(first["group"] or "-"),
            *(_bar(mean_usage(row, resource), console) for resource in ("cpu", "memory")),
            _text(outcome(first["action"], result["dry_run"]), _STYLES[first["action"]]),
        )
    yield table
    yield from _rest(len(nodes) - sum(map(len, rows)), "node")
    unfinished = [node for node in changing if node["action"] != "remove"]
    for node in unfinished[:_WORKLOADS]:
        yield _text(f"{node['name']} ({outcome(node['action'], result['dry_run'])}): {node['reason']}.")


def _evictions(result: Item, console: Console) -> Iterator[Any]:
    evictions = [(node["name"], each) for node in result["nodes"] for each in node["evictions"]]
    if not evictions:
        return
    table = _table("Pod to evict" if result["dry_run"] else "Evicted pod", "From", "Expected on", "")
    for node, each in evictions[:_EVICTIONS]:
        table.add_row(
            *map(_text, (each["pod"], node, each["destination"] or "-", "only replica" * each["only_replica"]))
        )
    yield table
    yield from _rest(len(evictions) - _EVICTIONS, "pod")


def _why_nodes_stay(result: Item, console: Console) -> Iterator[Any]:
    kinds = staying(result["nodes"])
    if kinds:
        yield _text("Why nodes stay", "bold")
    for nodes in kinds:
        alike = by_size(nodes, lambda node: node["reason"])
        for same in alike[:_EXAMPLES]:
            subject = same[0]["name"] if len(same) == 1 else f"{len(same):,} nodes"
            yield _text(f"  {subject}: {same[0]['reason']}.")
        if rest := sum(map(len, alike[_EXAMPLES:])):
            yield _text(f"    and {rest:,} more for such a reason", "dim")
        if remedy := alike[0][0]["remedy"]:
            yield _text(f"    {remedy}", "green")


def _why_pods_wait(result: Item, console: Console) -> Iterator[Any]:
    pending = [each for key in ("pending", "expected") for each in sorted(result[key], key=lambda each: -each["count"])]
    if pending:
        yield _text("Why pods wait", "bold")
    for each in pending[:_WORKLOADS]:
        yield _text(f"  {each['workload']} ({counted(each['count'], 'pod')}): {each['reason'].rstrip('.')}.")
    yield from _rest(len(pending) - _WORKLOADS, "workload")


def _table(*headers: str, numbers: int = 0) -> Table:
    """The last `numbers` columns are set right. A cell that is too wide is wrapped, never cut."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for place, header in enumerate(headers, start=-len(headers)):
        is_name = place < 2 - len(headers)
        table.add_column(header, justify="right" if place >= -numbers else "left", overflow="fold", no_wrap=not is_name)
    return table


def _bar(share: float, console: Console) -> Text:
    full, empty = "#." if console.options.ascii_only else "█░"
    width = _BAR if console.width >= 100 else _BAR // 2
    filled = round(min(1, max(0, share)) * width)
    bar = _text("")
    bar.append(full * filled, "green" if share >= 0.5 else "yellow")
    bar.append(empty * (width - filled), "dim")
    return bar.append(f"{share:>5.0%}")


def _rest(count: int, noun: str) -> Iterator[Text]:
    if count > 0:
        yield _text(f"and {counted(count, f'more {noun}')}", "dim")


def _some(names: list[str]) -> str:
    return ", ".join(names[:2]) + (f" +{len(names) - 2}" if len(names) > 2 else "")


def _cell(value: Any) -> Any:
    return _text(str(value)) if isinstance(value, (str, int)) else value


def _text(text: str, style: str = "") -> Text:
    from rich.text import Text

    return Text(one_line(text), style)
