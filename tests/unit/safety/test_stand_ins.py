"""The simulation's AWS does what AWS's documents say, and its rules and promises catch a careless caller."""

from types import SimpleNamespace

import pytest

from tests.simulation.botocore import Session
from tests.simulation.loop import Process
from tests.simulation.promises import BILL_RECOVERS, Recovery, Waste
from tests.simulation.troubles import ZONES
from tests.simulation.world import World

from .scenes import told


@pytest.fixture
def world():
    with World() as world:
        world.rules.note_holder("caller")
        yield world


def call(world, method, **parameters):
    """Returns the answer, or the error."""
    config, answers = SimpleNamespace(retries={"total_max_attempts": 1}, read_timeout=5), []

    def send():
        client = Session(world).create_client("autoscaling", config)
        try:
            answers.append(getattr(client, method)(AutoScalingGroupName="workers", **parameters))
        except Exception as error:
            answers.append(error)

    Process(world.loop, "caller").spawn(send)
    while not answers:
        world.wait(0.1)
    return answers[0]


def protect(world, instances, value=True):
    ids = [each.id for each in instances]
    return call(world, "set_instance_protection", InstanceIds=ids, ProtectedFromScaleIn=value)


def resize(world, size):
    call(world, "set_desired_capacity", DesiredCapacity=size)
    world.wait(70)


def launch(world, zone=ZONES[0], count=1, token="token"):
    return call(world, "launch_instances", AvailabilityZones=[zone], RequestedCapacity=count, ClientToken=token)


def workers(world, nodes=2, **settings):
    world.aws.add_group("workers", nodes, **settings)
    return world.aws.groups["workers"]


def broken(world):
    return {each.rule for each in world.rules.breaches}


def test_an_unfilled_order_may_be_withdrawn(world):
    group, world.aws.quota = workers(world), 2
    resize(world, 5)
    protect(world, group.live)
    resize(world, 2)
    protect(world, group.live, False)
    world.wait(700)
    world.rules.check_protections(600)
    assert (group.desired, len(group.live), broken(world)) == (2, 2, set())


def test_a_cut_that_leaves_aws_a_node_to_choose_is_a_breach(world):
    group = workers(world)
    protect(world, group.live[:1])
    resize(world, 1)
    assert "lowered" in broken(world) and [each.is_protected for each in group.live] == [True]


def test_protected_instances_outlast_a_cut_until_the_protection_is_lifted(world):
    group = workers(world)
    protect(world, group.live)
    resize(world, 1)
    assert (group.desired, len(group.live), broken(world)) == (1, 2, set())
    protect(world, group.live, False)
    world.wait(10)
    assert (len(group.live), broken(world)) == (1, {"chosen"})


def test_protections_are_put_back_as_they_were(world):
    theirs, ours = workers(world).live
    world.aws.protect(theirs)
    protect(world, [theirs, ours])
    protect(world, [theirs], False)
    world.wait(700)
    world.rules.check_protections(600)
    assert broken(world) == {"foreign protection", "left protected"}


def test_one_instance_that_cannot_be_protected_fails_the_call(world):
    group = workers(world, 51)
    [stranger] = world.aws.add_group("others", 1)
    assert "limited to 50" in str(protect(world, group.live))
    assert "not part of" in str(protect(world, [group.live[0], stranger.instance]))
    launch(world)
    assert "not in InService" in str(protect(world, group.live[-2:]))
    assert not any(each.is_protected for each in group.live)


def test_unfilled_orders_count_towards_the_total(world):
    workers(world)
    world.options["max_nodes_total"], world.aws.quota = 5, 2
    resize(world, 5)
    assert not broken(world)
    resize(world, 6)
    assert broken(world) == {"total"}


def test_a_slow_launch_answers_once_it_is_done(world):
    group, world.aws_api.fleet_time = workers(world), lambda: 20
    assert "timeout" in str(launch(world))
    assert "IdempotentCallInProgress" in str(launch(world))
    assert "IdempotentParameterMismatch" in str(launch(world, count=2))
    world.wait(20)
    assert launch(world)["Instances"][0]["InstanceIds"] == [group.live[-1].id] and group.desired == 3


def test_a_launch_lists_its_errors(world):
    group, world.aws.quota = workers(world), 3
    answers = [launch(world, count=2)]
    world.aws.quota, world.aws.sold_out = 9, {(group.type, ZONES[0])}
    answers.append(launch(world, token="second"))
    world.aws_api.is_fleet_denied = True
    answers.append(launch(world, token="third"))
    codes = [each["ErrorCode"] for answer in answers for each in answer["Errors"]]
    assert codes == ["VcpuLimitExceeded", "InsufficientInstanceCapacity", "UnauthorizedOperation"]
    assert group.desired == 3


@pytest.mark.parametrize(
    ("strategy", "zones"),
    [("balanced-best-effort", "bbbccc"), ("balanced-only", "bc"), ("reservations-then-balanced", "bccccc")],
)
def test_the_strategy_chooses_the_zones(world, strategy, zones):
    group = workers(world, 0, zones=ZONES, strategy=strategy, reservations={ZONES[2]: 4})
    world.aws.sold_out.add(ZONES[0])
    resize(world, 6)
    assert "".join(sorted(each.zone[-1] for each in group.live)) == zones


def test_azrebalance_may_act_between_two_launches(world):
    group, world.aws.rebalances_at_once = workers(world, zones=ZONES[:2], rebalances=True), True
    launch(world, ZONES[0], 2)
    launch(world, ZONES[1], 2, "second")
    assert (group.desired, len(group.live)) == (6, 7)
    world.wait(30)
    assert len(group.live) == 6 and told(world, "AZRebalance")


def test_an_instance_keeps_the_version_that_it_was_launched_from(world):
    world.aws.release(workers(world, 1))
    resize(world, 2)
    [group] = world.aws_api.describe_auto_scaling_groups()["AutoScalingGroups"]
    assert [each["LaunchTemplate"]["Version"] for each in group["Instances"]] == ["1", "2"]


@pytest.mark.parametrize(("most", "breaches"), [(3, {"slow recovery"}), (2, set())])
def test_a_pod_that_could_run_must_get_a_node(world, most, breaches):
    world.cluster.deploy("web", [each.node for each in workers(world, max=most).live], cpu=1500, replicas=3)
    Recovery(world, 0, 60)
    world.wait(BILL_RECOVERS)
    assert broken(world) == breaches


@pytest.mark.parametrize(
    ("busy", "settings", "breaches"),
    [(1, {}, {"high bill", "idle nodes"}), (4, {}, {"high bill"}), (4, {"kind": "Pod"}, set())],
    ids=["empty", "thinly used", "held"],
)
def test_a_bill_must_come_back_where_it_can(busy, settings, breaches):
    with World() as world:
        world.cluster.deploy("web", world.aws.add_group("workers", 4)[:busy], cpu=100, **settings)
        recovery = Recovery(world, 0, 60)
        world.wait(BILL_RECOVERS)
    recovery.check_bill()
    assert broken(world) == breaches


@pytest.mark.parametrize(("again", "breaches"), [(1, set()), (2, {"waste"})])
def test_a_known_failure_may_cost_one_node(world, again, breaches):
    group, world.cluster.defects["workers"] = workers(world), "never joins"
    result = {"summary": {"nodes_wasted": 0}, "paused": "", "retries": [{"group": "workers", "wasted": []}]}
    Waste(world)
    for more in (3, again):
        resize(world, group.desired + more)
        world.wait(1200)
        Process(world.loop, "caller").spawn(world.on_result, result)
        world.wait(1)
    assert broken(world) == breaches
