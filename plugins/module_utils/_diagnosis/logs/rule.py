"""How a message in a log becomes a finding."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..._text import some
from ..codes.code import Severity
from ..findings import Finding, finding

# What a pattern's groups captured, with the log entry in which that was first seen.
Sightings = dict[tuple[str, ...], str]


@dataclass(frozen=True)
class Rule:
    """Patterns must suit both RE2 and `re`. One with groups runs over the whole log: no `.*` in it.

    In `summary` and `fix`, `{0}` stands for some of what the first group captured, and `{first}` for one of those.
    """

    code: str
    pattern: str
    summary: str = ""
    fix: str = ""
    severity: Severity | None = None
    # Patterns that must, and must not, occur somewhere in the same log.
    given: str = ""
    unless: str = ""
    # Whether it is a fault of its own, with its own fix, beside others of the same code.
    distinct: bool = False
    # In place of the templates, for findings that take more thought.
    explain: Callable[[Sightings], Iterable[Finding]] | None = None

    def findings(self, sightings: Sightings) -> Iterable[Finding]:
        if self.explain:
            return self.explain(sightings)
        subjects = [groups[0] for groups in sightings if groups] or [""]
        summary, fix = (text.format(some(subjects), first=subjects[0]) for text in (self.summary, self.fix))
        return [finding(self.code, sightings.values(), summary, fix, self.severity)]
