"""Evaluates nodeadm's `maxPodsExpression`, as far as it keeps to CEL's operators on whole numbers."""

from __future__ import annotations

import operator
import re
from collections import deque
from collections.abc import Callable, Mapping

# Stands for an expression that cannot be evaluated here.
UNKNOWN = "?"

_TOKEN = re.compile(r"default_enis|ips_per_eni|max_pods|[0-9]+|[<>=!]=|&&|\|\||[-+*/%<>!?:()]")
_LONGEST = 500


def _quotient(left: int, right: int) -> int:
    """CEL rounds towards zero."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


# From the loosest to the tightest, each with the type of its operands.
_OPERATORS: list[tuple[type, dict[str, Callable[[int, int], int]]]] = [
    (bool, {"||": operator.or_}),
    (bool, {"&&": operator.and_}),
    (
        int,
        {
            "<": operator.lt,
            "<=": operator.le,
            ">": operator.gt,
            ">=": operator.ge,
            "==": operator.eq,
            "!=": operator.ne,
        },
    ),
    (int, {"+": operator.add, "-": operator.sub}),
    (int, {"*": operator.mul, "/": _quotient, "%": lambda left, right: left - right * _quotient(left, right)}),
]


def storable(text: str) -> str:
    """The expression, unless it holds other words. Those could be anything, even a secret."""
    is_plain = len(text) <= _LONGEST and not _TOKEN.sub("", text).strip()
    return " ".join(_TOKEN.findall(text)) if is_plain else UNKNOWN


def evaluate(expression: str, max_pods: int, addresses_per_interface: int) -> int | None:
    """Takes what `storable` gives, and the instance type's usual number of pods. None if the value is not known."""
    tokens = deque([*expression.split(), ""])
    try:
        interfaces = (max_pods - 2) // max(0, addresses_per_interface - 1)
        names = {"default_enis": interfaces, "ips_per_eni": addresses_per_interface, "max_pods": max_pods}
        value = _typed(_choice(tokens, names, ""), int)
    except (ValueError, IndexError, ZeroDivisionError, RecursionError):
        return None
    return value if 0 < value < 2**31 else max_pods  # as nodeadm does


def _choice(tokens: deque[str], names: Mapping[str, int], end: str) -> int:
    """Reads a whole expression, and the token that must end it."""
    value, following = _operation(tokens, names, 0), tokens.popleft()
    if following == "?":
        if_true, if_false = _choice(tokens, names, ":"), _choice(tokens, names, end)
        return _typed(if_true if _typed(value, bool) else if_false, type(if_true), type(if_false))
    if following != end:
        raise ValueError
    return value


def _operation(tokens: deque[str], names: Mapping[str, int], level: int) -> int:
    if level == len(_OPERATORS):
        return _operand(tokens, names)
    (kind, operators), value = _OPERATORS[level], _operation(tokens, names, level + 1)
    while tokens[0] in operators:
        apply = operators[tokens.popleft()]
        value = apply(_typed(value, kind), _typed(_operation(tokens, names, level + 1), kind))
    return value


def _operand(tokens: deque[str], names: Mapping[str, int]) -> int:
    match token := tokens.popleft():
        case "(":
            return _choice(tokens, names, ")")
        case "-":
            return -_typed(_operand(tokens, names), int)
        case "!":
            return not _typed(_operand(tokens, names), bool)
    return names[token] if token in names else int(token)


def _typed(value: int, *kinds: type) -> int:
    """Unlike Python, CEL does not take a truth value for a number."""
    if any(type(value) is not kind for kind in kinds):
        raise ValueError
    return value
