"""Finds the rules whose selectors match a pod, without trying every rule."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from .labels import matches
from .pods import PodClass, PodSelector

T = TypeVar("T")


class SelectorIndex(Generic[T]):
    def __init__(self, rules: Iterable[tuple[PodSelector, T]], namespace_labels: Mapping[str, dict[str, str]]) -> None:
        self._namespace_labels = namespace_labels
        self._found: dict[PodClass, list[T]] = {}
        self._by_label: dict[tuple[str, str] | None, list[tuple[PodSelector, T]]] = defaultdict(list)
        for pod_selector, rule in rules:
            # Any one required label will do as the key. The one with the fewest rules so far is likely the rarest.
            choices: list[list[tuple[str, str] | None]] = [
                [(each.key, value) for value in dict.fromkeys(each.values)]
                for each in pod_selector.selector or ()
                if each.operator == "In"
            ]
            keys = min(choices, key=lambda labels: sum(len(self._by_label[key]) for key in labels), default=None)
            for key in keys or [None]:
                self._by_label[key].append((pod_selector, rule))

    def concerning(self, pod_class: PodClass) -> list[T]:
        if not self._by_label:
            return []
        if pod_class not in self._found:
            candidates = (each for key in (None, *pod_class.labels.items()) for each in self._by_label.get(key, ()))
            self._found[pod_class] = [
                rule for pod_selector, rule in candidates if self.includes(pod_selector, pod_class)
            ]
        return self._found[pod_class]

    def includes(self, pod_selector: PodSelector, pod_class: PodClass) -> bool:
        in_scope = pod_class.namespace in pod_selector.namespaces or matches(
            pod_selector.namespace_selector, self._namespace_labels.get(pod_class.namespace, {})
        )
        return in_scope and matches(pod_selector.selector, pod_class.labels)
