"""What Plotly figures share, and the plot of one rule.

A figure is a plain dict. Colours are written `var(--token)`, and charts.js takes them from the
stylesheet, so one figure serves both themes. Every label that comes from data goes through `label`.
"""

import html
from typing import Any, TypeAlias

from workbench.analysis.figures import denominator_text, estimate_text, interval_text, level_text, marks_of
from workbench.analysis.sentences import requirement_text
from workbench.records.gates import Decision
from workbench.records.metrics import Metric, Unit
from workbench.records.policy import COMPARISON_KINDS, State
from workbench.web.bars import axis_of, drawable, passing_side

Figure: TypeAlias = dict[str, Any]

STATE_COLOURS = {state: f"var(--{state.lower()})" for state in State}
STATE_SYMBOLS = {
    State.PASS: "circle",
    State.FAIL: "x",
    State.INSUFFICIENT_EVIDENCE: "circle-open",
    State.MANUAL_REVIEW: "diamond",
}
_TICKS: dict[Unit, Figure] = {
    "rate": {"tickformat": ".4~%"},
    "usd": {"tickformat": "$,.6~f"},
    "ms": {"tickformat": ",.4~f", "ticksuffix": " ms"},
}


def label(text: str, longest: int = 60) -> str:
    """Plotly reads labels as markup, and fills in `%{…}` in them."""
    cut = text if len(text) <= longest else text[: longest - 1] + "…"
    return html.escape(cut, quote=False).replace("%{", "%&#123;")


def axis(unit: Unit | None = None, **settings: Any) -> Figure:
    base = {"gridcolor": "var(--line-soft)", "linecolor": "var(--line)", "zeroline": False, "automargin": True}
    return base | (_TICKS.get(unit, {}) if unit else {}) | settings


def figure(traces: list[Figure], **layout: Any) -> Figure:
    """A point's `customdata` may be an address, which a click opens."""
    base = {
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": "var(--ink-soft)", "size": 12},
        "hoverlabel": {
            "bgcolor": "var(--surface)",
            "bordercolor": "var(--line)",
            "font": {"color": "var(--ink)"},
            "align": "left",
        },
        "hovermode": "closest",
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "showlegend": False,
        # Keeps the reader's zoom through a live refresh.
        "uirevision": "kept",
    }
    return {"data": traces, "layout": base | layout}


def error_bars(metrics: list[Metric], colour: str) -> Figure:
    """For `error_x` or `error_y` of a trace of these metrics' estimates. An absent bound has no whisker."""

    def reach(metric: Metric, bound: float | None) -> float:
        return 0 if bound is None or metric.estimate is None else abs(bound - metric.estimate)

    return {
        "type": "data",
        "array": [reach(each, each.interval.upper) for each in metrics],
        "arrayminus": [reach(each, each.interval.lower) for each in metrics],
        "color": colour,
        "thickness": 1.5,
        "width": 3,
    }


def hover_text(metric: Metric, *, signed: bool = False) -> str:
    interval = f"{level_text(metric.confidence_level)} interval {interval_text(metric, signed=signed)}"
    bounded = metric.interval.lower is not None or metric.interval.upper is not None
    estimate = estimate_text(metric, signed=signed)
    return f"<b>{estimate}</b>, {interval if bounded else 'no interval'}<br>{denominator_text(metric)}"


def rule_plot(decision: Decision) -> Figure:
    """Does the interval clear the threshold? The passing side is shaded."""
    drawn, zoom = drawable(decision), axis_of([decision])
    colour, lower, upper = STATE_COLOURS[decision.state], drawn.interval.lower, drawn.interval.upper
    signed = decision.kind in COMPARISON_KINDS
    hover = {"hovertext": hover_text(decision, signed=signed), "hoverinfo": "text"}
    traces: list[Figure] = []
    if lower is not None or upper is not None:
        ends = [zoom.low if lower is None else lower, zoom.high if upper is None else upper]
        symbols = [
            "triangle-left" if lower is None else "line-ns-open",
            "triangle-right" if upper is None else "line-ns-open",
        ]
        marker = {"symbol": symbols, "size": 10, "color": colour, "line": {"width": 2, "color": colour}}
        traces.append(
            {
                "x": ends,
                "y": [0, 0],
                "mode": "lines+markers",
                "line": {"color": colour, "width": 3},
                "marker": marker,
                **hover,
            }
        )
    if drawn.estimate is not None:
        marker = {"size": 11, "color": colour, "line": {"color": "var(--surface)", "width": 2}}
        traces.append({"x": [drawn.estimate], "y": [0], "mode": "markers", "marker": marker, **hover})
    full_height = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    marks = marks_of(drawn)
    shapes = [
        {"type": "line", "x0": x, "x1": x, "line": {"color": "var(--ink)", "width": 1.5}, **full_height} for x in marks
    ]
    if side := passing_side(drawn, zoom):
        shade = {"fillcolor": "var(--passing)", "line": {"width": 0}}
        shapes.insert(0, {"type": "rect", "x0": side[0], "x1": side[1], **shade, **full_height})
    notes = [
        {
            "x": x,
            "y": 1,
            "yref": "paper",
            "yanchor": "bottom",
            "showarrow": False,
            "text": label(requirement_text(decision)),
            "font": {"color": "var(--ink)", "size": 11},
        }
        for x in marks[:1]
    ]
    whole_ticks = (
        {"tickformat": ",d", "dtick": max(1, round((zoom.high - zoom.low) / 5))} if drawn.unit == "count" else {}
    )
    return figure(
        traces,
        xaxis=axis(
            drawn.unit,
            range=[zoom.low, zoom.high],
            nticks=6,
            showgrid=False,
            showline=True,
            ticks="outside",
            ticklen=3,
            tickcolor="var(--line)",
            tickfont={"size": 11},
            automargin=False,
            **whole_ticks,
        ),
        yaxis={"visible": False, "range": [-1, 1], "fixedrange": True},
        shapes=shapes,
        annotations=notes,
        margin={"l": 14, "r": 14, "t": 18, "b": 22},
        uirevision=f"{zoom}",
    )
