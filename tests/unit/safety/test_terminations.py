"""No timing ends an instance that something needs."""

import pytest

from tests.simulation.objects import REMOVING
from tests.simulation.troubles import ZONES

from .scenes import (
    ALL_AT_ONCE,
    FAILS_AFTERWARDS,
    READ_GROUPS,
    SAVE,
    TAINT,
    TERMINATE,
    after_taint,
    decision,
    empty_node,
    fate,
    is_open,
    recorded,
)


def at_the_last_moment(world, action):
    """While the termination is being stored, after the group has been read again."""
    reads, done = recorded(world, READ_GROUPS), []

    def hook(call):
        if call.name in (SAVE, "POST configmaps") and len(reads) == 2 and not done:
            done.append(action(call))

    world.network.hooks.append(hook)


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (lambda cluster, node: cluster.keep(node), "annotated"),
        (lambda cluster, node: cluster.taint(node, REMOVING, ""), "changed"),
        (lambda cluster, node: cluster.deploy("late", [node]), "changed"),
        (lambda cluster, node: cluster.deploy("late", [node], protection="hostPath"), "local_storage"),
        (lambda cluster, node: cluster.shift(node.zone), "zonal_shift"),
    ],
)
def test_the_last_look_comes_after_the_record(world, event, code):
    node = empty_node(world)
    at_the_last_moment(world, lambda call: event(world.cluster, node))
    assert decision(world.make_pass(), node) == ("reopen", code) and is_open(node)
    assert world.make_pass(scale_down_enabled=False)["groups"][1]["before"] == 1


@pytest.mark.parametrize("is_back", [False, True])
def test_a_node_that_was_deleted_or_is_another_instances_now_is_left_alone(world, is_back):
    node, sent = empty_node(world), recorded(world, TERMINATE)

    def delete(call):
        if is_back:
            node.instance = world.aws.groups["base"].instances[0]
        else:
            del world.cluster.nodes[node.name]

    at_the_last_moment(world, delete)
    assert decision(world.make_pass(), node) == ("reopen", "changed") and not sent


def test_a_pod_that_came_and_is_ending_gets_its_grace_period(world):
    node = empty_node(world)
    at_the_last_moment(
        world,
        lambda call: (
            world.cluster.scale(world.cluster.deploy("late", [node], seconds_to_stop=10), 0) or fate(back=0.5)(call)
        ),
    )
    assert decision(world.make_pass(), node) == ("remove", "unneeded") and world.loop.now > 10


@pytest.mark.parametrize("event", ["pause", "delete_lease"])
def test_the_pause_and_the_lock_are_checked_last(world, event):
    node = empty_node(world)
    at_the_last_moment(world, lambda call: (fate(back=3)(call), getattr(world.api_server, event)()))
    world.make_pass()
    assert node.instance.state == "InService" and is_open(node) == (event == "pause")


def test_a_termination_whose_credentials_took_long_is_checked_again(world):
    node = empty_node(world)
    world.aws_api.signing_time = lambda operation: 10 * TERMINATE.endswith(operation)
    world.loop.after(5, world.cluster.deploy, "late", [node])
    assert decision(world.make_pass(), node) == ("reopen", "changed")


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (lambda aws, instance: aws.resize(instance.group, least=1), "minimum_size"),
        (
            lambda aws, instance: (setattr(instance, "is_protected", True), aws.changed(instance.group)),
            "scale_in_protection",
        ),
        (lambda aws, instance: aws.terminate(instance, "a health check"), "leaving"),
    ],
)
def test_the_group_is_read_again(world, event, code):
    node, sent = empty_node(world), recorded(world, TERMINATE)
    after_taint(world, lambda: event(world.aws, node.instance))
    assert decision(world.make_pass(), node)[1] == code and not sent


def test_a_reading_of_the_group_is_not_trusted_for_long(world):
    node = empty_node(world)
    reads = recorded(world, READ_GROUPS)

    def stop(call):
        if call.name == READ_GROUPS and len(reads) == 2:
            call.run.stop(22)
        elif call.name in (SAVE, "POST configmaps") and len(reads) == 2 and not node.instance.is_protected:
            call.run.stop(10)
            node.instance.is_protected = True
            world.aws.changed(node.instance.group)

    world.network.hooks.append(stop)
    assert decision(world.make_pass(), node) == ("reopen", "scale_in_protection")


@pytest.mark.parametrize("mishap", [{"back": None}, {"there": 24}, {"there": None}, FAILS_AFTERWARDS, {"status": 429}])
def test_a_termination_takes_effect_once_however_late_it_shows(world, mishap):
    nodes = world.aws.add_group("workers", 4)
    world.cluster.deploy("web", nodes[:3], cpu=1500)
    world.aws_api.lag, sent = lambda: 60, recorded(world, TERMINATE)
    world.network.before(TERMINATE, fate(**mishap))
    world.options |= ALL_AT_ONCE
    world.schedule(watch="55s")
    world.wait(300)
    assert world.aws.groups["workers"].desired == 3 and all(map(is_open, nodes[:3]))
    assert len(sent) == (1 if mishap.keys() & {"back", "takes_effect_anyway"} or mishap.get("there") else 2)
    assert mishap.get("status") != 429 or sent[1].sent < 10


