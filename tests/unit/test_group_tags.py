import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model import tags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.node_groups import as_node_group
from ansible_collections.nodefit.autoscaler.plugins.module_utils._aws.model.tag_ledger import (
    LEDGER,
    Ledger,
    read_ledger,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.groups import ScaleDownOverrides
from ansible_collections.nodefit.autoscaler.plugins.module_utils._model.labels import Taint
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.tags.selection import opted_out
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.tags.wanted_tags import (
    given_tags,
    plan_tagging,
    plan_untagging,
)
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.tags import TagOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._units import GIB, MIB
from tests.unit.group_builders import G4DN, M5_LARGE, M5_XLARGE, TEMPLATE, ZONE, group, holding, node, template_of

PROD = "k8s.io/cluster-autoscaler/prod"
NAMES = st.from_regex(r"([a-z]{1,8}\.io/)?[a-z]{1,8}", fullmatch=True)


def applied(change):
    kept = {key: value for key, value in change.group.tags.items() if key not in change.removed}
    return replace(change.group, tags=kept | change.written, instances=())


def planned(subject, *nodes, **given):
    options = load(TagOptions, {"cluster_name": "prod", **given})
    return plan_tagging(holding(subject, nodes), list(nodes), given_tags(options), options)


def tagged(subject, *nodes, **given):
    return applied(planned(subject, *nodes, **given))


@pytest.mark.parametrize(
    ("present", "reason"),
    [
        ({tags.ENABLED: "true", "k8s.io/cluster-autoscaler/prdo": ""}, "autoscaler/prdo' in place of"),
        ({tags.ENABLED: "true", PROD + " ": ""}, "prod ' in place of"),
        ({tags.ENABLED: "true", PROD.upper(): ""}, "PROD' in place of"),
        ({tags.ENABLED: "true", "k8s.io/cluster-autoscalar/prod": ""}, "autoscalar/prod' in place of"),
        ({"k8s.io/cluster-autoscaler/enable": "true", PROD: ""}, "enable' in place of"),
        ({tags.ENABLED: "true"}, f"lacks the tag {PROD}"),
        ({PROD: "owned"}, f"lacks the tag {tags.ENABLED}"),
        ({tags.ENABLED: "False", PROD: "owned"}, "enabled=False"),
    ],
)
def test_near_misses_name_the_flaw(present, reason):
    assert reason in tags.near_misses([group(tags=present)], "prod")["workers"]


def test_another_clusters_group_is_a_near_miss_only_if_it_holds_our_nodes():
    other = group(tags=tags.discovery_tags("staging") | {"kubernetes.io/cluster/prod": "owned"})
    assert not tags.near_misses([other, group(tags=tags.discovery_tags("prod"))], "prod")
    assert "tagged for staging" in tags.near_misses([other], "prod", ["workers"])["workers"]


@given(
    st.dictionaries(NAMES, NAMES),
    st.dictionaries(NAMES, st.sampled_from(tags.EFFECTS)),
    st.dictionaries(NAMES | st.just("cpu"), st.integers(0, 2**50)),
)
def test_template_tags_read_back(labels, effects, resources):
    taints = [Taint(key, effect) for key, effect in sorted(effects.items())]
    parsed = tags.parse_template_tags(tags.format_template_tags(labels, taints, resources))
    assert (parsed.labels, parsed.taints, parsed.resources, parsed.malformed) == (labels, taints, resources, {})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("taint/a", "NoSchedule"),
        ("taint/a", "b:NO_SCHEDULE"),
        ("resources/memory", "8GB"),
        ("labels/a", "b"),
        ("autoscaling-options/scaleDownUnneededTime", "5m"),
        ("autoscaling-options/scaledownunneededtime", "5"),
        ("autoscaling-options/scaledownutilizationthreshold", "half"),
    ],
)
def test_a_malformed_tag_is_reported_and_says_nothing(key, value):
    parsed = tags.parse_template_tags({TEMPLATE + key: value})
    assert list(parsed.malformed) == [TEMPLATE + key]
    assert not (parsed.labels or parsed.taints or parsed.resources or parsed.options)


def test_a_group_option_is_given_only_if_well_formed():
    options = {
        tags.TEMPLATE_PREFIX + "autoscaling-options/scaledownunneededtime": "2m",
        tags.TEMPLATE_PREFIX + "autoscaling-options/scaledownunreadytime": "x",
    }
    assert as_node_group(group(tags=options)).overrides == ScaleDownOverrides(unneeded_time=120)
    assert as_node_group(group()).overrides == ScaleDownOverrides()


@given(st.dictionaries(NAMES, st.integers(0, 3), min_size=1, max_size=49))
def test_the_ledger_reads_back(kinds):
    *ours, theirs = ({key: "x" for key in kinds if kinds[key] == kind} for kind in range(4))
    ledger = Ledger("abcd", *ours)
    assert read_ledger(group(tags=theirs | ledger.as_tags())).owned == ledger.owned


def test_a_full_ledger_fits_in_a_tag_and_a_newer_one_is_refused():
    assert len(Ledger("abcd", {str(number): "" for number in range(49)}).as_tags()[LEDGER]) <= 256
    with pytest.raises(NodefitError, match="newer nodefit"):
        planned(group(M5_LARGE, tags={LEDGER: "2:whatever"}))


