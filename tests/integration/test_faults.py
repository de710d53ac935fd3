"""Passes that overlap, die, lose their lock, or meet the wrong cluster, the wrong time or a silent server."""

import json
import signal
import sys
import threading
import time

import pytest

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import client as kube_client
from tests.integration.faulting import (
    EVICT,
    LEASE,
    SET_DESIRED,
    TERMINATE,
    assert_unharmed,
    attempt,
    called,
    edit_state,
    lock_holder,
    no_waiting,  # noqa: F401
    one_to_drain,
    outwait_doubt,
    outwait_lock,
)
from tests.integration.scaling import AT_ONCE, codes, make_pass, shrink
from tests.sandbox import faults
from tests.sandbox.kube import timestamp

KEPT, REMOVED = {"base": 1, "workers": 1}, {"base": 1, "workers": 0}
STATE = "/api/v1/namespaces/kube-system/configmaps/nodefit-state"


def command(box):
    timers = ["--scale-down-unneeded-time", "0s", "--scale-down-delay-after-add", "0s"]
    return ["nodefit", "scale", "--cluster-name", box.cluster_name, "--output", "json", *timers]


def hold_lock(box, renewed=None):
    spec = {
        "holderIdentity": "thief",
        "leaseDurationSeconds": 40,
        "renewTime": renewed or timestamp()[:-1] + ".000000Z",
    }
    if box.kube.find(LEASE):
        box.kube.patch(LEASE, {"spec": spec})
    else:
        box.kube.create(LEASE.rpartition("/")[0], {"metadata": {"name": "nodefit"}, "spec": spec})


def test_of_four_passes_at_once_one_writes(box):
    box.add_group("workers", "m5.large")
    box.add_deployment("web", replicas=3, cpu="1500m")
    box.settle()
    box.hold_nodes()
    box.audit_kube()
    # All four find the lock free, and the winner keeps it until the others have ended.
    together = threading.Barrier(4, timeout=12)
    box.fault(faults.after(lambda call: together.wait()), "get leases", times=4)
    box.fault(faults.before(lambda call: box.wait(lambda: sum(p.poll() == 0 for p in passes) == 3)), "list nodes")

    passes = [box.spawn(command(box)) for _ in range(4)]
    outputs = [each.communicate()[0] for each in passes]

    assert [each.returncode for each in passes] == [0] * 4
    assert sum("Another pass holds the lock" in output for output in outputs) == 3
    assert [call.params["DesiredCapacity"] for call in called(box, SET_DESIRED)] == [3]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_the_next_pass_finishes_the_drain_of_one_that_was_ended(box, ending):
    one_to_drain(box)
    box.fault(faults.after(lambda call: process.send_signal(ending)), EVICT)

    process = box.spawn(command(box))
    errors = process.communicate()[1]

    assert process.returncode != 0
    assert "Traceback" not in errors
    assert bool(lock_holder(box)) == (ending == signal.SIGKILL)
    assert box.kube.get(LEASE)["spec"]["leaseDurationSeconds"] < 60
    outwait_lock(box)
    box.settle()
    make_pass(box)
    assert_unharmed(box, REMOVED)


def test_the_module_too_frees_the_lock_on_sigterm(box, tmp_path):
    one_to_drain(box)
    arguments = tmp_path / "arguments.json"
    arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"cluster_name": box.cluster_name}}))
    holders = []
    box.fault(faults.before(lambda call: (holders.append(lock_holder(box)), process.terminate())), "list nodes")

    process = box.spawn(
        [sys.executable, "-m", "ansible_collections.nodefit.autoscaler.plugins.modules.scale", arguments]
    )
    process.communicate()

    assert (process.returncode != 0, bool(holders[0]), lock_holder(box)) == (True, True, "")


def test_a_pass_that_finds_the_lock_held_writes_nothing(box):
    one_to_drain(box)
    hold_lock(box)
    assert (shrink(box)["locked_by"], box.writes) == ("thief", [])


def test_a_lock_from_the_future_is_taken(box):
    one_to_drain(box, lambda: None)
    hold_lock(box, "2999-01-01T00:00:00.000000Z")
    assert shrink(box)["changed"]


@pytest.mark.parametrize(("call", "nth"), [("list nodes", 1), ("patch nodes", 1), (EVICT, 1), ("get nodes", 2)])
def test_a_pass_whose_lock_is_stolen_stops(box, call, nth):
    one_to_drain(box)
    box.fault(faults.after(lambda call: hold_lock(box)), call, nth=nth)

    assert "lost its lock" in attempt(box, **AT_ONCE)["msg"]
    assert (lock_holder(box), called(box, TERMINATE)) == ("thief", [])
    assert call in (EVICT, "get nodes") or not called(box, EVICT)

    outwait_lock(box)
    outwait_doubt()
    box.settle()
    shrink(box)
    assert_unharmed(box, REMOVED)