def test_a_node_whose_termination_may_have_arrived_is_not_reopened(world):
    node = empty_node(world)
    world.aws_api.lag = lambda: 60
    world.network.before(TERMINATE, fate(there=20))
    assert world.make_pass()["failed"]
    assert decision(world.make_pass(paused=True), node) == ("keep", "leaving") and REMOVING in node.taints


def test_no_other_instance_goes_while_a_termination_is_in_doubt(world):
    """The first may never arrive. The second would then leave the zones uneven."""
    world.aws.add_group("workers", 4, zones=ZONES[:2], min=1, rebalances=True)
    sent = recorded(world, TERMINATE)
    world.network.before(TERMINATE, fate(there=None))
    world.make_pass(**ALL_AT_ONCE)
    assert world.make_pass(**ALL_AT_ONCE)["summary"]["nodes_draining"] == 2 and len(sent) == 1


def test_a_pause_leaves_the_nodes_closed_whose_terminations_are_under_way(world):
    nodes = world.aws.add_group("workers", 6, min=1)
    sent = recorded(world, TERMINATE)

    def lose_the_second(call):
        if call.name == TERMINATE and len(sent) == 2:
            call.back = None
            world.api_server.pause()
            call.run.stop(3)

    world.network.hooks.append(lose_the_second)
    assert world.make_pass(**ALL_AT_ONCE)["paused"] and sum(map(is_open, nodes)) == 4


@pytest.mark.parametrize("sign", ["nomination", "claim"])
@pytest.mark.parametrize("is_after_the_plan", [False, True])
def test_a_node_that_the_scheduler_has_chosen_stays(world, sign, is_after_the_plan):
    node, scheduler = empty_node(world, type="m5.xlarge"), world.cluster.scheduler
    scheduler.provisioning_time = scheduler.binding_time = (100, 100)
    scheduler.nominates_while_binding = sign == "nomination"
    if is_after_the_plan:
        world.network.before(
            TAINT, lambda call: (world.cluster.deploy("db", has_claims=sign == "claim"), fate(there=2)(call))
        )
    else:
        world.cluster.deploy("db", has_claims=sign == "claim", priority=-100)
        world.wait(2)
    assert decision(world.make_pass(), node) == ("reopen" if is_after_the_plan else "keep", "binding")
    assert world.cluster.workloads["db"].pods[0].node is node


def test_a_volume_that_is_bound_no_longer_keeps_the_node_that_it_was_made_for(world):
    node = empty_node(world, type="m5.xlarge")
    db = world.cluster.deploy("db", kind="StatefulSet", has_claims=True)
    world.wait(20)
    assert db.pods[0].node is node
    db.is_refused = True
    assert decision(world.make_pass(), node) == ("remove", "unneeded")


def test_our_own_nomination_stays_while_the_scheduler_binds_the_pod(world):
    world.aws.add_group("workers", 1, type="m5.large")
    world.cluster.deploy("full", list(world.cluster.nodes.values()), cpu=1900)
    world.cluster.scheduler.binding_time, world.cluster.scheduler.nominates_while_binding = (400, 400), True
    web = world.cluster.deploy("web", cpu=1500)
    world.schedule(600, watch="595s")
    world.wait(300)
    assert web.pods[0].nominated == web.pods[0].node.name


def unjoined(world):
    """An instance that is past its time."""
    world.aws.add_group("base", 1, min=1)
    world.aws.add_group("workers")
    world.cluster.boot_time = (1000, 1000)
    world.aws.resize(world.aws.groups["workers"], 1)
    world.wait(10)
    [instance] = world.aws.groups["workers"].instances
    world.wait(instance.launched + 998 - world.loop.now)
    return instance


def test_an_instance_that_never_joined_is_terminated(world):
    instance = unjoined(world)
    assert world.make_pass()["summary"]["failed_launches_ended"] == 1 and instance.is_ended_by_us


def test_an_instance_that_joins_at_the_last_moment_is_spared(world):
    instance = unjoined(world)
    at_the_last_moment(world, fate(back=3))
    assert not world.make_pass()["failed_launches"] and instance.node and instance.state == "InService"


def test_an_instance_whose_termination_was_refused_still_counts(world):
    instance = unjoined(world)
    world.network.before(TERMINATE, fate(status=403))
    assert "was not terminated" in world.make_pass()["msg"]
    assert world.make_pass()["summary"]["failed_launches_ended"] == 1 and instance.is_ended_by_us


def test_an_instance_that_never_joined_keeps_its_fresh_protection(world):
    instance = unjoined(world)
    protect = lambda: (setattr(instance, "is_protected", True), world.aws.changed(instance.group))  # noqa: E731
    world.network.before("ec2:DescribeInstances", lambda call: protect())
    assert not world.make_pass()["changed"] and instance.state == "InService"
