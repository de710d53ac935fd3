"""A move is planned with the replacement's requests. Until it moves, a pod holds only what it has."""

from random import Random

import pytest
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import KubeError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.cluster import KubeCluster
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.nodes import Node
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.pods import Pod
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.snapshot_file import dump, parse
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.reasons import ReasonCode
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.scheduler.model import CPU, SchedulerModel
from tests.unit.scaling.api import Api, container, pod
from tests.unit.scaling.world import AT_ONCE, World, pod_class

CREATED = {"manager": "kube-controller-manager"}
RESIZED = {"generation": 2, "managedFields": [CREATED, {"manager": "kubectl", "subresource": "resize"}]}
UNTOUCHED = {"generation": 1, "managedFields": [CREATED]}
PLURALS = {
    "ReplicaSet": "replicasets",
    "StatefulSet": "statefulsets",
    "ReplicationController": "replicationcontrollers",
    "Job": "jobs",
}


class Refusing(Api):
    status = 403

    def items(self, path, kind, **query):
        raise KubeError("refused", self.status)


def replica(cpu="300m", kind="ReplicaSet", marks=RESIZED, owner="web", **fields):
    made = pod(**{"nodeName": "one", "containers": [container(cpu=cpu)]} | fields)
    owners = [{"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": True}] if kind else []
    made["metadata"] |= marks | {"ownerReferences": owners}
    return made


def controller(name="web", status=None, **spec):
    template = {"spec": {"containers": [container(cpu="1500m")]} | spec}
    metadata = {"name": name, "namespace": "default", "generation": 2}
    return {"metadata": metadata, "spec": {"template": template}, "status": status or {}}


def read(*pods, api=Api, **lists):
    return KubeCluster(api(pods=pods, **lists), "kube-system").read_pods()


def sizes(*pods, **lists):
    """The CPU that each pod holds, and that its replacement asks for."""
    return [(each.held.get("cpu", 0), each.pod_class.requests["cpu"]) for each in read(*pods, **lists)]


@pytest.mark.parametrize("kind", PLURALS)
def test_a_shrunk_pod_is_replaced_at_its_templates_size(kind):
    assert sizes(replica(kind=kind), **{PLURALS[kind]: [controller("other"), controller()]}) == [(300, 1500)]


def test_many_controllers_are_read_as_a_list():
    names = [f"web-{number}" for number in range(12)]
    pods = [replica(owner=name) for name in names]
    assert sizes(*pods, replicasets=list(map(controller, names))) == [(300, 1500)] * 12


@pytest.mark.parametrize(
    ("marks", "is_resized"),
    [
        (RESIZED, True),
        ({"generation": 2}, True),
        ({"generation": 1}, False),
        ({"generation": 2, "deletionTimestamp": "2027-01-01T00:00:00Z"}, False),
        ({"generation": 2, "managedFields": [CREATED, {"subresource": "ephemeralcontainers"}]}, False),
    ],
)
def test_only_a_pod_that_may_have_been_resized_needs_its_template(marks, is_resized):
    assert bool(read(replica(marks=marks), api=Refusing)[0].pod_class.unmodelled) == is_resized


def test_a_resized_pod_is_told_from_a_replica_of_the_same_size():
    pods = replica(marks=UNTOUCHED | {"generation": 2}), replica()
    assert sizes(*pods, replicasets=[controller()]) == [(300, 300), (300, 1500)]


def test_replicas_share_a_class_however_they_were_shrunk():
    pods = read(replica("300m"), replica("400m"), replica("1500m", marks=UNTOUCHED), replicasets=[controller()])
    assert len({each.pod_class for each in pods}) == 1
    assert [each.holds_less for each in pods] == [{"cpu": 1200}, {"cpu": 1100}, None]


@pytest.mark.parametrize("seed", range(40))
def test_each_container_counts_with_the_larger_of_its_sizes(seed):
    chance = Random(seed)
    own, wanted = ({name: chance.randrange(1, 900) for name in chance.sample("abcde", 3)} for __ in range(2))

    def spec(cpus):
        return {
            "containers": [container(name, cpu=f"{cpu}m") for name, cpu in cpus.items() if name > "b"],
            "initContainers": [container(name, "Always", cpu=f"{cpu}m") for name, cpu in cpus.items() if name <= "b"],
        }

    larger = sum(max(own.get(name, 0), wanted.get(name, 0)) for name in "abcde")
    assert sizes(replica(**spec(own)), replicasets=[controller(**spec(wanted))]) == [(sum(own.values()), larger)]


def test_the_template_gets_the_defaults_of_admission():
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]}
    assert sizes(
        replica(overhead={"cpu": "50m"}),
        replicasets=[controller(containers=[container()], runtimeClassName="heavy")],
        limitranges=[{"metadata": {"namespace": "default"}, "spec": defaults}],
        runtimeclasses=[{"metadata": {"name": "heavy"}, "overhead": {"podFixed": {"cpu": "50m"}}}],
    ) == [(350, 1050)]


