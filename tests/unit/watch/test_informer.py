"""The informer, against a server that keeps a log of changes and fails as it likes."""

import gc
import json
import multiprocessing
import threading
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import informer
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import KubeError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.pods import PodReader
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.timings import Timings
from tests.unit.scaling.api import pod


class Server:
    """Each watch takes the next steps of the script, up to one that ends it."""

    minor, timings = 34, Timings(first_watch_pause=0)

    def __init__(self, script):
        self.pods, self.finished, self.is_done = {}, threading.Event(), threading.Event()
        self._script, self._log, self._version, self._oldest = iter(script), [], 1, 1

    def paged(self, path, decode, **query):
        page = {"metadata": {"resourceVersion": str(self._version)}, "items": list(self.pods.values())}
        return decode(json.dumps(page).encode()).items

    def watch(self, path, version, seconds, **query):
        if int(version) < self._oldest:
            raise KubeError("expired", 410)
        self._log = [event for event in self._log if event[0] > int(version)]
        return self._events()

    def _events(self):
        yield from (event[1:] for event in self._log)
        is_stalled = False
        for step, *arguments in self._script:
            if step in ("put", "delete", "bookmark"):
                event = self._change(step, *arguments)
                yield from [event] * (not is_stalled)
            elif step == "stall":
                is_stalled = True
            elif step == "end":
                return
            else:
                self._oldest = self._version if step == "compact" else self._oldest
                raise KubeError("dropped")
        if not is_stalled:
            self.finished.set()
            self.is_done.wait()

    def _change(self, step, name="", labels=None, node=None):
        self._version += 1
        if step == "put":
            kind, self.pods[name] = "MODIFIED", pod(name, labels=labels, nodeName=node)
            item = self.pods[name]
        elif name in self.pods:
            kind, item = "DELETED", self.pods.pop(name)
        else:
            kind, item = "BOOKMARK", {"metadata": {}, "spec": {"containers": None}}
        item["metadata"]["resourceVersion"] = str(self._version)
        self._log.append((self._version, kind, json.dumps(item).encode()))
        return self._log[-1][1:]


def followed(server, on_change):
    follower = informer.Informer(server, PodReader(server), on_change)
    follower.start()
    assert server.finished.wait(60)
    items = follower.items()
    follower.stop()
    server.is_done.set()
    return items


NAMES = st.sampled_from("abc")
STEPS = st.one_of(
    st.tuples(st.just("put"), NAMES, st.none(), st.sampled_from([None, "one", "two"])),
    st.tuples(st.just("delete"), NAMES),
    st.tuples(st.sampled_from(["bookmark", "stall", "end", "drop", "compact"])),
)


@given(st.lists(STEPS, max_size=30))
def test_the_copy_and_the_changes_both_come_to_what_the_server_has(script):
    server, told = Server(script), {}

    def on_change(before, after):
        told[(before or after).name] = after and after.node

    items = followed(server, on_change)

    truth = {name: each["spec"]["nodeName"] or "" for name, each in server.pods.items()}
    assert {each.name: each.node for each in items} == truth
    assert {name: node for name, node in told.items() if node is not None} == truth


def test_memory_is_flat_over_a_day_with_a_new_job_each_minute():
    # In a process of its own, since the threads of earlier tests would count too.
    with multiprocessing.get_context("fork").Pool(1) as pool:
        early, late = pool.apply(sizes_during_a_day)
    assert late < 1.5 * early


def sizes_during_a_day():
    sizes = []

    def day():
        for minute in range(24 * 60):
            yield "put", f"job-{minute}", {"job-name": f"job-{minute}"}, "one"
            yield "delete", f"job-{minute - 10}"
            yield ("end",)
            if minute in (120, 24 * 60 - 1):
                gc.collect()
                snapshot = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/_kube/*")])
                sizes.append(sum(trace.size for trace in snapshot.traces))

    tracemalloc.start()
    try:
        assert len(followed(Server(day()), lambda *pods: None)) == 10
    finally:
        tracemalloc.stop()
    return sizes
