"""Charts are safe to put into a page, whatever the names and figures."""

from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st

from ansible_collections.nodefit.autoscaler.plugins.plugin_utils._report.charts import bar_chart, time_chart

AMOUNTS = st.integers(0, 10**6).map(lambda cents: cents / 100)


@settings(max_examples=15, deadline=None)
@example(["<script>x</script>", "<img src=x>&amp;"], [0])
@example([], [])
@given(st.lists(st.text(st.characters(max_codepoint=0x2FF), max_size=20), max_size=3), st.lists(AMOUNTS, max_size=4))
def test_names_stay_text(names, amounts):
    points = [(1_800_000_000 + 3600 * hour, amount) for hour, amount in enumerate(amounts)]
    for chart in (bar_chart(dict(zip(names, amounts, strict=False))), time_chart(dict.fromkeys(names, points))):
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(chart).iter()}
        assert tags <= {"svg", "defs", "style", "g", "rect", "path", "text", "title", "desc", "circle"}


def test_a_name_is_shown_as_it_is():
    assert "<b>&: 1" in ElementTree.fromstring(bar_chart({"<b>&": 1})).itertext()
