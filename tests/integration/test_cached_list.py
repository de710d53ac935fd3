"""A long list of pods comes from the API server's watch cache, and is decoded as it arrives."""

import io

import msgspec
import pytest
import urllib3

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube import client, pods, protobuf
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from tests.sandbox import faults


@pytest.fixture
def kube(box, monkeypatch):
    """Eight pods make a long list, of several parts, and one that is large enough for the server to compress."""
    monkeypatch.setattr(client, "PAGE_SIZE", 3)
    monkeypatch.setattr(pods, "_MANY", 3)
    monkeypatch.setattr(protobuf, "_PART_BYTES", 50_000)
    monkeypatch.setattr(client, "is_loopback", lambda host: False)
    for number in range(8):
        box.add_pod(f"pod-{number}", nodeName="node", annotations={"filler": "x" * 20_000})
    box.wait(lambda: len(box.pods(phase="Running")) == 8)
    listed = list(box.kube.items("/api/v1/pods"))
    box.wait(
        lambda: (
            len(box.kube.get("/api/v1/pods", resourceVersion=0, fieldSelector="status.phase=Running")["items"])
            == len(listed)
        )
    )
    box.audit_kube()
    return client.Kube(load(KubeConnection, {}))


def is_cached(call):
    return "resourceVersion" in call.params


def read(kube, **how):
    return sorted(msgspec.to_builtins(pods.PodReader(kube).read(**how)), key=lambda pod: pod["name"])


def test_it_equals_the_live_list_and_a_cache_that_lags_is_passed_over(box, kube):
    live = read(kube)
    assert len(live) == 8 and not any(map(is_cached, box.kube_calls))
    box.calls.clear()

    assert read(kube, from_cache=True) == live
    newest = max(int(pod["metadata"]["resourceVersion"]) for pod in box.kube.get("/api/v1/pods", limit=3)["items"])
    asked = [call.params.get("resourceVersion") for call in box.kube_calls if call.name == "list pods"]
    assert asked == [None, str(newest)]

    lagging = box.fault(faults.fail(504), is_cached)
    assert read(kube, from_cache=True) == live and lagging.hits


def test_a_list_that_is_cut_short_anywhere_fails(kube):
    content = kube.request("GET", "/api/v1/pods", accept=protobuf.MEDIA_TYPE)

    def count(size):
        parts = protobuf.list_in_parts(urllib3.HTTPResponse(io.BytesIO(content[:size]), preload_content=False))
        return [len(protobuf.parse_pod_list(part).items) for part in parts]

    assert count(len(content)) == [3, 3, 2]
    starts = [at for at in range(len(content)) if content.startswith(b"pod-", at)]
    # The envelope ends with two empty fields.
    for size in [*range(60), *(at - back for at in starts for back in range(16)), len(content) - 5]:
        with pytest.raises(OSError, match="cut short"):
            count(size)
