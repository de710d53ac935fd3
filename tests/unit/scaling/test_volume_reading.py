"""What claims ask of a node."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.attach_limits import read_attach_limits
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.volumes import read_volumes
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import NODE_NAME, matches
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.well_known import BETA_ZONE, HOSTNAME, ZONE
from tests.unit.scaling.api import Api, pod, read_pods

EBS = "ebs.csi.aws.com"
BOUND = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
CLASSES = [
    {"metadata": {"name": name}, "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
    for name, provisioner in {"local": "kubernetes.io/no-provisioner", "gp3": EBS}.items()
]


def disk(node, phase="Available", **spec):
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]}
    usual = {"storageClassName": "local", "capacity": {"storage": "1Gi"}, "csi": {"driver": EBS}}
    spec = usual | {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}} | spec
    return {"metadata": {"name": f"on-{node}"}, "spec": spec, "status": {"phase": phase}}


def read(disks=(), metadata=None, phase="Pending", ephemeral=False, minor=34, **spec):
    source = {"ephemeral": {}} if ephemeral else {"persistentVolumeClaim": {"claimName": "web-data"}}
    claim = {
        "metadata": {"name": "web-data", "namespace": "default", "uid": "claim"} | (metadata or {}),
        "spec": {"storageClassName": "local", "resources": {"requests": {"storage": "1Gi"}}} | spec,
        "status": {"phase": phase},
    }
    api = Api(minor, persistentvolumeclaims=[claim], persistentvolumes=disks, storageclasses=CLASSES)
    return read_volumes(api, read_pods(pod(volumes=[{"name": "data"} | source])))["default/web-data"]


def places(volume):
    def allows(node):
        labels = {HOSTNAME: node, NODE_NAME: node, ZONE: node}
        return all(any(matches(term, labels) for term in terms) for terms in volume.node_terms)

    return "" if volume.problem else "".join(filter(allows, "abc"))


@pytest.mark.parametrize(
    "unfit",
    [
        {"phase": "Failed"},
        {"capacity": {"storage": "1G"}},
        {"volumeMode": "Block"},
        {"volumeAttributesClassName": "gold"},
        {"claimRef": {"namespace": "default", "name": "other"}},
        {"claimRef": {"namespace": "default", "name": "web-data", "uid": "an-earlier-claim"}},
    ],
)
def test_an_unbound_claim_can_go_where_a_free_volume_suits_it(unfit):
    assert places(read([disk("a"), disk("b", **unfit)])) == "a"


def test_a_volume_reserved_for_a_claim_rules_out_the_free_ones():
    assert places(read([disk("a"), disk("b", claimRef={"namespace": "default", "name": "web-data"})])) == "b"


def test_the_old_annotation_names_the_class():
    assert places(read(metadata={"annotations": {"volume.beta.kubernetes.io/storage-class": "gp3"}})) == "abc"


def test_a_claim_with_a_selected_node_is_provisioned_there_or_nowhere():
    selected = {"annotations": {"volume.kubernetes.io/selected-node": "b"}}
    assert places(read(metadata=selected, storageClassName="gp3")) == "b"
    assert places(read([disk("b")], selected)) == ""


def test_a_claim_that_is_being_deleted_takes_no_new_pod_but_stays_attached():
    volume = read([disk("a")], BOUND | {"deletionTimestamp": "2026-01-01T00:00:00Z"}, volumeName="on-a")
    assert (volume.problem, volume.driver) == ("is being deleted", EBS)


@pytest.mark.parametrize(("phase", "nodes"), [("Bound", "a"), ("Lost", "")])
def test_a_bound_claim_follows_its_volume_unless_it_is_lost(phase, nodes):
    assert places(read([disk("a")], BOUND, phase, volumeName="on-a")) == nodes


@pytest.mark.parametrize(("owner", "nodes"), [("uid-web", "abc"), ("an-earlier-pod", "")])
def test_an_ephemeral_claim_serves_only_its_owner(owner, nodes):
    owned = {"ownerReferences": [{"uid": owner, "controller": True}]}
    assert places(read(metadata=owned, ephemeral=True, storageClassName="gp3")) == nodes


@pytest.mark.parametrize(("minor", "nodes"), [(28, ""), (29, "ac")])
def test_a_volumes_old_zone_label_matches_a_nodes_new_one_on_recent_versions(minor, nodes):
    zonal = {"metadata": {"name": "zonal", "labels": {BETA_ZONE: "a__c"}}, "spec": {}}
    assert places(read([zonal], BOUND, minor=minor, volumeName="zonal")) == nodes


def test_a_node_may_have_no_driver_and_a_driver_no_limit():
    drivers = {"a": None, "b": [{"name": "efs"}, {"name": EBS, "allocatable": {"count": 25}}]}
    api = Api(csinodes=[{"metadata": {"name": name}, "spec": {"drivers": each}} for name, each in drivers.items()])
    assert read_attach_limits(api) == {"a": {}, "b": {EBS: 25}}


SIZES, MODES = st.integers(1, 3), st.lists(st.sampled_from(["ReadWriteOnce", "ReadWriteMany"]), unique=True)
TIERS = st.sampled_from(["fast", "slow"])


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc"), SIZES, MODES, TIERS), max_size=6),
    st.tuples(SIZES, MODES, st.sampled_from(["In", "NotIn"]), st.lists(TIERS, min_size=1)),
)
def test_a_claim_can_go_to_exactly_the_nodes_of_the_free_volumes_that_suit_it(offered, wanted):
    size, modes, operator, tiers = wanted
    disks, expected = [], set()
    for number, (node, zone, capacity, has_modes, tier) in enumerate(offered):
        each = disk(node, capacity={"storage": f"{capacity}Gi"}, accessModes=has_modes)
        each["metadata"] = {"name": f"disk-{number}", "labels": {"tier": tier}}
        [term] = each["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
        term["matchExpressions"].append({"key": ZONE, "operator": "In", "values": [zone]})
        disks.append(each)
        if node == zone and capacity >= size and set(has_modes) >= set(modes) and (tier in tiers) == (operator == "In"):
            expected.add(node)
    selector = {"matchExpressions": [{"key": "tier", "operator": operator, "values": tiers}]}
    volume = read(disks, resources={"requests": {"storage": f"{size}Gi"}}, accessModes=modes, selector=selector)
    assert set(places(volume)) == expected


def test_many_local_volumes_make_one_short_rule():
    [[[requirement]]] = read([disk(f"node-{number}") for number in range(500)]).node_terms
    assert len(requirement.values) == 500
    assert str(requirement).endswith("and 490 more")
