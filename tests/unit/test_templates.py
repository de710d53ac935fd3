import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.groups import LaunchOverride
from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.node_groups import as_node_group
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.groups import Instance, price_key
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import (
    EBS_ZONE,
    GPU,
    INSTANCE_TYPE,
    REGION,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.prices import PriceList
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.templates.learning import shared_node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.templates.templates import is_starting
from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import GIB
from tests.unit.group_builders import (
    C5_XLARGE,
    G4DN,
    M5_LARGE,
    M5_XLARGE,
    R5_LARGE,
    TEMPLATE,
    ZONE,
    group,
    holding,
    node,
    template_of,
)

DEDICATED = Taint("dedicated", "NoSchedule", "batch")
MACHINES = st.lists(st.sampled_from([M5_LARGE, M5_XLARGE, C5_XLARGE, R5_LARGE, G4DN]), min_size=1, unique_by=id)


def price_of(group, given, known):
    return PriceList(given, known).of_next_node(as_node_group(group))[:2]


def seen_of(empty, *nodes, origin="", startup_taints=()):
    return shared_node(as_node_group(holding(empty, nodes, origin)), list(nodes), startup_taints)


def test_an_empty_group_is_sized_by_what_the_kubelet_leaves():
    made = template_of(group(M5_LARGE), None, ZONE)
    assert (made.allocatable["cpu"], made.allocatable["pods"], made.cores) == (1930, 29, 2)
    assert 6.7 * GIB < made.allocatable["memory"] < 7 * GIB
    assert 16 * GIB < made.allocatable["ephemeral-storage"] < 17 * GIB
    assert made.attach_limits == {"ebs.csi.aws.com": 25}
    assert (made.labels[EBS_ZONE], made.labels[REGION]) == (ZONE, "us-east-1")
    assert made.labels["beta.kubernetes.io/instance-type"] == "m5.large"
    assert (made.labels["kubernetes.io/os"], made.labels["kubernetes.io/arch"]) == ("linux", "amd64")


def test_nothing_known_gives_no_template_but_size_tags_suffice():
    assert template_of(group(), None, ZONE) is None
    tags = {TEMPLATE + "resources/cpu": "2", TEMPLATE + "resources/memory": "4Gi"}
    assert template_of(group(tags=tags), None, ZONE).allocatable == {"cpu": 2000, "memory": 4 * GIB, "pods": 110}


def test_tags_and_eks_describe_an_empty_group():
    tags = {
        TEMPLATE + "label/team": "ml",
        TEMPLATE + "taint/dedicated": "batch:NoSchedule",
        TEMPLATE + "taint/node.cilium.io/agent-not-ready": "true:NoExecute",
        TEMPLATE + "resources/pods": "110",
        TEMPLATE + "resources/memory": "64Gi",
    }
    made = template_of(
        group(M5_LARGE, tags=tags, labels={"tier": "a"}, taints=(Taint("eks", "NoExecute"),)), None, ZONE
    )
    assert (made.labels["team"], made.labels["tier"]) == ("ml", "a")
    assert made.taints == (DEDICATED, Taint("eks", "NoExecute"))
    assert (made.allocatable["pods"], made.allocatable["memory"]) == (110, 8 * GIB)


def test_real_nodes_overrule_tags_that_promise_too_much():
    boastful = group(M5_LARGE, tags={TEMPLATE + "label/team": "ml", TEMPLATE + "resources/pods": "110"})
    made = template_of(boastful, seen_of(boastful, node(1)), ZONE)
    assert "team" not in made.labels
    assert made.allocatable == node(1).allocatable


@given(MACHINES, st.data())
def test_a_mixed_group_promises_no_more_than_any_of_its_types(machines, data):
    mixed = group(*machines)
    running = data.draw(st.lists(st.sampled_from(machines), max_size=3))
    made = template_of(mixed, seen_of(mixed, *(node(index, each) for index, each in enumerate(running))), ZONE)
    for machine in machines:
        assert all(amount <= node(0, machine).allocatable.get(name, 0) for name, amount in made.allocatable.items())
    assert (INSTANCE_TYPE in made.labels) == (len(machines) == 1)


def test_only_what_lasts_and_is_shared_is_remembered():
    passing = [Taint(key, "NoSchedule") for key in ("node.kubernetes.io/unschedulable", "nodefit.io/removing")]
    nodes = [
        node(1, labels={"team": "a", "pet": "yes"}, taints=(DEDICATED, *passing, Taint("hand", "NoSchedule"))),
        node(2, labels={"team": "a"}, resources={"pods": 17}, taints=(*passing, DEDICATED)),
        node(3, ready=False),
        node(5, cordoned=True),
        node(4, taints=(Taint("warming", "NoSchedule"),)),
    ]
    seen = seen_of(group(M5_LARGE), *nodes, startup_taints=["warming"])
    assert seen.labels == {"team": "a", INSTANCE_TYPE: "m5.large"}
    assert (seen.taints, seen.allocatable["pods"]) == ((DEDICATED,), 17)
    assert seen == seen_of(group(M5_LARGE), *reversed(nodes), startup_taints=["warming"])


def test_a_lone_node_lends_neither_its_name_nor_its_zone():
    spread = group(M5_LARGE, zones=(ZONE, "us-east-1b"))
    own = {"alpha.eksctl.io/instance-id": "i-1", "eniconfig": ZONE, "topology.k8s.aws/zone-id": "use1-az1"}
    made = template_of(spread, seen_of(spread, node(1, labels=own)), "us-east-1b")
    assert not {"i-1", ZONE, "use1-az1", "ip-10-0-0-1"} & set(made.labels.values())


def test_nodes_of_an_earlier_launch_template_lend_labels_but_not_their_size():
    changed = group(M5_XLARGE, origins=("lt-1:2",), tags={TEMPLATE + "label/new": "yes"})
    made = template_of(changed, seen_of(changed, node(1, labels={"team": "a"}), origin="lt-1:1"), ZONE)
    assert (made.labels["team"], made.labels["new"], made.labels[INSTANCE_TYPE]) == ("a", "yes", "m5.xlarge")
    assert made.allocatable["cpu"] == 3920


@pytest.mark.parametrize(
    ("resources", "starting"), [({GPU: 0}, True), ({GPU: 1}, False), ({GPU: 0, "nvidia.com/mig-1g.5gb": 7}, False)]
)
def test_a_gpu_node_starts_until_it_advertises_them(resources, starting):
    joined = node(1, G4DN, resources=resources)
    assert is_starting(joined, template_of(group(G4DN), None, ZONE), []) == starting
    assert (seen_of(group(G4DN), joined) is None) == starting


@pytest.mark.parametrize(
    "key",
    [
        "node.cilium.io/agent-not-ready",
        "ebs.csi.aws.com/agent-not-ready",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "startup-taint.cluster-autoscaler.kubernetes.io/images",
    ],
)
def test_well_known_startup_taints(key):
    assert is_starting(node(1, taints=(Taint(key, "NoSchedule"),)), None, [])
    assert not is_starting(node(1, taints=(DEDICATED,)), None, [])


def test_a_weighted_group_grows_by_its_largest_weight_and_is_priced_so():
    weighted = group(M5_LARGE, replace(M5_XLARGE, weight=3))
    assert as_node_group(weighted).weight == 3
    assert as_node_group(replace(group(), overrides=(LaunchOverride(weight=4),))).weight == 4
    assert price_of(weighted, {"m5.large": 1, "m5.xlarge": 2}, {}) == (3, "given")


def test_a_given_price_beats_awss_which_beats_the_estimate():
    workers, known = group(M5_LARGE), {"m5.large": 0.1}
    assert price_of(workers, {"workers": 3, "m5.large": 2}, known) == (3, "given")
    assert price_of(workers, {"m5.large": 0}, known) == (0, "given")
    assert price_of(workers, {"c5.large": 2}, known) == (0.1, "aws")
    spot = group(M5_LARGE, spot=True)
    assert price_of(spot, {}, known | {price_key("m5.large", True): 0.03}) == (0.03, "aws")
    assert price_of(spot, {}, known) == (pytest.approx(0.04), "estimate")


@pytest.mark.parametrize(("machine", "listed"), [(M5_LARGE, 0.096), (C5_XLARGE, 0.17), (R5_LARGE, 0.126)])
def test_the_estimate_is_near_list_prices_even_from_the_name_alone(machine, listed):
    assert price_of(group(machine), {}, {}) == (pytest.approx(listed, rel=0.05), "estimate")
    assert price_of(replace(group(), instances=(Instance("i-1", ZONE, machine.type),)), {}, {}) == price_of(
        group(machine), {}, {}
    )


def test_a_group_of_which_nothing_is_known_still_has_a_price():
    assert price_of(group(), {}, {})[0] > 0
    assert price_of(group(), {"workers": 2}, {}) == (2, "given")


def test_a_gpu_group_can_declare_that_it_advertises_none():
    plain = group(G4DN, tags={TEMPLATE + "resources/nvidia.com/gpu": "0"})
    assert GPU not in template_of(plain, seen_of(plain, node(1, G4DN, resources={GPU: 0})), ZONE).allocatable
    assert not is_starting(node(1, G4DN, resources={GPU: 0}), template_of(plain, None, ZONE), [])
