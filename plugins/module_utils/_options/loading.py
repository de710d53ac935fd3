"""Turns what a user gave, through any interface, into a checked options object."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from .._errors import NodefitError, did_you_mean
from .spec import Kind, Option, options_of

T = TypeVar("T")

_TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "y", "t", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "f", "0"), False),
}
_EXPECTED = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "dict": "a mapping",
}


def load(section: type[T], given: Mapping[str, Any], path: str = "") -> T:
    """Builds a checked options object. None and the empty string count as unset. An unset list or mapping is empty."""
    values = canonical(section, given, path)
    options: Any = section(
        **{name: _value(each, values.get(name), path + name) for name, each in options_of(section).items()}
    )
    # A section may have to tell a default from the same value that a user has set.
    return cast("T", options.loaded(frozenset(values)) if hasattr(options, "loaded") else options)


def canonical(section: Any, given: Mapping[str, Any], path: str = "") -> dict[str, Any]:
    """The values that are set, keyed by each option's own name. It resolves aliases, dashes and letter case."""
    names = {alias: name for name, each in options_of(section).items() for alias in (name, *each.aliases)}
    values: dict[str, Any] = {}
    for key, value in given.items():
        spelling = str(key).strip().lower().replace("-", "_")
        if spelling not in names:
            raise NodefitError(f"There is no option {path}{key}.{did_you_mean(spelling, names) or ' Remove it.'}")
        if value not in (None, "") and values.setdefault(names[spelling], value) != value:
            raise NodefitError(f"The option {path}{names[spelling]} is given twice, with different values. Keep one.")
    return values


def as_given(section: Any, options: Any) -> dict[str, Any]:
    """The inverse of `load`: the section's options, as a user could have written them."""
    values = ((name, each.kind, getattr(options, name)) for name, each in options_of(section).items())
    return {name: _as_given(kind, value) for name, kind, value in values if value is not None}


def _as_given(kind: Kind, value: Any) -> Any:
    if kind.section:
        return as_given(kind.section, value)
    if kind.inner and kind.type == "list":
        return [_as_given(kind.inner, item) for item in value]
    return kind.write(value) if kind.write else value


def _value(declared: Option, given: Any, path: str) -> Any:
    if given is None:
        given = next((os.environ[name] for name in declared.env if os.environ.get(name)), declared.default)
    if given is None:
        if declared.required:
            raise NodefitError(f"The option {path} is required. {declared.description}")
        return {"list": [], "dict": {}}.get(declared.kind.type) if declared.kind.inner else None
    value = _convert(declared.kind, given, path)
    for number in value.values() if isinstance(value, dict) else [value]:
        if declared.minimum is not None and number < declared.minimum:
            raise NodefitError(f"The option {path} must be at least {declared.minimum}, not {number}.")
        if declared.maximum is not None and number > declared.maximum:
            raise NodefitError(f"The option {path} must be at most {declared.maximum}, not {number}.")
    return value


def _convert(kind: Kind, given: Any, path: str) -> Any:
    try:
        value = _as_type(kind.type, given)
    except (ValueError, KeyError, OverflowError):
        raise NodefitError(f"The option {path} must be {_EXPECTED[kind.type]}. Correct its value.") from None
    if kind.section:
        return load(kind.section, value, f"{path}.")
    if kind.inner and kind.type == "list":
        return [_convert(kind.inner, item, f"{path}[{index}]") for index, item in enumerate(value)]
    if kind.inner:
        return {str(key): _convert(kind.inner, item, f"{path}.{key}") for key, item in value.items()}
    if kind.choices:
        return _choose(kind.choices, value, path)
    try:
        return kind.parse(value) if kind.parse else value
    except NodefitError as error:
        raise NodefitError(f"The option {path} is wrong: {error}") from None


def _as_type(name: str, given: Any) -> Any:
    is_scalar = isinstance(given, (str, int, float))
    if name == "raw" or (name, True) in (("list", isinstance(given, list)), ("dict", isinstance(given, Mapping))):
        return given
    if name == "dict" or not is_scalar:
        raise ValueError(name)
    text = str(given).lower() if isinstance(given, bool) else str(given)
    if name == "list":
        return [item.strip() for item in text.split(",") if item.strip()]
    if name == "bool":
        return _TRUTH[text.strip().lower()]
    if name == "float" and not math.isfinite(float(text)):
        raise ValueError(name)
    return {"str": str, "int": int, "float": float}[name](text)


def _choose(choices: tuple[str, ...], value: str, path: str) -> str:
    for choice in choices:
        if choice.lower() == value.strip().lower():
            return choice
    raise NodefitError(f"The option {path} must be one of {', '.join(choices)}, not {value!r}.")
