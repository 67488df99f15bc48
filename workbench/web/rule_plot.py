"""Does the interval clear the threshold? One rule, with its passing side shaded."""

from workbench.analysis.figures import exact_figure, marks_of
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import COMPARISON_KINDS
from workbench.web import charts
from workbench.web.bars import Axis, axis_of, drawable, passing_side
from workbench.web.charts import Figure

_FULL_HEIGHT = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}


def rule_plot(decision: Decision) -> Figure:
    signed = decision.kind in COMPARISON_KINDS
    drawn, zoom = drawable(decision), axis_of([decision], signed=signed)
    # A difference of rates is in points, for which Plotly has no format.
    scale = 100 if signed and drawn.unit == "rate" else 1
    marks = marks_of(drawn)
    line = {"type": "line", "line": {"color": "var(--ink)", "width": 1.5}, **_FULL_HEIGHT}
    shade = {"type": "rect", "fillcolor": "var(--passing)", "line": {"width": 0}, **_FULL_HEIGHT}
    sides = [side] if (side := passing_side(drawn, zoom)) else []
    note = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False, "font": {"color": "var(--ink)"}}
    side_sign = "" if signed else "≥ " if getattr(drawn, "direction", None) == "min" else "≤ "
    words = [side_sign + exact_figure(x, drawn.unit, signed=signed) for x in marks]
    hover = {"hovertext": charts.hover_text(decision, signed=signed), "hoverinfo": "text"}
    return charts.figure(
        [trace | hover for trace in _traces(drawn, zoom, scale, charts.STATE_COLOURS[decision.state])],
        xaxis=_axis(drawn, zoom, scale),
        yaxis={"visible": False, "range": [-1, 1], "fixedrange": True},
        shapes=[
            *(shade | {"x0": start * scale, "x1": end * scale} for start, end in sides),
            *(line | {"x0": x * scale, "x1": x * scale} for x in marks),
        ],
        annotations=[note | {"x": x * scale, "text": text} for x, text in zip(marks, words, strict=True)],
        margin={"l": 22, "r": 22, "t": 18, "b": 22},
        uirevision=str(zoom),
    )


def _traces(drawn: Metric, zoom: Axis, scale: int, colour: str) -> list[Figure]:
    lower, upper = drawn.interval.lower, drawn.interval.upper
    traces: list[Figure] = []
    if lower is not None or upper is not None:
        left = (zoom.low, "triangle-left") if lower is None else (lower, "line-ns-open")
        right = (zoom.high, "triangle-right") if upper is None else (upper, "line-ns-open")
        ends = {"symbol": [left[1], right[1]], "size": 11, "color": colour, "line": {"width": 1.5, "color": colour}}
        span = {"mode": "lines+markers", "line": {"color": colour, "width": 2.5}, "cliponaxis": False}
        traces.append({"x": [left[0] * scale, right[0] * scale], "y": [0, 0], "marker": ends, **span})
    if drawn.estimate is not None:
        dot = {"size": 9, "color": colour}
        traces.append({"x": [drawn.estimate * scale], "y": [0], "mode": "markers", "marker": dot})
    return traces


def _axis(drawn: Metric, zoom: Axis, scale: int) -> Figure:
    axis = charts.axis(drawn.unit, range=[zoom.low * scale, zoom.high * scale], nticks=6, automargin=False)
    axis |= {"showgrid": False, "showline": True, "ticks": "outside", "ticklen": 3, "tickcolor": "var(--line)"}
    if scale != 1:
        axis |= {"tickformat": ".4~f", "ticksuffix": " pts"}
    if drawn.unit == "count":
        axis |= {"tickformat": ",d", "dtick": max(1, round((zoom.high - zoom.low) / 5))}
    return axis | {"tickfont": {"size": 11}}