def test_pod_level_requests_come_back_too():
    template = controller(resources={"requests": {"cpu": "2"}})
    assert sizes(replica(resources={"requests": {"cpu": "500m"}}), replicasets=[template]) == [(500, 2000)]


def test_an_overhead_that_a_webhook_brought_still_counts():
    assert sizes(replica(overhead={"cpu": "50m"}), replicasets=[controller()]) == [(350, 1550)]


def test_a_new_sidecar_runs_beside_the_init_containers_after_it():
    init = container("init", cpu="2")
    template = controller(initContainers=[container("proxy", "Always", cpu="100m"), init])
    assert sizes(replica(initContainers=[init]), replicasets=[template]) == [(2000, 2100)]


def test_a_size_that_was_never_granted_does_not_count():
    status = {
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "300m"}}}],
        "conditions": [{"type": "PodResizePending", "reason": "Infeasible"}],
    }
    assert sizes(replica("64", status=status), replicasets=[controller()]) == [(300, 1500)]


@pytest.mark.parametrize(("revision", "observed", "cpu"), [("old", 2, 1500), ("new", 1, 1500), ("new", 2, 300)])
def test_a_stateful_sets_template_counts_unless_the_pod_was_made_from_it(revision, observed, cpu):
    member = replica(kind="StatefulSet", marks=UNTOUCHED, labels={"controller-revision-hash": revision})
    status = {"observedGeneration": observed, "updateRevision": "new"}
    assert sizes(member, statefulsets=[controller(status=status)]) == [(300, cpu)]


@pytest.mark.parametrize(
    "fields", [{"nodeName": ""}, {"kind": ""}, {"kind": "DaemonSet"}, {"kind": "StatefulSet", "marks": UNTOUCHED}]
)
def test_an_earlier_role_still_serves_for_other_pods(fields):
    [each] = read(replica(**fields), api=Refusing)
    assert (each.pod_class.requests, each.pod_class.unmodelled) == ({"cpu": 300}, "")


def test_any_other_failure_is_not_taken_for_an_earlier_role():
    with pytest.raises(KubeError):
        read(replica(kind="StatefulSet", marks=UNTOUCHED), api=type("Failing", (Refusing,), {"status": 500}))


@pytest.mark.parametrize(
    ("kind", "api", "words"),
    [
        ("ReplicaSet", Refusing, "without get and list on replicasets"),
        ("ReplicaSet", Api, "no known template"),
        ("CloneSet", Api, "no known template"),
    ],
)
def test_a_resized_pod_with_no_template_keeps_its_node(kind, api, words):
    world = World()
    node, __ = world.group("workers", nodes=2)
    world.snapshot.pods += read(replica(kind=kind, nodeName=node), api=api)
    decision = world.plan(**AT_ONCE).nodes[node].decision
    assert decision.code is ReasonCode.UNMODELLED and words in decision.reason


def shrunk_world():
    world = World()
    nodes = world.group("workers", nodes=2)
    world.snapshot.pods = [replace(each, holds_less={"cpu": 1000}) for each in world.pods("web", 1, "1500m", on=nodes)]
    return world


def test_shrunk_pods_stay_if_their_replacements_would_wait():
    assert set(shrunk_world().codes(**AT_ONCE).values()) == {ReasonCode.NEEDED}


def test_their_nodes_still_take_other_pods():
    world = shrunk_world()
    world.pods("new", 2, "1400m")
    assert not world.bought()


def test_the_threshold_goes_by_what_they_hold():
    assert ReasonCode.UTILIZATION not in shrunk_world().codes(scale_down_utilization_threshold=0.5).values()


def test_a_snapshot_keeps_what_they_hold():
    pods = parse(dump(shrunk_world().observed()).decode(), "the snapshot").pods
    assert [each.held["cpu"] for each in pods] == [500, 500]


@pytest.mark.parametrize("seed", range(20))
def test_the_model_credits_a_pod_on_its_own_node_only(seed):
    chance, web = Random(seed), pod_class("web", "1500m")
    model = SchedulerModel([Node(name, {}, {"cpu": 9000}) for name in "abc"], [web], {}, {})
    homes = [chance.randrange(3) for __ in range(6)]
    pods = [Pod("web", web, node="abc"[home], holds_less={"cpu": chance.randrange(1500)}) for home in homes]
    model.load(pods, homes)
    before, home_of = model.free.tolist(), dict(zip(pods, homes, strict=True))
    with model.trial():
        model.copy(0)
        for each in chance.sample(pods, 4):
            model.remove(each, home_of[each])
            model.place(each, chance.randrange(4))
        for index, present in enumerate(model.pods):
            taken = sum(each.held["cpu"] if home_of[each] == index else 1500 for each in present)
            assert model.free[CPU, index] == 9000 - taken
    assert model.free.tolist() == before
