"""Runs checks so that none stops another, and keeps what was found apart from what was never looked at."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar

from ..._diagnosis.codes.code import SEVERITIES
from ..._diagnosis.findings import Finding, concealed, corroborate, fold
from ..._diagnosis.redaction import redact
from ..._errors import NodefitError

S = TypeVar("S")
T = TypeVar("T")


class Report:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.autoscalers: list[dict[str, Any]] = []
        self.idle_nodes: list[dict[str, str]] = []
        # Values that are known to be secret, whether or not they look it.
        self.secrets: set[str] = set()
        self._checks: list[str] = []
        self._not_checked: dict[tuple[str, str], None] = {}

    def check(self, name: str, run: Callable[[], Iterable[Finding]], corroborating: bool = False) -> None:
        """Runs one check, and keeps what it found even if it raises. A `corroborating` one adds to known codes."""
        self._checks.append(name)
        found: list[Finding] = []
        try:
            found.extend(run())
        except NodefitError as error:
            self.skip(name, error)
        self.findings = corroborate(self.findings, found) if corroborating else self.findings + found

    def skip(self, name: str, reason: NodefitError) -> None:
        self._checks.append(name)
        self._not_checked[name, redact(str(reason))] = None

    def has_passed(self, name: str, code: str) -> bool:
        return name in self._ran() and all(each.code != code for each in self.findings)

    def result(self) -> dict[str, Any]:
        findings = fold(concealed(each, self.secrets) for each in self.findings)
        counts = Counter(each.severity for each in findings)
        found = ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES if counts[severity])
        skipped = len(set(self._checks)) - len(self._ran())
        checks = f"Checks: {len(self._ran())} ran" + (f", {skipped} could not." if skipped else ".")
        return {
            "changed": False,
            "msg": f"Findings: {found or 'none'}. {checks}" if found or self._ran() else "Nothing could be checked.",
            "findings": [each.as_dict() for each in findings],
            "autoscalers": self.autoscalers,
            "idle_nodes": self.idle_nodes,
            "checked": self._ran(),
            "not_checked": [{"check": name, "reason": reason} for name, reason in self._not_checked],
        }

    def _ran(self) -> list[str]:
        incomplete = {name for name, __ in self._not_checked}
        return [name for name in dict.fromkeys(self._checks) if name not in incomplete]


def once(read: Callable[[S], T]) -> Callable[[S], T]:
    """Caches a method without arguments. A failure is kept too, so a dead endpoint is waited for only once."""

    @wraps(read)
    def remembered(self: S) -> T:
        kept, key = vars(self), f"{read.__name__} outcome"
        if key not in kept:
            try:
                kept[key] = read(self)
            except NodefitError as error:
                kept[key] = error
        outcome: T | NodefitError = kept[key]
        if isinstance(outcome, NodefitError):
            raise outcome
        return outcome

    return remembered
