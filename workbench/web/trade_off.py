"""What does meeting a requirement cost? Each candidate's objective against one rule, both with their intervals."""

from dataclasses import dataclass

from workbench.analysis.selection.wording import role_word
from workbench.analysis.sentences import STATE_WORDS, requirement_text
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.records.selection import Candidate, Selection
from workbench.web import charts
from workbench.web.bars import Axis, axis_of, drawable, passing_side
from workbench.web.charts import Figure

# Labels are kept apart on a plot of about this many pixels, the smallest at which it is drawn.
_WIDTH, _HEIGHT = 560, 300
_LETTER, _LINE, _CLEARANCE = 6.6, 15, 5
_LONGEST_NAME = 26

Box = tuple[float, float, float, float]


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
    shapes, region_label = _region(rule, across)
    return charts.figure(
        [_frontier_line(points, drawn, objective.minimizes), *_markers(points)],
        xaxis=charts.axis(drawn.unit, range=[across.low, across.high], title=_title(measured), showline=True),
        yaxis=charts.axis(
            selection.unit, range=[up.low, up.high], title=_title(f"{objective.metric} ({better} is better)")
        ),
        shapes=shapes,
        annotations=[*region_label, *_names(points, across, up)],
        margin={"l": 8, "r": 12, "t": 22, "b": 8},
        uirevision=f"{selection.digest}{rule_id}",
    )


def frontier(points: list[tuple[float, float]]) -> list[int]:
    """The indices of the points that no other beats on both counts, where lower is better, from left to right."""
    best: list[int] = []
    for index in sorted(range(len(points)), key=points.__getitem__):
        if not best or points[index][1] < points[best[-1]][1]:
            best.append(index)
    return best


def _point(candidate: Candidate, decision: Decision) -> _Point | None:
    requirement, objective = drawable(decision), candidate.objective
    if objective is None or objective.estimate is None or requirement.estimate is None:
        return None
    return _Point(candidate, decision, requirement, objective, requirement.estimate, objective.estimate)


def _title(text: str) -> Figure:
    return {"text": charts.label(text), "font": {"size": 12}, "standoff": 10}


def _region(rule: Decision, across: Axis) -> tuple[list[Figure], list[Figure]]:
    drawn = drawable(rule)
    side = passing_side(drawn, across)
    if side is None:
        return [], []
    floor = side[1] == across.high
    threshold = side[0] if floor else side[1]
    tall = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    shapes = [
        {"type": "rect", "x0": side[0], "x1": side[1], "fillcolor": "var(--passing)", "line": {"width": 0}, **tall},
        {"type": "line", "x0": threshold, "x1": threshold, "line": {"color": "var(--ink)", "width": 1.25}, **tall},
    ]
    text = charts.label(requirement_text(rule))
    above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return shapes, [{"x": threshold, "text": text, "font": {"color": "var(--ink)", "size": 12}, **above}]


def _frontier_line(points: list[_Point], rule: Metric, minimizes: bool) -> Figure:
    across = -1 if getattr(rule, "direction", None) == "min" else 1
    best = [
        points[index] for index in frontier([(across * each.x, each.y if minimizes else -each.y) for each in points])
    ]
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


def _names(points: list[_Point], across: Axis, up: Axis) -> list[Figure]:
    """Each name goes in the first corner of its point that is free. One with no room is left to the hover."""
    pixels = [(across.percent(each.x) * _WIDTH / 100, up.percent(each.y) * _HEIGHT / 100) for each in points]
    taken: list[Box] = [(x - 4, y - 4, x + 4, y + 4) for x, y in pixels]
    labels = []
    for point, (x, y) in zip(points, pixels, strict=True):
        width = min(len(point.candidate.name), _LONGEST_NAME) * _LETTER
        corners = [(right, rise) for rise in (1, -1, 2, -2) for right in (True, False)]
        free = next((corner for corner in corners if _fits(_box(x, y, width, *corner), taken)), None)
        if free:
            taken.append(_box(x, y, width, *free))
            labels.append(_name(point, *free))
    return labels


def _middle(rise: int) -> float:
    """How far above its point a label's middle is, `rise` lines up or down."""
    return (_CLEARANCE + (abs(rise) - 0.5) * _LINE) * (1 if rise > 0 else -1)


def _box(x: float, y: float, width: float, right: bool, rise: int) -> Box:
    left = x + _CLEARANCE if right else x - _CLEARANCE - width
    return left, y + _middle(rise) - _LINE / 2, left + width, y + _middle(rise) + _LINE / 2


def _fits(box: Box, taken: list[Box]) -> bool:
    inside = box[0] >= 0 and box[1] >= 0 and box[2] <= _WIDTH and box[3] <= _HEIGHT
    return inside and not any(box[0] < o[2] and o[0] < box[2] and box[1] < o[3] and o[1] < box[3] for o in taken)


def _name(point: _Point, right: bool, rise: int) -> Figure:
    text = charts.label(point.candidate.name, _LONGEST_NAME)
    return {
        "x": point.x,
        "y": point.y,
        "text": f"<b>{text}</b>" if point.candidate.rank == 1 else text,
        "xanchor": "left" if right else "right",
        "xshift": _CLEARANCE if right else -_CLEARANCE,
        "yshift": _middle(rise),
        "showarrow": False,
        "font": {"size": 12, "color": "var(--ink)" if point.candidate.qualifies else "var(--ink-soft)"},
    }
