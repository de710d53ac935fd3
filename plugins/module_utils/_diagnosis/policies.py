"""Evaluates IAM policies as far as their text allows. None means that the answer depends on what is not known."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

Statement = dict[str, Any]

# Parts of a resource that are taken to match: the ID in a group's ARN, which its name implies, and policy variables.
_ASSUMED = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\$\{[^}]*\}")


def is_like(value: str, pattern: str) -> bool:
    expression = re.sub(r"(\\\*)+", ".*", re.escape(pattern)).replace(r"\?", ".")
    return re.fullmatch(expression, value) is not None


_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "StringEquals": str.__eq__,
    "StringEqualsIgnoreCase": lambda value, wanted: value.lower() == wanted.lower(),
    "StringLike": is_like,
    "ArnEquals": is_like,
    "ArnLike": is_like,
}


@dataclass(frozen=True)
class Request:
    action: str
    resource: str = "*"
    context: Mapping[str, str] = field(default_factory=dict)
    # Starts of the condition keys that are surely absent unless `context` has them.
    complete: tuple[str, ...] = ()


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def statements_of(documents: Iterable[dict[str, Any]]) -> list[Statement]:
    return [statement for document in documents for statement in listed(document.get("Statement"))]


def allows(statements: list[Statement], request: Request) -> bool | None:
    denials, grants = (
        [applies(each, request) for each in statements if each.get("Effect") == effect] for effect in ("Deny", "Allow")
    )
    if True in denials or set(grants) <= {False}:
        return False
    return True if True in grants and None not in denials else None


def applies(statement: Statement, request: Request) -> bool | None:
    if not (names_action(statement, request.action) and names_resource(statement, request.resource)):
        return False
    results = [holds for __, holds in conditions(statement, request)]
    return False if False in results else None if None in results else True


def names_action(statement: Statement, action: str) -> bool:
    return _is_named(statement, "Action", lambda pattern: is_like(action.lower(), pattern.lower()))


def names_resource(statement: Statement, arn: str) -> bool:
    return _is_named(statement, "Resource", lambda pattern: is_like(arn, _ASSUMED.sub("*", pattern)))


def conditions(statement: Statement, request: Request) -> Iterator[tuple[tuple[str, list[str]], bool | None]]:
    """Each key with the values that it is compared with, and whether the comparison holds."""
    for operator, tests in statement.get("Condition", {}).items():
        for key, values in tests.items():
            wanted = [str(value).lower() if isinstance(value, bool) else str(value) for value in listed(values)]
            yield (key, wanted), _holds(operator, key.lower(), wanted, request)


def _is_named(statement: Statement, element: str, matches: Callable[[str], bool]) -> bool:
    if element in statement:
        return any(map(matches, listed(statement[element])))
    return not any(map(matches, listed(statement.get(f"Not{element}"))))


def _holds(operator: str, key: str, wanted: list[str], request: Request) -> bool | None:
    value = next((value for name, value in request.context.items() if name.lower() == key), None)
    if value is None and not key.startswith(tuple(start.lower() for start in request.complete)):
        return None
    if operator == "Null":
        return ("true" in wanted) == (value is None)
    quantifier, __, name = operator.rpartition(":")
    negated = "Not" in name
    if value is None:
        return name.endswith("IfExists") or quantifier == "ForAllValues" or (negated and not quantifier)
    compare = _COMPARISONS.get(name.removesuffix("IfExists").replace("Not", ""))
    if compare is None or any("${" in each for each in wanted):
        return None
    return any(compare(value, each) for each in wanted) != negated