def test_a_termination_that_arrives_late_is_not_sent_again(box):
    one_to_drain(box, lambda: None)
    box.hold_instances("Terminating")
    delayed = []
    box.fault(lambda exchange: delayed.append(exchange.perform), TERMINATE)
    assert "only if it is still in service" in attempt(box, **AT_ONCE)["msg"]

    assert codes(shrink(box)) == ["leaving", "minimum_size"]
    delayed.pop()()
    assert codes(shrink(box)) == ["leaving", "minimum_size"]
    assert box.sizes() == REMOVED
    assert len(called(box, TERMINATE)) == 1


@pytest.mark.parametrize("resource", ["pods", "nodes"])
def test_a_list_that_expires_half_way_removes_nothing(box, monkeypatch, resource):
    one_to_drain(box)
    monkeypatch.setattr(kube_client, "PAGE_SIZE", 1)
    box.fault(faults.expire(), lambda call: call.name == f"list {resource}" and "continue" in call.params)

    assert "run again" in attempt(box, **AT_ONCE)["msg"]
    assert not called(box, EVICT) + called(box, TERMINATE) + called(box, "patch nodes")

    shrink(box)
    assert_unharmed(box, REMOVED)


@pytest.mark.parametrize("is_another_cluster", [True, False])
def test_where_no_instance_has_a_node_nothing_is_bought_or_terminated(box, is_another_cluster):
    if is_another_cluster:
        box.add_group("ours", "m5.large", desired=1)
        box.add_deployment("old", replicas=2, cpu="1500m")
        box.settle()
        assert make_pass(box)["changed"]
        box.add_group("workers", "m5.large", desired=2, cluster="another")
    else:
        box.edit_new_nodes(lambda node: node["spec"].pop("providerID"))
        box.add_group("workers", "m5.large", desired=2)
    box.add_deployment("web", replicas=5, cpu="1500m")
    box.settle()
    state = box.kube.find(STATE)
    box.calls.clear()

    result = shrink(box, groups=["workers"], max_node_provision_time="0s")

    assert box.pending()
    assert not (result["changed"] or box.writes)
    assert any("kubeconfig" in warning and "provider IDs" in warning for warning in result["warnings"])
    assert box.kube.find(STATE) == state


@pytest.mark.parametrize("hours", [-5, 5])
def test_the_local_clock_neither_ends_a_timer_nor_takes_a_lock(box, monkeypatch, hours):
    box.add_group("workers", "m5.large", desired=1)
    box.settle()
    make_pass(box)
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() + 3600 * hours)

    hold_lock(box)
    assert "locked_by" in make_pass(box)
    outwait_lock(box)
    assert codes(make_pass(box)) == ["timer"]
    edit_state(lambda state, now: {"unneeded_since": {k: v - 605 for k, v in state.unneeded_since.items()}})
    assert codes(make_pass(box)) == ["unneeded"]


def test_a_purchase_never_lowers_a_size_that_someone_has_just_raised(box):
    box.add_group("workers", "m5.large")
    box.add_deployment("web", cpu="1")
    box.settle()
    box.fault(faults.before(lambda call: box.resize("workers", 5)), "autoscaling:DescribeAutoScalingGroups", nth=2)
    make_pass(box)
    assert (box.sizes(), called(box, SET_DESIRED)) == ({"workers": 5}, [])


@pytest.mark.parametrize(("status", "bought"), [(500, "cheap"), (403, "dear")])
def test_only_a_lasting_refusal_sends_the_next_pass_to_a_dearer_group(box, status, bought):
    box.add_group("cheap", "m5.large")
    box.add_group("dear", "m5.4xlarge")
    box.add_deployment("web", cpu="1")
    box.settle()
    box.fault(faults.fail(status), SET_DESIRED, times=None)
    assert attempt(box)["failed"]
    box.clear_faults()
    make_pass(box)
    assert box.sizes() == {"cheap": 0, "dear": 0} | {bought: 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [({"data": {"format": "3"}}, "Upgrade"), ({"binaryData": {"state.json.gz": "AAAA"}}, "damaged")],
)
def test_a_state_that_cannot_be_read_stops_the_pass(box, content, message):
    one_to_drain(box, lambda: None)
    make_pass(box)
    box.kube.patch(STATE, content)
    assert message in attempt(box, **AT_ONCE)["msg"]
    assert_unharmed(box, KEPT)


@pytest.mark.parametrize("start", ["list nodes", "ec2:DescribeLaunchTemplateVersions", EVICT, TERMINATE])
def test_servers_that_fall_silent_end_the_pass_with_one_message_and_few_more_tries(box, start):
    """Each try may wait many seconds for its answer, so their number bounds the time."""
    one_to_drain(box, lambda: box.add_deployment("web", replicas=25, cpu="10m"))
    box.fault(faults.before(lambda call: box.fault(faults.drop(), times=None), then=faults.drop()), start)

    message = attempt(box, **AT_ONCE)["msg"]

    assert message.count("Cannot reach") == 1
    unanswered = [call for call in box.calls if call.status is None]
    assert len({call.path for call in unanswered if call.name == EVICT}) <= 10
    assert len({call.name for call in unanswered if call.api == "aws"}) <= 2
