"""What does meeting a requirement cost? Each candidate's objective against one rule, both with their intervals."""

from dataclasses import dataclass
from itertools import pairwise

from workbench.analysis.figures import marks_of
from workbench.analysis.selection.wording import role_word
from workbench.analysis.sentences import STATE_WORDS, requirement_text
from workbench.records.gates import Decision
from workbench.records.metrics import Metric, Unit
from workbench.records.policy import State
from workbench.records.selection import Candidate, Selection
from workbench.web import charts
from workbench.web.bars import Axis, axis_of, drawable, passing_side
from workbench.web.charts import Figure
from workbench.web.point_labels import Spot, place_labels

_LONGEST_NAME = 26


@dataclass(frozen=True)
class _Point:
    candidate: Candidate
    decision: Decision
    requirement: Metric
    objective: Metric
    x: float
    y: float


def overall_state(candidate: Candidate) -> State:
    """What a point is drawn as, so that one which clears the plotted rule but breaks another does not look fit."""
    states = {each.state for each in candidate.decisions}
    order = (State.FAIL, State.MANUAL_REVIEW, State.INSUFFICIENT_EVIDENCE)
    return next((each for each in order if each in states), State.PASS)


def trade_off_plot(selection: Selection, rule_id: str) -> Figure:
    decided = [(each, one) for each in selection.best_first for one in each.decisions if one.rule_id == rule_id]
    points = [point for pair in decided if (point := _point(*pair))]
    rule = decided[0][1]
    drawn, objective = drawable(rule), selection.objective
    across, up = axis_of(decision for _, decision in decided), axis_of(each.objective for each in points)
    better = "lower" if objective.minimizes else "higher"
    measured = f"{rule.metric}, failed cases" if rule.kind == "observed_count" else rule.metric
    best = _frontier(points, drawn, objective.minimizes)
    shapes, region_label = _region(rule, across)
    return charts.figure(
        [_frontier_line(best), *_markers(points)],
        xaxis=_axis(drawn.unit, across, measured),
        yaxis=_axis(selection.unit, up, f"{objective.metric} ({better} is better)"),
        shapes=shapes,
        annotations=[*region_label, *_names(points, best, across, up)],
        margin={"l": 8, "r": 12, "t": 22, "b": 8},
        uirevision=f"{selection.digest}{rule_id}",
    )


def _frontier(points: list[_Point], rule: Metric, minimizes: bool) -> list[_Point]:
    """The points that no other beats on both counts, from the best on the requirement to the best on the objective."""
    across, up = -1 if getattr(rule, "direction", None) == "min" else 1, 1 if minimizes else -1
    best: list[_Point] = []
    for point in sorted(points, key=lambda each: (across * each.x, up * each.y)):
        if not best or up * point.y < up * best[-1].y:
            best.append(point)
    return best


def _point(candidate: Candidate, decision: Decision) -> _Point | None:
    requirement, objective = drawable(decision), candidate.objective
    if objective is None or objective.estimate is None or requirement.estimate is None:
        return None
    return _Point(candidate, decision, requirement, objective, requirement.estimate, objective.estimate)


def _axis(unit: Unit, zoom: Axis, title: str) -> Figure:
    cents = {"tickformat": "$,.2f"} if unit == "usd" and 0.1 <= zoom.high - zoom.low < 8 else {}
    heading = {"text": charts.label(title), "font": {"size": 12}, "standoff": 10}
    return charts.axis(unit, range=[zoom.low, zoom.high], title=heading, showline=True, ticklabelstandoff=4, **cents)


