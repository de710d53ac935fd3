"""Shows an estimate of savings, in the terminal and as a page. The saving comes first in both."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...module_utils._operations.savings.scenario import Progress
from ...module_utils._text import counted, some
from ...module_utils._units import HOURS_A_MONTH
from .charts import bar_chart, line_chart
from .page import fill_template
from .terminal import new_console, new_table, plain
from .view import Item, dollars

_CASES = {"now": "Now", "after": "With nodefit", "consolidated": "With consolidate", "unblocked": "With no blockers"}
_BLOCKERS_SHOWN = 10


def show_savings(result: Item) -> None:
    console = new_console()

    def say(text: str = "", style: str = "") -> None:
        console.print(plain(text, style), soft_wrap=True)

    say(result["msg"], "bold")
    table = new_table("", "Nodes", "An hour", "A month", "Saved a month", "Evictions", numbers=5)
    for case in _cases(result):
        costs = dollars(case["cost"]), _money(case["monthly"]), _money(case["saved"])
        table.add_row(*map(plain, (case["title"], f"{case['nodes']:,}", *costs, f"{case['evictions']:,}")))
    console.print("", table, sep="\n")
    for title, items in _sections(result).items():
        say()
        say(title, "bold")
        for each in items[:_BLOCKERS_SHOWN]:
            say(f"  {each['worth']}: {each['name']}")
            say(f"    {each['reason']}")
            say(f"    {each['change']}", "green")
        if items[_BLOCKERS_SHOWN:]:
            say(f"  and {len(items) - _BLOCKERS_SHOWN:,} more, which --report lists", "dim")
    say()
    for note in _notes(result):
        say(note, "dim")


def render_savings(result: Item, cluster_name: str | None) -> str:
    passes = result["passes"]
    charts = {"Cost a month": bar_chart({_CASES[case]: each for case, each in result["monthly"].items()}, _money)}
    if len(passes) > 1:
        charts["Cost a month, pass by pass"] = line_chart([each["cost"] * HOURS_A_MONTH for each in passes], _money)
        charts["Nodes, pass by pass"] = line_chart([each["nodes"] for each in passes])
        if any(waiting := [each["pods_pending"] for each in passes]):
            charts["Waiting pods, pass by pass"] = line_chart(waiting)
    parts = {"cases": list(_cases(result)), "charts": charts, "sections": _sections(result), "notes": _notes(result)}
    return fill_template("savings.html.j2", cluster_name, result=result, money=_money, **parts)


@contextmanager
def savings_progress() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description:30}"), progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading the cluster", total=None)
        # A bar that is full would stop its clock, and each simulation starts it from the left again.
        yield lambda title, share: bar.update(task, description=title, total=1.01, completed=share)


def _cases(result: Item) -> Iterator[Item]:
    """The cluster now, and after each simulation."""
    for case, monthly in result["monthly"].items():
        figures = {key: result[key].get(case, 0) for key in ("cost", "monthly", "nodes", "evictions")}
        yield {"title": _CASES[case], "saved": round(result["monthly"]["now"] - monthly), **figures}


def _money(amount: float) -> str:
    return f"{'-' * (amount < 0)}${abs(amount):,.0f}"


def _sections(result: Item) -> dict[str, list[Item]]:
    """A minimum that costs money is both a blocker and advice. It is shown once."""
    advised = {each["change"] for each in result["advice"]}
    sections = {
        "What keeps nodes": [_line(each, each["name"]) for each in result["blockers"] if each["change"] not in advised],
        "Advice on groups": [_line(each, each["group"]) for each in result["advice"]],
    }
    return {title: items for title, items in sections.items() if items}


def _line(item: Item, name: str) -> Item:
    reason = f"Reason: {item['reason']}."
    if "nodes" in item:
        others = f", together with {some(item['shared_with'])}" * bool(item["shared_with"])
        reason += f" That keeps {counted(item['nodes'], 'node')}{others}."
    if item["saving"]:
        worth = f"{'About ' * item['is_rough']}{_money(item['monthly'])} a month"
    else:
        worth = "Not simulated" if item["saving"] is None else "Nothing alone"
    return {"worth": worth, "name": name, "reason": reason, "change": item["change"], "saves": bool(item["saving"])}


def _notes(result: Item) -> list[str]:
    waiting = result["pods_pending"]["after"]
    why = "`nodefit scale --dry-run`, with the same options, says why."
    return [
        *[f"{counted(waiting, 'pod')} would still wait. {why}"] * bool(waiting),
        *["The blockers' savings do not add up, since they may free the same room."] * (len(result["blockers"]) > 1),
        *result["left_out"],
        "The estimate is for the load as it was read, held for a month.",
        result["prices"],
    ]