@given(
    st.lists(st.tuples(st.sampled_from([M5_LARGE, M5_XLARGE]), st.integers(0, 90)), min_size=1, max_size=4), st.data()
)
def test_tags_rest_once_every_kind_of_node_was_seen(kinds, data):
    nodes = [
        node(index, machine, {"team": "a"}, {"memory": machine.memory - (1000 + less) * MIB + 4096})
        for index, (machine, less) in enumerate(kinds)
    ]
    settled = tagged(group(M5_LARGE, M5_XLARGE), *nodes)
    change = planned(settled, *data.draw(st.lists(st.sampled_from(nodes), unique_by=id)))
    assert change.before == change.after
    assert settled.tags[TEMPLATE + "label/team"] == "a"


def test_new_hardware_outdates_learnt_sizes_but_not_labels():
    learnt = tagged(group(M5_LARGE), node(1, labels={"team": "a"}, resources={"pods": 17}))
    assert learnt.tags[TEMPLATE + "resources/pods"] == "17"
    larger = group(M5_XLARGE, tags=learnt.tags)
    assert template_of(larger, None, ZONE).allocatable["cpu"] == 3920
    assert (tagged(larger).tags[TEMPLATE + "resources/pods"], tagged(larger).tags[TEMPLATE + "label/team"]) == (
        "58",
        "a",
    )


def test_a_label_that_the_nodes_lost_loses_its_tag():
    learnt = tagged(group(M5_LARGE), node(1, labels={"team": "a"}))
    assert planned(learnt, node(2)).removed == [TEMPLATE + "label/team"]


def test_sliced_gpus_replace_whole_ones():
    found = tagged(group(G4DN), node(1, G4DN, resources={"nvidia.com/gpu": 0, "nvidia.com/gpu.shared": 4})).tags
    assert [found[f"{TEMPLATE}resources/nvidia.com/{name}"] for name in ("gpu", "gpu.shared")] == ["0", "4"]


def test_gpu_nodes_without_a_device_plugin_are_learnt_from_once_that_is_stated():
    plain = group(G4DN, tags={TEMPLATE + "resources/nvidia.com/gpu": "0"})
    assert TEMPLATE + "label/team" in tagged(plain, node(1, G4DN, {"team": "a"}, {"nvidia.com/gpu": 0})).tags


def test_given_tags_stay_until_purged():
    extras = {"node_labels": {"a": True}, "node_taints": ["b:NoExecute"], "node_resources": {"memory": "5Gi"}}
    made = tagged(group(M5_LARGE), **extras)
    described = template_of(made, None, ZONE)
    assert (described.labels["a"], described.allocatable["memory"]) == ("true", 5 * GIB)
    assert described.taints == (Taint("b", "NoExecute"),)
    assert tagged(made) == made
    assert tagged(made, purge_given=True) == tagged(group(M5_LARGE))


def test_a_group_that_its_owner_switched_off_stays_off():
    off = group(M5_LARGE, tags=tagged(group(M5_LARGE)).tags | {tags.ENABLED: "false"})
    assert PROD in off.tags.keys() - tagged(off).tags.keys()
    assert tagged(off).tags[tags.ENABLED] == "false"
    assert tagged(tagged(off)) == tagged(off)


@given(st.lists(st.sets(st.sampled_from([tags.ENABLED, PROD])), min_size=1, max_size=4))
def test_no_group_is_enrolled_that_lacks_a_tag_which_another_has_and_no_later_run_differs(present):
    groups = [
        replace(group(M5_LARGE, tags=dict.fromkeys(keys, "true")), name=str(at)) for at, keys in enumerate(present)
    ]
    out = opted_out(groups, "prod")
    for each, keys in zip(groups, present, strict=True):
        assert each in out or all(other <= keys for other in present)
        assert each not in out or len(keys) < 2
    assert opted_out([each if each in out else tagged(each) for each in groups], "prod") == out


def test_others_tags_are_never_changed_or_removed():
    theirs = group(M5_LARGE, tags={PROD: "true", TEMPLATE + "label/team": "old", "Name": "x"})
    change = planned(theirs, node(1, labels={"team": "new"}))
    assert applied(change).tags.items() > theirs.tags.items()
    assert "is 'old' and should be 'new'" in change.warnings[0]
    assert applied(plan_untagging(applied(change))) == theirs


def test_feature_discovery_labels_do_not_use_up_the_tags():
    features = {f"feature.node.kubernetes.io/cpu-{number}": "true" for number in range(60)}
    assert tagged(group(M5_LARGE), node(1, labels=features)) == tagged(group(M5_LARGE), node(1))


@pytest.mark.parametrize(
    ("labels", "message"),
    [({f"x.io/{number}": "y" for number in range(45)}, "allows 50"), ({"x.io/" + "y" * 80: "z"}, "too long")],
)
def test_limits_are_refused_and_ignore_labels_is_the_remedy(labels, message):
    with pytest.raises(NodefitError, match=message):
        planned(group(M5_LARGE), node(1, labels=labels))
    assert planned(group(M5_LARGE), node(1, labels=labels), ignore_labels=["x.io/*"]).written


@pytest.mark.parametrize(
    "wrong",
    [
        {"node_taints": ["a=b"]},
        {"node_taints": ["a=b:NO_SCHEDULE"]},
        {"node_labels": {"a b": "c"}},
        {"node_labels": {"a": "b c"}},
        {"node_resources": {"memory": "8GB"}},
        {"cluster_name": "a,b"},
    ],
)
def test_bad_input_is_refused(wrong):
    with pytest.raises(NodefitError, match="is not"):
        planned(group(M5_LARGE), **wrong)