def _region(rule: Decision, across: Axis) -> tuple[list[Figure], list[Figure]]:
    drawn = drawable(rule)
    side = passing_side(drawn, across)
    if side is None:
        return [], []
    floor = side[1] == across.high
    threshold = side[0] if floor else side[1]
    tall = {"yref": "paper", "y0": 0, "y1": 1}
    shapes = [
        {
            "type": "rect",
            "x0": side[0],
            "x1": side[1],
            "fillcolor": "var(--passing)",
            "line": {"width": 0},
            "layer": "below",
            **tall,
        },
        {"type": "line", "x0": threshold, "x1": threshold, "line": {"color": "var(--ink)", "width": 1.25}, **tall},
    ]
    text = charts.label(requirement_text(rule))
    above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return shapes, [{"x": threshold, "text": text, "font": {"color": "var(--ink)", "size": 12}, **above}]


def _frontier_line(best: list[_Point]) -> Figure:
    return {
        "name": "frontier",
        "x": [each.x for each in best],
        "y": [each.y for each in best],
        "mode": "lines",
        "line": {"color": "var(--ink-soft)", "width": 1.25, "dash": "dot"},
        "hoverinfo": "skip",
    }


def _markers(points: list[_Point]) -> list[Figure]:
    traces = []
    for state in State:
        if not (own := [each for each in points if overall_state(each.candidate) == state]):
            continue
        colour = charts.STATE_COLOURS[state]
        whisker = {"thickness": 1.25, "width": 2.5}
        traces.append(
            {
                "x": [each.x for each in own],
                "y": [each.y for each in own],
                "error_x": charts.error_bars([each.requirement for each in own], colour) | whisker,
                "error_y": charts.error_bars([each.objective for each in own], colour) | whisker,
                "mode": "markers",
                "marker": {
                    "color": colour,
                    "size": [17 if each.candidate.rank == 1 else 10 for each in own],
                    "symbol": ["star" if each.candidate.rank == 1 else charts.STATE_SYMBOLS[state] for each in own],
                    "opacity": 1,
                    "line": {"width": 2 if state == State.INSUFFICIENT_EVIDENCE else 0},
                },
                "hovertext": list(map(_hover, own)),
                "hoverinfo": "text",
            }
        )
    return traces


def _hover(point: _Point) -> str:
    return "<br>".join(
        [
            f"<b>{charts.label(point.candidate.name)}</b>: {role_word(point.candidate).lower()}",
            f"{charts.label(point.decision.rule_id)}: {STATE_WORDS[point.decision.state]}",
            f"{charts.label(point.decision.metric)} {charts.hover_text(point.decision)}",
            f"{charts.label(point.objective.metric)} {charts.hover_text(point.objective)}",
        ]
    )


def _names(points: list[_Point], best: list[_Point], across: Axis, up: Axis) -> list[Figure]:
    def spot(x: float, y: float) -> Spot:
        return across.percent(x), up.percent(y)

    def ends(metric: Metric, middle: float) -> list[float]:
        return [middle if end is None else end for end in (metric.interval.lower, metric.interval.upper)]

    lines = [(spot(first.x, first.y), spot(second.x, second.y)) for first, second in pairwise(best)]
    for mark in marks_of(points[0].requirement) if points else ():
        lines.append((spot(mark, up.low), spot(mark, up.high)))
    for each in points:
        (left, right), (bottom, top) = ends(each.requirement, each.x), ends(each.objective, each.y)
        lines += [(spot(left, each.y), spot(right, each.y)), (spot(each.x, bottom), spot(each.x, top))]
    lengths = [min(len(each.candidate.name), _LONGEST_NAME) for each in points]
    shifts = place_labels([spot(each.x, each.y) for each in points], lengths, lines)
    return [_name(point, *shift) for point, shift in zip(points, shifts, strict=True) if shift]


def _name(point: _Point, right: float, up: float) -> Figure:
    text = charts.label(point.candidate.name, _LONGEST_NAME)
    return {
        "x": point.x,
        "y": point.y,
        "text": f"<b>{text}</b>" if point.candidate.rank == 1 else text,
        "xanchor": "left" if right > 0 else "right",
        "xshift": right,
        "yshift": up,
        "showarrow": False,
        "font": {"size": 12, "color": "var(--ink)" if point.candidate.qualifies else "var(--ink-soft)"},
    }
