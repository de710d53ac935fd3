"""One result for all of a run's passes."""

from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.result import idle_result
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.watch.result import result_of_run

COUNTS = "nodes_bought nodes_removed nodes_draining nodes_reopened failed_launches_ended pods_evicted pods_unplaceable"
COUNTS += " orders_withdrawn"
UNREACHABLE = {"changed": False, "failed": True, "msg": "AWS is silent."}


def a_pass(before, after, nodes=(), changes=(), **counts):
    return idle_result("Nothing to do.") | {
        "changed": bool(changes),
        "changes": list(changes),
        "summary": dict.fromkeys(COUNTS.split(), 0) | counts,
        "cost": {"before": before / 10, "after": after / 10},
        "groups": [{"name": "workers", "before": before, "after": after}],
        "diff": {"before": {"workers": before}, "after": {"workers": after}},
        "nodes": [{"name": name, "action": action, "evictions": evictions} for name, action, evictions in nodes],
    }


def test_a_drain_over_three_passes_reads_as_one_removal():
    result = result_of_run(
        [
            a_pass(2, 2, [("old", "drain", ["a"])], ["drain old"], nodes_draining=1, pods_evicted=1),
            a_pass(2, 2, [("old", "drain", ["b"])], ["drain old"], nodes_draining=1, pods_evicted=1),
            a_pass(2, 1, [("old", "remove", [])], ["remove old"], nodes_removed=1),
            a_pass(1, 1),
            idle_result("Locked.", locked_by="another"),
        ]
    )

    assert (result["changed"], result["msg"], result["passes"]) == (True, "1 node removed.", 4)
    assert (result["changes"], result["summary"]["pods_evicted"]) == (["drain old", "remove old"], 2)
    assert result["nodes"] == [{"name": "old", "action": "remove", "evictions": ["a", "b"]}]
    assert result["cost"] == {"before": 0.2, "after": 0.1, "change": -0.1}
    assert result["groups"] == [{"name": "workers", "before": 2, "after": 1}]


def test_a_failed_read_fails_the_run_only_if_no_later_pass_succeeds():
    recovered = result_of_run([a_pass(1, 1), UNREACHABLE, a_pass(1, 1)])
    assert "failed" not in recovered
    assert recovered["warnings"] == ["A pass failed, and a later one succeeded. AWS is silent."]

    failed = result_of_run([a_pass(1, 2, changes=["buy"], nodes_bought=1), UNREACHABLE])
    assert (failed["failed"], failed["changed"], failed["msg"]) == (True, True, "AWS is silent.")


def test_a_failed_action_fails_the_run_whatever_follows():
    result = result_of_run([a_pass(1, 1) | {"failed": True, "msg": "No right to evict."}, a_pass(1, 1)])
    assert (result["failed"], result["msg"], result["warnings"]) == (True, "No right to evict.", [])
