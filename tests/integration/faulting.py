"""What the tests of faults share: passes that do not wait, scenes to make them in, and what must hold afterwards."""

import functools

import botocore.retries.standard
import botocore.session
import pytest
import urllib3
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.state import KubeStateStore
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.timings import Timings
from tests.integration.scaling import DEFAULTS, make_pass, our_taints

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodefit"
TERMINATE = "autoscaling:TerminateInstanceInAutoScalingGroup"
SET_DESIRED = "autoscaling:SetDesiredCapacity"
EVICT = "create pods/eviction"
PROTECTED = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
# Not 0: the cluster's time is known only to a second, so an earlier pass may seem to lie ahead.
NO_WAIT = -2
QUICK = Timings(settle=0.05, first_round_pause=0.05, step=0, arrives_within=NO_WAIT, first_purchase_pause=0.05)

_shared_loader = functools.cache(botocore.session.create_loader)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setitem(DEFAULTS, "timings", QUICK)
    monkeypatch.setattr(urllib3.Retry, "sleep", lambda *unused: None)
    monkeypatch.setattr(botocore.retries.standard.ExponentialBackoff, "delay_amount", lambda *unused: 0)
    # Otherwise each pass parses AWS's service models again.
    monkeypatch.setattr(botocore.session, "create_loader", _shared_loader)


def attempt(box, **options):
    """The pass's result, even if it failed."""
    try:
        return make_pass(box, **options)
    except NodefitError as error:
        return error.as_result()


def edit_state(edit):
    """Changes the stored state. `edit(state, now)` returns the fields to change."""
    kube = Kube(load(KubeConnection, {}))
    store = KubeStateStore(kube, "kube-system")
    assert not store.lock()
    state = store.read()
    store.write(replace(state, **edit(state, kube.now())))
    store.unlock(None)


def end_timers(box):
    """As if every node had been unneeded for an hour, so that passes run with the default timers."""

    def edit(state, now):
        since = {node["metadata"]["name"]: now - 3600 for node in box.nodes()}
        return {"unneeded_since": since, "checked": now, "last_pass": now}

    edit_state(edit)


def lock_holder(box):
    return (box.kube.find(LEASE) or {"spec": {}})["spec"].get("holderIdentity")


def outwait_lock(box):
    if lock_holder(box):
        box.kube.patch(LEASE, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})


def outwait_doubt():
    """As if every request that got no answer had had its time."""

    def edit(state, now):
        return {"sizes": {name: replace(size, changes=()) for name, size in state.sizes.items()}}

    edit_state(edit)


def called(box, name):
    return [call for call in box.calls if call.name == name]


def one_to_drain(box, add_workload=None):
    """Two nodes, of which the returned one holds all pods of `web`, and the other is empty but has to stay."""
    box.add_group("workers", "m5.large", desired=1)
    (add_workload or (lambda: box.add_deployment("web", replicas=2, cpu="300m")))()
    box.settle()
    [node] = (each["metadata"]["name"] for each in box.nodes())
    box.add_group("base", "m5.large", min=1, desired=1)
    box.settle()
    box.audit_kube()
    return node


class TightDrain:
    """A node's pods fit on two others in one way only. Left to itself, the scheduler strands one in any order."""

    decisive = EVICT

    def __init__(self, box):
        box.add_group("workers", "m5.large", desired=1)
        box.add_deployment("large", 1, "700m")
        box.add_deployment("small", 2, "500m")
        box.settle()
        box.add_group("base", "m5.large", min=2, desired=2)
        self.roomy, self.narrow = (each.hostname for each in box.instances("base"))
        box.add_pod("leaves-1030m", "900m", nodeName=self.roomy)
        box.add_pod("leaves-730m", "1200m", nodeName=self.narrow)
        box.settle()
        end_timers(box)

    def check(self, box):
        assert_unharmed(box, {"workers": 0, "base": 2})
        assert not called(box, SET_DESIRED) + box.pending()
        assert not our_taints(box)


def assert_unharmed(box, sizes):
    box.settle()
    assert box.sizes() == sizes
    assert not box.casualties
    assert "NoSchedule" not in our_taints(box).values()
    assert not called(box, "delete pods") + called(box, "delete nodes")
