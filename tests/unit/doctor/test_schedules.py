import pytest
import yaml

from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis.findings import fold
from ansible_collections.nodefit.autoscaler.plugins.module_utils._diagnosis.passes import given_up
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.published import publish, read_published
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import Policy, ScaleOptions
from tests.unit.scaling.world import World

POLICY = {
    "buffer_cpu_fixed": "500m",
    "max_node_provision_time": "1h",
    "time_zone": "Europe/Oslo",
    "group_options": [{"name": "spot-*", "max_size": 3}],
    "timetable": [{"start": "0 7 * * *", "end": "0 19 * * *", "headroom": {"buffer_room_for": [{"count": 2}]}}],
}


def test_a_published_policy_is_read_back_whole_and_holds_nothing_else():
    published = publish(load(ScaleOptions, POLICY | {"secret_key": "hush", "access_key": "key", "groups": ["web"]}))
    assert published.keys() == POLICY.keys()
    assert read_published(yaml.safe_load(yaml.safe_dump(published)) | {"of_a_later_release": 1}) == load(Policy, POLICY)


@pytest.mark.parametrize("published", [{"consolidate": "perhaps"}, {"time_zone": "Moon/Base"}, {"time_zone": 1}, 7])
def test_options_that_were_tampered_with_are_refused(published):
    with pytest.raises(NodefitError):
        read_published(published)


def test_a_group_whose_instances_never_join_is_backed_off_and_then_halted():
    world, codes = World(), []
    world.pods("old", cpu="1900m", on=world.group("broken", nodes=1))
    world.pods("web")
    for _ in range(3):
        world.instance("broken")
        world.wait(15 * 60)
        codes += [each.code for each in fold(given_up(world.plan(scale_down_enabled=False)))]
        world.wait(3600)
    assert codes == ["group-backoff", "group-backoff", "group-halted"]
