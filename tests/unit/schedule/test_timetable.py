from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.loading import load
from ansible_collections.nodefit.autoscaler.plugins.module_utils._options.scale import Policy
from ansible_collections.nodefit.autoscaler.plugins.module_utils._planner.timetable import open_windows
from tests.unit.scaling.world import AT_ONCE, World

OFFICE = {"name": "office", "start": "30 7 * * mon-fri", "end": "0 19 * * mon-fri"}
NIGHT = {"name": "night", "start": "0 22 * * *", "end": "0 6 * * *"}

# Forward and back; by half an hour; at midnight; in a zone whose summer time is its standard time; a whole day lost.
CHANGES = [
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ("America/Santiago", "2024-04-07T03:00Z"),
    ("America/Santiago", "2024-09-08T04:00Z"),
    ("Europe/Dublin", "2027-10-31T01:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),
]


def at(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def is_open(window, moment, zone="Europe/Berlin"):
    return bool(open_windows(load(Policy, {"timetable": [window], "time_zone": zone}), at(moment)))


def world_at(moment):
    world = World()
    world.snapshot.now = at(moment)
    return world


@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        ("2027-01-04T07:29:59+01:00", False),
        ("2027-01-04T07:30:00+01:00", True),
        ("2027-01-04T18:59:59+01:00", True),
        ("2027-01-04T19:00:00+01:00", False),
        ("2027-01-09T12:00:00+01:00", False),
        ("2027-07-05T05:29:00Z", False),
        ("2027-07-05T05:30:00Z", True),
    ],
)
def test_a_window_is_open_from_its_start_until_its_end_by_the_local_clock(moment, expected):
    assert is_open(OFFICE, moment) == expected


def test_a_windows_own_zone_wins():
    assert is_open(OFFICE | {"time_zone": "asia/tokyo"}, "2027-01-04T08:00+09:00")


def test_a_skipped_start_counts_when_the_clocks_jump():
    window = {"start": "30 2 * * *", "end": "0 5 * * *"}
    assert not is_open(window, "2027-03-28T01:59+01:00")
    assert is_open(window, "2027-03-28T03:00+02:00")


def test_a_repeated_hour_neither_reopens_nor_closes_a_window():
    ending, starting = {"start": "0 22 * * *", "end": "30 2 * * *"}, {"start": "30 2 * * *", "end": "0 6 * * *"}
    assert is_open(ending, "2027-10-31T02:15+02:00")
    assert not is_open(ending, "2027-10-31T02:15+01:00")
    assert is_open(starting, "2027-10-31T02:15+01:00")


@given(st.sampled_from(CHANGES), st.lists(st.integers(-18, 18), min_size=2, max_size=2, unique=True))
def test_windows_match_a_clock_watched_through_a_change_of_time(change, steps):
    zone, middle = ZoneInfo(change[0]), at(change[1])
    start, end = (datetime.fromtimestamp(middle - 1, zone) + timedelta(minutes=10 * step, seconds=1) for step in steps)
    window = {"start": f"{start.minute} {start.hour} * * *", "end": f"{end.minute} {end.hour} * * *"}
    policy = load(Policy, {"timetable": [window], "time_zone": change[0]})
    first, expected = middle - 30 * 3600, None
    shown = datetime.fromtimestamp(first, zone).replace(tzinfo=None)

    for now in range(int(first), int(middle + 4 * 3600), 600):
        while shown < datetime.fromtimestamp(now, zone).replace(tzinfo=None):
            shown += timedelta(minutes=10)
            expected = {start.time(): True, end.time(): False}.get(shown.time(), expected)
        if now >= middle - 3600:
            assert bool(open_windows(policy, now)) == expected


def test_the_first_pass_in_a_window_warms_the_group_up():
    timetable = [OFFICE | {"group_options": [{"name": "work*", "min_size": 3}]}]
    for moment, bought, windows in (("2027-01-04T06:00Z", 0, []), ("2027-01-04T15:00Z", 3, ["office"])):
        world = world_at(moment)
        world.group("workers")
        result = world.result(timetable=timetable)
        assert (result["summary"]["nodes_bought"], result["windows"]) == (bought, windows)


