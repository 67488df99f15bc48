"""What Plotly figures share.

A figure is a plain dict. Colours are written `var(--token)`, and charts.js takes them from the
stylesheet, so one figure serves both themes. Every label that comes from data goes through `label`.
"""

import html
from typing import Any

from workbench.analysis.figures import denominator_text, estimate_text, interval_text, level_text
from workbench.records.jsontext import spelled_out
from workbench.records.metrics import Metric, Unit
from workbench.records.policy import State

type Figure = dict[str, Any]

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
    return html.escape(spelled_out(cut), quote=False).replace("%{", "%&#123;")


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
