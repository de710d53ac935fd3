import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.flag_ranges import range_problems
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.flags import accepted_flags
from ansible_collections.nodefit.autoscaler.plugins.module_utils._cluster_autoscaler.releases import SUPPORTED
from ansible_collections.nodefit.autoscaler.plugins.module_utils._errors import NodefitError
from tests.unit.deploy.test_render import flags

NUMBERS = {
    name: (release, kind)
    for release in SUPPORTED
    for name, kind in accepted_flags(release).items()
    if kind in ("int", "float", "duration")
}
MAY_BE_NEGATIVE = {"expendable-pods-priority-cutoff", "kube-client-qps", "scale-down-non-empty-candidates-count"}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("scale-down-utilization-threshold", 50, "a fraction from 0 to 1"),
        ("scale-down-gpu-utilization-threshold", 1.5, "a fraction from 0 to 1"),
        ("memory-difference-ratio", "1e1", "a fraction from 0 to 1"),
        ("max-total-unready-percentage", 450, "a percentage from 0 to 100"),
        ("max-nodes-total", -3, "zero or more"),
        ("max-nodes-per-scaleup", -1, "zero or more"),
        ("scale-down-unneeded-time", "-5m", "zero or more"),
        ("scan-interval", "0s", "more than zero"),
        ("scan-interval", 0, "more than zero"),
        ("max-node-provision-time", "0h0m", "more than zero"),
        ("max-scale-down-parallelism", 0, "more than zero"),
    ],
)
def test_a_number_out_of_range_is_refused(name, value, message):
    with pytest.raises(NodefitError, match=f"--{name} must be {message}.*, not {value}"):
        flags(extra_args={name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max-nodes-total", "0"),
        ("max-bulk-soft-taint-count", "0"),
        ("max-nodes-per-scaleup", "0"),
        ("node-deletion-delay-timeout", "0"),
        ("scale-down-unneeded-time", "0s"),
        ("scale-down-non-empty-candidates-count", "-1"),
        ("expendable-pods-priority-cutoff", "-10"),
        ("kube-client-qps", "-1"),
        ("scale-down-candidates-pool-ratio", "1.0"),
        ("scale-down-utilization-threshold", "0"),
        ("max-total-unready-percentage", "100"),
        ("scan-interval", "+500ms"),
    ],
)
def test_a_value_that_upstream_gives_a_meaning_passes(name, value):
    assert flags(extra_args={name: value})[name] == [value]


@pytest.mark.parametrize("name", NUMBERS)
def test_every_number_has_a_range(name):
    release, kind = NUMBERS[name]
    unit = "s" * (kind == "duration")
    assert range_problems(release, {name: [f"1{unit}"]}) == []
    try:
        flags(kubernetes_version=release.series, extra_args={name: f"-1{unit}"})
    except NodefitError as error:
        assert (name in MAY_BE_NEGATIVE, f"--{name}" in str(error)) == (False, True)
    else:
        assert name in MAY_BE_NEGATIVE


@given(st.sampled_from(sorted(NUMBERS)), st.text("0123456789.+-smhe", max_size=6))
def test_any_value_is_judged_without_a_crash(name, value):
    assert all(problem.flag == name for problem in range_problems(NUMBERS[name][0], {name: [value]}))