def test_a_later_window_wins_and_its_headroom_replaces_the_usual():
    world = world_at("2027-01-04T23:00Z")
    world.group("workers")
    spare = {"buffer_room_for": [{"count": 2, "cpu": "1500m"}]}
    assert world.bought(**spare, timetable=[NIGHT | {"headroom": {}}]) == {}
    assert world.bought(timetable=[NIGHT | {"headroom": {}}, NIGHT | {"headroom": spare}]) == {"workers": 2}


@pytest.mark.parametrize(("force", "removed"), [(False, 0), (True, 1)])
def test_a_nightly_maximum_of_zero_evicts_leftover_pods_only_if_forced(force, removed):
    world = world_at("2027-01-04T23:00Z")
    world.pods("leftover", on=world.group("workers", nodes=1))
    night = NIGHT | {"group_options": [{"name": "*", "max_size": 0, "force_max_size": force}]}
    assert world.result(timetable=[night], **AT_ONCE)["summary"]["nodes_removed"] == removed


def test_removals_can_be_confined_to_a_window_while_buying_goes_on():
    options = {"scale_down_enabled": False, "timetable": [NIGHT | {"scale_down_enabled": True}], **AT_ONCE}
    world = world_at("2027-01-04T12:00Z")
    (node,) = world.group("workers", nodes=1)
    assert world.codes(**options) == {node: "disabled"}
    world.wait(11 * 3600)
    assert world.codes(**options) == {node: "unneeded"}

    world = world_at("2027-01-04T12:00Z")
    world.group("workers")
    world.pods("web")
    assert world.bought(**options) == {"workers": 1}


def test_a_pause_buys_nothing_until_it_expires():
    world = world_at("2027-01-04T12:00Z")
    world.group("workers")
    world.pods("web", 2)
    options = yaml.safe_load("{paused_until: 2027-01-04T14:00:00+01:00, group_options: [{name: '*', min_size: 1}]}")

    result = world.result(**options)
    assert not result["changed"]
    assert result["msg"] == "2 pods left pending, since scaling is paused until 2027-01-04 13:00 UTC by an option."
    world.wait(3600)
    assert world.bought(**options) == {"workers": 1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"timetable": [NIGHT | {"start": "0 25 * * *"}]}, r"timetable\[0\].start .* not a cron expression"),
        ({"timetable": [NIGHT | {"start": "22:00"}]}, "not a cron expression"),
        ({"timetable": [NIGHT | {"start": "0 0 22 * * *"}]}, "not a cron expression"),
        ({"timetable": [NIGHT | {"start": "R 22 * * *"}]}, "not a cron expression"),
        ({"timetable": [NIGHT | {"start": "@reboot"}]}, "not a cron expression"),
        ({"timetable": [NIGHT | {"end": "0 0 30 2 *"}]}, "never comes"),
        ({"timetable": [NIGHT | {"end": NIGHT["start"]}]}, "starts and ends"),
        ({"timetable": [{"start": "@daily"}]}, r"timetable\[0\].end is required"),
        ({"time_zone": "Europe/Berlinn"}, "Did you mean Europe/Berlin"),
        ({"time_zone": "Europe"}, "not a time zone"),
        ({"time_zone": "/etc/localtime"}, "not a time zone"),
        ({"paused_until": "2030-01-01 10:00"}, "not a time with a zone"),
        ({"paused_until": "tomorrow"}, "not a time with a zone"),
    ],
)
def test_bad_times_are_refused_with_the_cause(options, words):
    with pytest.raises(NodefitError, match=words):
        load(Policy, options)


@given(st.lists(st.text("0123456789*/,-#lw?", min_size=1, max_size=4) | st.just("*"), min_size=5, max_size=5))
def test_an_expression_is_refused_or_works(fields):
    try:
        policy = load(Policy, {"timetable": [{"start": " ".join(fields), "end": "@daily"}]})
    except NodefitError:
        return
    assert len(open_windows(policy, at("2027-01-04T00:00Z"))) == 0


def test_the_documented_timetable_does_what_its_names_say():
    page = (Path(__file__).parents[3] / "docs/schedule.md").read_text()
    options = yaml.safe_load(page.split("```yaml")[1].split("```")[0])
    del options["cluster_name"]
    morning, night = world_at("2027-01-04T06:30Z"), world_at("2027-01-04T21:00Z")
    morning.group("general")
    night.pods("web", on=night.group("general", nodes=1))

    assert morning.bought(**options) == {"general": 3}
    assert night.result(**options)["summary"]["nodes_removed"] == 1
