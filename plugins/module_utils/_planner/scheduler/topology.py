"""The filters that count pods by topology domain. A node with no such label is in domain 0."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..._model.pods import PodClass
from ..._model.well_known import HOSTNAME
from .arrays import Array, np
from .model import SchedulerModel
from .topology_counts import Tally

Checks = Iterator[tuple["Array", Callable[[int], str]]]


def pod_affinity(model: SchedulerModel, pod_class: PodClass) -> Checks:
    pod_selectors = tuple(term.pod_selector for term in pod_class.affinity)
    domains = [model.domains(term.topology_key) for term in pod_class.affinity]
    counts = [per_domain(model.topology.members[pod_selectors], each) for each in domains]
    # The first of a set of pods that want one another may go anywhere.
    is_first = not any(each.any() for each in counts) and all(
        model.topology.includes(each, pod_class) for each in pod_selectors
    )
    for term, domain, count in zip(pod_class.affinity, domains, counts, strict=True):
        passed = domain > 0 if is_first else count[domain] > 0
        yield passed, saying(f"its pod affinity finds no matching pod in the node's {term.topology_key}")


def pod_anti_affinity(model: SchedulerModel, pod_class: PodClass) -> Checks:
    topology = model.topology
    own = (("its", term, topology.members[(term.pod_selector,)]) for term in pod_class.anti_affinity)
    others = (("another pod's", term, topology.carriers[term]) for term in topology.repelling(pod_class))
    for whose, term, tally in (*own, *others):
        if tally:
            domain = model.domains(term.topology_key)
            passed = (per_domain(tally, domain) == 0)[domain]
            yield passed, saying(f"{whose} anti-affinity rules out the node's {term.topology_key}")


def topology_spread(model: SchedulerModel, pod_class: PodClass) -> Checks:
    domains = [model.domains(spread.topology_key) for spread in pod_class.spread]
    labelled = np.logical_and.reduce([domain > 0 for domain in domains])
    yield labelled, saying("the node lacks a label that its topology spread needs")
    for spread, domain in zip(pod_class.spread, domains, strict=True):
        counted = labelled & model.exists
        if spread.topology_key == HOSTNAME:
            counted[list(model.departing)] = False
        if spread.honor_affinity:
            counted &= model.label_index.matching(pod_class.node_terms)[model.origin]
        if spread.honor_taints:
            counted &= model.label_index.tolerated(pod_class.tolerations)[model.origin] & model.schedulable
        tally = model.topology.live_members[spread.pod_selector]
        count = per_domain(tally, domain * (model.exists if spread.whole_domains else counted), domain.max(initial=0))
        present = np.zeros(len(count), dtype=bool)
        present[domain[counted]] = True
        lowest = count[present].min() if np.count_nonzero(present) >= spread.min_domains else 0
        skew = count + model.topology.includes(spread.pod_selector, pod_class) - lowest
        yield (skew <= spread.max_skew)[domain], saying(f"it would break its spread over {spread.topology_key}")


def per_domain(tally: Tally, domain: Array, highest: int | None = None) -> Array:
    """Pods by domain. Those in no domain do not count."""
    nodes = np.fromiter(tally, dtype=np.intp, count=len(tally))
    pods = np.fromiter(tally.values(), dtype=float, count=len(tally))
    counts = np.bincount(domain[nodes], pods, minlength=1 + (domain.max(initial=0) if highest is None else highest))
    counts[0] = 0
    return counts


def saying(reason: str) -> Callable[[int], str]:
    return lambda index: reason
