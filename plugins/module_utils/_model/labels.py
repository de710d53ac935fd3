"""Label selectors, taints and tolerations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .._libraries import Struct
from .._text import abridged

# Not a legal label, so a requirement on the node's name can stand among those on its labels.
NODE_NAME = "(name)"
# Patterns, for re.ASCII, of a label's or a taint's key, and of a value that is not empty.
LABEL_VALUE = r"[^\W_](?:[\w.-]{0,61}[^\W_])?"
LABEL_KEY = rf"(?:[a-z0-9][a-z0-9.-]*/)?{LABEL_VALUE}"


class Requirement(Struct, frozen=True, cache_hash=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """`value` is the label's, or None if the label is missing."""
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        label, bound = _integer(value or ""), _integer("".join(self.values))
        if label is None or bound is None:
            return False
        return label > bound if self.operator == "Gt" else label < bound

    def __str__(self) -> str:
        key = "name" if self.key == NODE_NAME else self.key
        if self.operator == "In" and len(self.values) == 1:
            return f"{key}={self.values[0]}"
        return f"{key} {self.operator} {','.join(abridged(self.values, 10))}".rstrip()


def _integer(text: str) -> int | None:
    """As Go reads it: no underscores, and 64 bits. A sign is not legal in a label value."""
    return int(text) if re.fullmatch("[0-9]{1,63}", text) and int(text) < 2**63 else None


# All of its requirements must hold, so an empty one matches everything.
Selector = tuple[Requirement, ...]
# One of them must match, so none matches nothing.
Alternatives = tuple[Selector, ...]
ANYWHERE: Alternatives = ((),)


def matches(selector: Selector | None, labels: Mapping[str, str]) -> bool:
    return selector is not None and all(each.accepts(labels.get(each.key)) for each in selector)


def equal_to(labels: Mapping[str, str]) -> Selector:
    return tuple(Requirement(key, "In", (value,)) for key, value in sorted(labels.items()))


class Taint(Struct, frozen=True):
    key: str
    effect: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Toleration(Struct, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    return any(
        each.effect in ("", taint.effect)
        and each.key in ("", taint.key)
        and (each.operator == "Exists" or (each.operator in ("", "Equal") and each.value == taint.value))
        for each in tolerations
    )
