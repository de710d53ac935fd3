"""The parts of Kubernetes objects that many kinds share, as the API server sends them."""

from __future__ import annotations

import re
from datetime import datetime

from .._errors import NodefitError
from .._libraries import Struct, field
from .._model.labels import NODE_NAME, Requirement, Selector, equal_to
from .._model.nodes import Resources
from .._units import parse_quantity

# The scheduler counts in 64 bits.
MOST = 2**63 - 1
_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?", re.ASCII)


class Wire(Struct, rename="camel", kw_only=True, gc=False):
    """Base of the structs that responses are decoded into. Undeclared fields are skipped, env values among them."""


class Metadata(Wire):
    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    generation: int = 0
    resource_version: str = ""
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None


class Condition(Wire):
    type: str
    status: str = ""
    reason: str = ""
    last_transition_time: datetime | None = None


class LabelSelector(Wire):
    match_labels: dict[str, str] = field(default_factory=dict)
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelectorTerm(Wire):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Wire):
    node_selector_terms: list[NodeSelectorTerm] | None = None

    def alternatives(self) -> tuple[Selector, ...]:
        """Returns the terms that can match. An empty term cannot, nor can one with an illegal label value."""
        selectors = (
            (
                *term.match_expressions,
                *(Requirement(NODE_NAME, each.operator, each.values) for each in term.match_fields),
            )
            for term in self.node_selector_terms or ()
            if all(_LABEL_VALUE.fullmatch(value) for each in term.match_expressions for value in each.values)
        )
        return tuple(filter(None, selectors))


def selector(wire: LabelSelector | None) -> Selector | None:
    return None if wire is None else (*equal_to(wire.match_labels), *wire.match_expressions)


def resources(quantities: dict[str, str]) -> Resources:
    return {name: amount(name, text) for name, text in quantities.items()}


def amount(resource: str, text: str) -> int:
    """Parses a quantity. The server has checked its syntax, so one that fails is negative or huge."""
    try:
        return min(parse_quantity(resource, text), MOST)
    except NodefitError:
        return 0 if text.startswith("-") else MOST


def seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0
