"""Charts as inline SVG. They run no script, and take their colours from `page.css`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from .terminal import one_line

if TYPE_CHECKING:
    from markupsafe import Markup

Label = Callable[[float], str]

_COLOURS = tuple(f"var(--{name})" for name in ("cpu", "memory", "warn", "bad", "good", "muted"))
# A chart is scaled to its box. At this width, its text can still be read on a phone.
_WIDTH, _FONT_SIZE, _LONGEST_NAME = 440, 13, 26
_TIME_LABELS = 4


def bar_chart(bars: Mapping[str, float], label: Label = "{:,g}".format) -> Markup:
    """One horizontal bar for each name, from the top down."""
    import pygal

    chart = pygal.HorizontalBar(**_settings(label), height=24 + 32 * len(bars), show_legend=False)
    chart.config(show_x_labels=False, margin_right=8)
    chart.x_labels = [f"{one_line(name)[:_LONGEST_NAME]}: {label(value)}" for name, value in bars.items()][::-1]
    chart.add("", list(bars.values())[::-1])
    return _markup(chart)


def time_chart(series: Mapping[str, Sequence[tuple[float, float]]], label: Label = "{:,g}".format) -> Markup:
    """One line for each name. A point is a time in seconds since the epoch, and a value."""
    import pygal

    chart = pygal.XY(**_settings(label), height=260, show_dots=False, legend_at_bottom=True, max_scale=6)
    times = [time for points in series.values() for time, value in points]
    first, last = min(times, default=0), max(times, default=0)
    pattern = "%H:%M" if last - first < 24 * 3600 else "%b %d %H:%M"
    moments = sorted({first + (last - first) * step / (_TIME_LABELS - 1) for step in range(_TIME_LABELS)})
    chart.x_labels = [
        {"value": at, "label": datetime.fromtimestamp(at, timezone.utc).strftime(pattern)} for at in moments
    ]
    for name, points in (series or {"": ()}).items():
        chart.add(one_line(name), list(points))
    return _markup(chart)


def line_chart(values: Sequence[float], label: Label = "{:,g}".format) -> Markup:
    """One line over steps that are numbered from 0."""
    import pygal

    chart = pygal.Line(**_settings(label), height=200, show_dots=False, show_legend=False, max_scale=5)
    chart.config(x_labels_major_every=1 + len(values) // 8, show_minor_x_labels=False)
    chart.x_labels = [str(step) for step in range(len(values))]
    chart.add("", list(values))
    return _markup(chart)


def _settings(label: Label) -> dict[str, Any]:
    from pygal.style import Style

    style = Style(
        background="transparent",
        plot_background="transparent",
        foreground="var(--muted)",
        foreground_strong="var(--muted)",
        foreground_subtle="var(--line)",
        guide_stroke_color="var(--line)",
        major_guide_stroke_color="var(--line)",
        colors=_COLOURS,
        value_colors=_COLOURS,
        opacity=1,
        stroke_opacity=1,
        stroke_width=2,
        font_family="system-ui, sans-serif",
        **{f"{part}_font_size": _FONT_SIZE for part in ("label", "major_label", "legend", "no_data")},
    )
    return {
        "style": style,
        "width": _WIDTH,
        "margin": 8,
        "margin_right": 36,
        "js": [],
        "include_x_axis": True,
        "value_formatter": label,
        "truncate_label": -1,
        "truncate_legend": _LONGEST_NAME,
        "min_scale": 2,
        "disable_xml_declaration": True,
    }


def _markup(chart: Any) -> Markup:
    """The library builds an XML tree, which escapes the names. Its script only holds settings for tooltips."""
    from markupsafe import Markup

    def without_scripts(root: Any) -> Any:
        for definitions in root.findall("defs"):
            for script in definitions.findall("script"):
                definitions.remove(script)
        for title in root.findall("title"):
            root.remove(title)
        return root

    chart.add_xml_filter(without_scripts)
    return Markup(chart.render(is_unicode=True))
