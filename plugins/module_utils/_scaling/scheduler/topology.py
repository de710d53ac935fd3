"""The filters that count pods by topology domain. A node with no such label is in domain 0."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..model.pods import Shape
from .arrays import Array, np
from .census import Tally
from .cluster import Cluster

Checks = Iterator[tuple["Array", Callable[[int], str]]]


def pod_affinity(cluster: Cluster, shape: Shape) -> Checks:
    audiences = tuple(term.audience for term in shape.affinity)
    domains = [cluster.domains(term.topology_key) for term in shape.affinity]
    counts = [per_domain(cluster.census.members[audiences], each) for each in domains]
    # The first of a set of pods that want one another may go anywhere.
    is_first = not any(each.any() for each in counts) and all(
        cluster.census.includes(each, shape) for each in audiences
    )
    for term, domain, count in zip(shape.affinity, domains, counts, strict=True):
        passed = domain > 0 if is_first else count[domain] > 0
        yield passed, saying(f"its pod affinity finds no matching pod in the node's {term.topology_key}")


def pod_anti_affinity(cluster: Cluster, shape: Shape) -> Checks:
    census = cluster.census
    own = (("its", term, census.members[(term.audience,)]) for term in shape.anti_affinity)
    others = (("another pod's", term, census.carriers[term]) for term in census.repelling(shape))
    for whose, term, tally in (*own, *others):
        if tally:
            domain = cluster.domains(term.topology_key)
            passed = (per_domain(tally, domain) == 0)[domain]
            yield passed, saying(f"{whose} anti-affinity rules out the node's {term.topology_key}")


def topology_spread(cluster: Cluster, shape: Shape) -> Checks:
    domains = [cluster.domains(spread.topology_key) for spread in shape.spread]
    labelled = np.logical_and.reduce([domain > 0 for domain in domains])
    yield labelled, saying("the node lacks a label that its topology spread needs")
    for spread, domain in zip(shape.spread, domains, strict=True):
        counted = labelled & cluster.exists
        if spread.honor_affinity:
            counted &= cluster.traits.matching(shape.node_terms)[cluster.origin]
        if spread.honor_taints:
            counted &= cluster.traits.tolerated(shape.tolerations)[cluster.origin] & cluster.open
        tally = cluster.census.live_members[spread.audience]
        count = per_domain(tally, domain * (cluster.exists if spread.whole_domains else counted), domain.max(initial=0))
        present = np.zeros(len(count), dtype=bool)
        present[domain[counted]] = True
        lowest = count[present].min() if np.count_nonzero(present) >= spread.min_domains else 0
        skew = count + cluster.census.includes(spread.audience, shape) - lowest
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
