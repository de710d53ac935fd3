"""What earlier releases stored still opens whole. The commit 82e06ae wrote the files in `stored`, on the sandbox."""

import base64
import gzip
import json
import shlex
import shutil
import sys
from pathlib import Path

import msgspec

from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.client import Kube
from ansible_collections.nodefit.autoscaler.plugins.module_utils._kube.state import KubeStateStore
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.scale.snapshot_file import dump, parse
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.connection import KubeConnection
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load

STORED = Path(__file__).with_name("stored")
# A failed request has taken the place of this mark, and of the count of instances beside it.
NOW_A_STAGE = {"launch at 1798865988", 0}


def lost(old, new, path=""):
    """The places where `new` lacks a value of `old`."""
    if isinstance(old, dict):
        return [each for key in old for each in lost(old[key], (new or {}).get(key), f"{path}/{key}")]
    if isinstance(old, list) and len(old) == len(new or ()):
        return [each for at, item in enumerate(old) for each in lost(item, new[at], f"{path}/{at}")]
    return [] if old == new else [path]


def values(stored):
    """All that it holds, wherever that is."""
    if isinstance(stored, dict):
        stored = list(stored.values())
    return set().union(*map(values, stored)) if isinstance(stored, list) else {stored}


def test_a_state_of_format_1_opens_whole(box):
    text = (STORED / "state-1.json").read_bytes()
    content = {"state.json.gz": base64.b64encode(gzip.compress(text)).decode()}
    config_map = {"metadata": {"name": "nodefit-state"}, "data": {"format": "1"}, "binaryData": content}
    box.kube.create("/api/v1/namespaces/kube-system/configmaps", config_map)

    state = KubeStateStore(Kube(load(KubeConnection, {})), "kube-system").read()

    assert values(json.loads(text)) - values(json.loads(msgspec.json.encode(state))) <= NOW_A_STAGE


def test_a_snapshot_of_format_1_opens_whole():
    text = (STORED / "snapshot-1.json").read_text()
    old, new = json.loads(text), json.loads(dump(parse(text, "the file")))
    assert values(old["cluster"].pop("state")) - values(new["cluster"]["state"]) <= NOW_A_STAGE
    assert lost(old, new) == ["/nodefit_snapshot"]


def test_a_snapshot_of_format_1_gives_the_plan_that_it_gave_then(box):
    flags = ["--snapshot", STORED / "snapshot-1.json", "--move-pods-to-spot"]  # as that release did
    plan = box.run(["nodefit", "scale", *flags, "--output", "json"]).json()
    assert plan["changes"] == ["remove ip-10-100-100-102.ec2.internal: it is empty"]
    assert [node["code"] for node in plan["nodes"]] == ["unneeded", "timer", "timer", "timer", "needed"]
    assert [each["workload"] for each in plan["pending"]] == ["default/Deployment/huge", "default/Deployment/trainer"]


def test_an_installed_schedule_still_runs(box, tmp_path):
    box.add_group("workers")
    box.add_deployment("web", replicas=2, cpu="1500m")
    box.settle()
    shutil.copy(STORED / "options.yml", tmp_path)
    (tmp_path / "run").write_text((STORED / "run").read_text().replace("PYTHON", shlex.quote(sys.executable)))
    (tmp_path / "environment").touch()

    done = box.run(["/bin/sh", tmp_path / "run", "--quiet"])

    assert done.returncode == 0, done.output
    assert box.sizes() == {"workers": 1}
