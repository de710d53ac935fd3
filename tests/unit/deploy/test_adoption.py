import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.versions import Version
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._operations.deploy.secrets import hide_secrets
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.deploy import DeployOptions
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._deploy.adoption import Adopted, adopted_settings
from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._render.release import choose_release

LIMITS = st.dictionaries(
    st.sampled_from(["max-nodes-total", "max-graceful-termination-sec", "ok-total-unready-count"]), st.integers(1, 99)
)
TEXTS = st.dictionaries(st.sampled_from(["a", "a.b", "example.com/a"]), st.text(max_size=9), min_size=1)


def rendered(facts, **own):
    own |= {"cluster_name": "prod", "region": "eu-west-1"}
    adopted = adopted_settings(facts, load(DeployOptions, own), makes_iam=False)
    options = load(DeployOptions, adopted.under(own, load(DeployOptions, own)))
    objects = adopted.render(options, choose_release(options, Version(1, 31, 0)), own)
    return {each["metadata"]["name"].removeprefix("cluster-autoscaler-") + each["kind"]: each for each in objects}


def stored(**settings):
    return {"adopted": {"format": "1", "settings.yaml": json.dumps(settings, ensure_ascii=True)}}


def template(objects):
    return objects["cluster-autoscalerDeployment"]["spec"]["template"]


@given(LIMITS, LIMITS, LIMITS)
def test_a_flag_is_the_users_or_else_the_adopted_one_unless_dropped(old, own, dropped):
    spelt = {f"--{name.replace('-', '_')}": value for name, value in own.items()}
    first = rendered(
        stored(extra_args=old, replicas=2), extra_args=spelt, drop_settings=[f"extra_args.{n}" for n in dropped]
    )
    later = rendered({"adopted": first["adoptedConfigMap"]["data"]})
    kept = {name: value for name, value in old.items() if name not in dropped}
    for objects, expected in ((first, kept | own), (later, kept)):
        flags = dict(word[2:].split("=", 1) for word in template(objects)["spec"]["containers"][0]["command"][1:])
        assert {name: int(flags[name]) for name in flags.keys() & (old | own)} == expected


@given(TEXTS)
def test_stored_text_comes_back_as_it_was(annotations):
    options = load(DeployOptions, {"cluster_name": "prod", "region": "eu-west-1"})
    first = Adopted({"pod_annotations": annotations}).render(options, choose_release(options, Version(1, 31, 0)), {})
    later = rendered({"adopted": first[0]["data"]})
    assert annotations.items() <= template(later)["metadata"]["annotations"].items()


def test_an_option_of_the_users_displaces_adopted_flags_that_would_undo_it():
    old = stored(extra_args={"expander": [], "node-group-auto-discovery": "asg:tag=old"})
    objects = rendered(old, priorities={"1": ["a"]}, node_groups=[{"name": "a", "min_size": 0, "max_size": 1}])
    command = template(objects)["spec"]["containers"][0]["command"]
    assert {"--nodes=0:1:a", "--expander=priority,least-waste"} <= set(command) and "old" not in str(command)


@pytest.mark.parametrize(
    "data", [{"format": "2", "settings.yaml": "{}"}, {"format": "1", "settings.yaml": "state: absent"}]
)
def test_settings_that_are_not_understood_stop_the_run_until_they_are_dropped(data):
    with pytest.raises(NodefitError, match="drop_settings to all"):
        rendered({"adopted": data})
    assert "adoptedConfigMap" not in rendered({"adopted": data}, drop_settings=["all"])


@given(st.text("abc:@/ ", max_size=9).map(lambda text: f"hunter{text}"))
def test_no_secret_value_is_left_in_the_objects(secret):
    reference = {"name": "FROM_SECRET", "valueFrom": {"secretKeyRef": {"name": "own", "key": "used"}}}
    env = [{"name": "A_TOKEN", "value": secret}, {"name": "PROXY", "value": "http://a:hunter@b"}, reference]
    spec = {
        "containers": [{"name": "main", "image": "cluster-autoscaler", "env": env}],
        "initContainers": [{"name": "first", "env": [{"name": "A_TOKEN", "value": f"{secret}2"}]}],
    }
    copy = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(spec)}
    data = dict.fromkeys(("used", "unused"), base64.b64encode(secret.encode()).decode())
    objects = [
        {"kind": "Deployment", "metadata": {"name": "ca", "annotations": copy}, "spec": {"template": {"spec": spec}}},
        {"kind": "Secret", "metadata": {"name": "own"}, "data": data},
        {"kind": "Secret", "metadata": {"name": "extra"}, "stringData": {"key": secret}},
    ]
    shown, values = hide_secrets(objects)
    assert "hunter" not in json.dumps(shown) and "aHVudGVy" not in json.dumps(shown)
    assert sorted(values.values()) == sorted([secret, secret, f"{secret}2", "http://a:hunter@b"])


@pytest.mark.parametrize(("flag", "value"), [("no-such-flag", 1), ("leader-elect-renew-deadline", "10m")])
def test_a_refused_flag_is_blamed_on_the_adopted_install_only_if_it_came_from_there(flag, value):
    with pytest.raises(NodefitError, match=rf"drop_settings to extra_args\.{flag}\.$"):
        rendered(stored(extra_args={flag: value, "v": 4}))
    with pytest.raises(NodefitError, match="If that comes from the adopted install"):
        rendered(stored(extra_args={"v": 4}), extra_args={flag: value})
