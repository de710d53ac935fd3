import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler import releases
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.command_line import (
    is_autoscaler,
    manages,
    parse_flags,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.flags import flag_problems
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.install import installs_in
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.rbac import needed_rules
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.sizing import (
    MIN_MEMORY,
    memory_for,
    memory_needed,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.status import parse_status
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.versions import (
    Version,
    image_version,
    parse_kubernetes_version,
    parse_version,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import GIB


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("v1.17.17-eks-c5067d", "1.17.17"),
        ("1.31+", "1.31.0"),
        ("v1.30.3+k3s1", "1.30.3"),
        (" V1.29.8-gke.1211000\r\n", "1.29.8"),
        ("1.20", "1.20.0"),
    ],
)
def test_versions_parse_as_clusters_print_them(text, version):
    assert str(parse_kubernetes_version(text)) == version


@pytest.mark.parametrize(
    ("text", "message"), [("1.3", 'Quote it: "1.30"'), ("1.2", '"1.20"'), ("new", "not a version")]
)
def test_a_wrong_version_is_explained(text, message):
    with pytest.raises(NodefitError, match=message):
        parse_kubernetes_version(text)


@pytest.mark.parametrize(
    ("image", "version"),
    [
        ("host:5000/ca:v1.31.2@sha256:ab", (1, 31, 2)),
        ("bitnami/cluster-autoscaler:1.30.1-debian-12-r0", (1, 30, 1)),
        ("host:5000/ca", None),
        ("ca:latest", None),
        ("ca@sha256:12", None),
    ],
)
def test_an_images_tag_tells_its_version(image, version):
    assert image_version(image) == version


def test_a_span_follows_backports_and_ends():
    tried = ["1.25.9", "1.26.6", "1.26.7", "1.27.5", "1.27.6", "1.28.0", "1.29.9", "1.30.0"]
    inside = [each for each in tried if parse_version(each).within("1.26.7,1.27.6..1.29")]
    assert inside == ["1.26.7", "1.27.6", "1.28.0", "1.29.9"]


def test_every_minor_has_a_sound_release_and_old_pairings_are_known():
    assert [each.minor for each in releases.SUPPORTED] == list(range(17, releases.NEWEST.minor + 1))
    assert not any(map(releases.known_fault, releases.SUPPORTED))
    assert releases.release_for(Version(1, 10)) == (1, 2, 5)
    assert releases.kubernetes_for(Version(1, 3, 1)) == (1, 11, 0)


@pytest.mark.parametrize(
    "argv",
    [
        ["./cluster-autoscaler", "--v=4", "--scale-down-enabled", "--nodes=0:2:a", "--nodes=1:3:b"],
        ["/cluster-autoscaler", "-v", "4", "--scale_down_enabled", "--nodes", "0:2:a", "--nodes", "1:3:b"],
        ["-v4", "--scale-down-enabled=true", "--nodes=0:2:a", "--nodes=1:3:b"],
        [
            "/go-runner",
            "--log-file=x",
            "/cluster-autoscaler",
            "-v=4",
            "--scale-down-enabled",
            "--nodes=0:2:a",
            "--nodes=1:3:b",
        ],
        [
            "/bin/sh",
            "-ec",
            "set -x\nexec cluster-autoscaler --v=4 \\\n"
            " --scale-down-enabled --nodes='0:2:a' --nodes \"1:3:b\" 2>&1 | tee -a x",
        ],
    ],
)
def test_flags_are_read_in_every_spelling(argv):
    assert parse_flags(argv) == {"v": ["4"], "scale-down-enabled": ["true"], "nodes": ["0:2:a", "1:3:b"]}


@given(st.lists(st.text().filter(lambda text: "\\\n" not in text), min_size=1))
def test_a_shell_line_gives_the_same_flags(values):
    argv = ["/cluster-autoscaler", *(f"--nodes={value}" for value in values)]
    assert parse_flags(["sh", "-c", shlex.join(argv)]) == parse_flags(argv) == {"nodes": values}


@pytest.mark.parametrize(
    ("image", "command", "expected"),
    [
        ("k8s.gcr.io/cluster-autoscaler:v1.2.2", [], True),
        ("rancher/mirrored-cluster-autoscaler@sha256:ab", [], True),
        ("corp/scaler:1", ["./cluster-autoscaler"], True),
        ("corp/scaler:1", ["sh", "-c", "sleep 1 && /bin/cluster-autoscaler"], True),
        ("registry.k8s.io/cpa/cluster-proportional-autoscaler:v1", ["/cluster-proportional-autoscaler"], False),
        ("registry.k8s.io/autoscaling/vpa-recommender:1.2.0", [], False),
        ("quay.io/openshift/cluster-autoscaler-operator:4", ["cluster-autoscaler-operator"], False),
        ("corp/cluster-autoscaler/exporter:1", ["exporter", "--target", "cluster-autoscaler"], False),
        ("bitnami/kubectl", ["sh", "-c", "kubectl rollout restart deploy/cluster-autoscaler"], False),
    ],
)
def test_the_autoscaler_is_told_from_its_namesakes(image, command, expected):
    assert is_autoscaler(image, command) is expected


def test_an_install_fills_in_variables():
    container = {
        "image": "cluster-autoscaler",
        "args": ["--namespace=$(NS)", "--cluster-name=$$(NS)"],
        "env": [{"name": "NS", "value": "scaling"}],
    }
    [install] = installs_in([{"kind": "Pod", "spec": {"containers": [container]}}])
    assert install.flags == {"namespace": ["scaling"], "cluster-name": ["$(NS)"]}


def test_which_groups_flags_manage():
    flags = {"nodes": ["0:5:a:b"], "node-group-auto-discovery": ["asg:tag=on,team=x=y", "asg:tag=other"]}
    tags = {"on": "false", "team": "x=y"}
    assert manages(flags, "a:b", {})
    assert manages(flags, "c", tags, Version(1, 24, 0))
    assert not manages(flags, "c", tags, Version(1, 24, 1))
    assert not manages(flags, "c", tags | {"team": "x"})
    assert not manages({}, "c", tags)


@pytest.mark.parametrize(
    ("version", "line", "message"),
    [
        ("1.31.5", "--scan-intervl=10s", "no flag --scan-intervl. Did you mean --scan-interval?"),
        ("1.33.6", "--max-empty-bulk-delete=9", "removed. Use --max-scale-down-parallelism"),
        ("1.33.6", "--node-autoprovisioning-enabled", "removed after 1.32"),
        ("1.21.3", "--enforce-node-group-min-size", "came in 1.26"),
        ("1.31.4", "--force-delete-failed-nodes", "came in 1.31.5"),
        ("1.32.0", "--leader-elect=false", "Use a later patch"),
        ("1.31.5", "--scan-interval=10", "a duration with a unit"),
        ("1.31.5", "--scale-down-enabled=yes", "true or false"),
        ("1.31.5", "--max-nodes-total=1.5", "a whole number"),
        ("1.31.5", "--expander=leastwaste", "Did you mean least-waste"),
        ("1.22.3", "--expander=priority,random", "not 'priority,random'"),
        ("1.31.5", "--expander=random,priority", "nothing after random"),
        ("1.31.5", "--cloud-provider=aws --expander=price", "Use least-waste"),
        ("1.28.7", "--leader-elect-resource-lock=endpointsleases", "one of leases,"),
        ("1.31.5", "--nodes=5:2:a", "minimum is above"),
        ("1.31.5", "--cloud-provider=aws --node-group-auto-discovery=tag=a", "asg:tag="),
        ("1.27.8", "--max-drain-parallelism=2", "--parallel-drain=true"),
        ("1.35.2", "--enable-dynamic-resource-allocation=false", "cannot be turned off"),
        ("1.31.5", "--drain-priority-config=1:1 --max-graceful-termination-sec=1", "Keep one"),
        ("1.31.5", "--leader-elect-renew-deadline=20s", "Set all three"),
    ],
)
def test_a_flag_that_would_stop_the_process_is_named(version, line, message):
    [problem] = flag_problems(parse_version(version), parse_flags(line.split()))
    assert message in problem.message
    assert problem.flag in problem.message


@given(
    st.sampled_from(releases.SUPPORTED),
    st.sampled_from(["nodes", "gpu-total", "leader-elect-retry-period", "max-drain-parallelism", "feature-gates"]),
    st.text("0123456789:.+-smh=,x"),
)
def test_any_value_is_judged_without_a_crash(version, name, value):
    assert all(problem.message.endswith((".", "?")) for problem in flag_problems(version, {name: [value]}))


@pytest.mark.parametrize(
    ("resource", "first", "flags"),
    [
        ("csistoragecapacities", 21, {}),
        ("namespaces", 22, {}),
        ("volumeattachments", 32, {}),
        ("resourceclaims", 35, {}),
        ("resourceslices", 35, {}),
        ("deviceclasses", 35, {}),
        ("deviceclasses", 32, {"enable-dynamic-resource-allocation": ["true"]}),
        ("configmaps", 17, {"expander": ["priority"]}),
    ],
)
def test_a_watch_is_granted_from_the_release_that_needs_it(resource, first, flags):
    for release in releases.SUPPORTED:
        watched = {name for rule in needed_rules(release, flags) if "watch" in rule.verbs for name in rule.resources}
        assert (resource in watched) == (release.minor >= first)


TEXT_STATUS = """Cluster-autoscaler status at 2024-05-01 12:00:00.5 +0200 CEST:
Cluster-wide:
  Health:      Healthy (ready=3 unready=0 (resourceUnready=0) notStarted=0 registered=3 longUnregistered=1)
               LastProbeTime:      2024-05-01 11:00:00 +0200 CEST m=+1.5
  ScaleUp:     NoActivity (ready=3 registered=3)

NodeGroups:
  Name:        spot a
  Health:      Unhealthy (ready=1 registered=1 longUnregistered=1 cloudProviderTarget=2 (minSize=0, maxSize=9))
  ScaleUp:     Backoff (ready=1 cloudProviderTarget=2)
  ScaleDown:   NoCandidates (candidates=0)
"""
YAML_STATUS = """time: 2024-05-01 10:00:00.5 +0000 UTC
autoscalerStatus: Running
clusterWide:
  health: {status: Healthy, nodeCounts: {registered: {total: 3, ready: 3}, longUnregistered: 1}}
  scaleUp: {status: NoActivity}
nodeGroups:
- name: spot a
  health:
    status: Unhealthy
    cloudProviderTarget: 2
    maxSize: 9
    nodeCounts: {registered: {total: 1, ready: 1}, longUnregistered: 1}
  scaleUp: {status: Backoff}
"""


def status_of(text):
    return parse_status({"data": {"status": text}})


def test_both_formats_of_the_status_say_the_same():
    status = status_of(TEXT_STATUS)
    assert status == status_of(YAML_STATUS)
    assert (status.updated, status.running, status.cluster.ready) == (1714557600.5, True, 3)
    [group] = status.groups
    assert (group.name, group.backed_off, group.target, group.max_size) == ("spot a", True, 2, 9)
    assert status.is_fresh(status.updated + 60)
    assert not status.is_fresh(status.updated + 600)
    assert status.is_fresh(status.updated + 600, {"scan-interval": ["10m"]})


@given(st.text() | st.sampled_from(["autoscalerStatus: Initializing", TEXT_STATUS.split("\n")[0] + "\nInitializing"]))
def test_any_other_status_is_not_running(text):
    assert not status_of(text).running


@given(st.integers(0, 5000), st.integers(0, 200_000))
def test_memory_is_enough_and_steady(nodes, pods):
    size = memory_for(nodes, pods)
    assert size >= max(MIN_MEMORY, memory_needed(nodes, pods))
    assert memory_for(nodes, pods, current=size) == size
    assert memory_for(nodes * 9 // 10, pods * 9 // 10, current=size) == size


def test_memory_follows_nodes_and_a_backlog_of_pods():
    assert memory_for(10, 200) == MIN_MEMORY
    assert min(memory_for(340, 4000), memory_for(30, 8000)) >= 2 * GIB
    assert memory_for(10, 200, current=4 * GIB) == MIN_MEMORY
