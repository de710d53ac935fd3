"""Finds the rules that concern a pod without trying every rule."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from .labels import matches
from .pods import Audience, Shape

T = TypeVar("T")


class AudienceIndex(Generic[T]):
    def __init__(self, rules: Iterable[tuple[Audience, T]], namespace_labels: Mapping[str, dict[str, str]]) -> None:
        self._namespace_labels = namespace_labels
        self._found: dict[Shape, list[T]] = {}
        self._by_label: dict[tuple[str, str] | None, list[tuple[Audience, T]]] = defaultdict(list)
        for audience, rule in rules:
            # Any one required label will do as the key. The one with the fewest rules so far is likely the rarest.
            choices: list[list[tuple[str, str] | None]] = [
                [(each.key, value) for value in dict.fromkeys(each.values)]
                for each in audience.selector or ()
                if each.operator == "In"
            ]
            keys = min(choices, key=lambda labels: sum(len(self._by_label[key]) for key in labels), default=None)
            for key in keys or [None]:
                self._by_label[key].append((audience, rule))

    def concerning(self, shape: Shape) -> list[T]:
        if shape not in self._found:
            candidates = (each for key in (None, *shape.labels.items()) for each in self._by_label.get(key, ()))
            self._found[shape] = [rule for audience, rule in candidates if self.includes(audience, shape)]
        return self._found[shape]

    def includes(self, audience: Audience, shape: Shape) -> bool:
        in_scope = shape.namespace in audience.namespaces or matches(
            audience.namespace_selector, self._namespace_labels.get(shape.namespace, {})
        )
        return in_scope and matches(audience.selector, shape.labels)
