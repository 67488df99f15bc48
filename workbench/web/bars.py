"""The geometry of an interval against its threshold, shared by the SVG bars and the Plotly plots."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter

from msgspec.structs import replace

from workbench.analysis.figures import marks_of
from workbench.records.gates import Decision
from workbench.records.metrics import Interval, Metric
from workbench.records.values import MAX_MAGNITUDE

_PADDING = 0.12


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def percent(self, value: float) -> float:
        return round(min(max((value - self.low) / (self.high - self.low), 0), 1) * 100, 2)


@dataclass(frozen=True)
class Bar:
    """In percent of the width. An absent bound runs to the edge, and is drawn open."""

    span: tuple[float, float] | None
    open_ends: tuple[bool, bool]
    point: float | None
    marks: list[float]
    passing: tuple[float, float] | None


def drawable(metric: Metric) -> Metric:
    """A count rule is drawn as its failures, which the missing cases could raise, against its limit."""
    if not isinstance(metric, Decision) or metric.kind != "observed_count":
        return metric
    failures = metric.n_false or 0
    interval = Interval(failures, failures + metric.n_missing)
    return replace(
        metric, unit="count", estimate=failures, interval=interval, threshold=metric.max_failures, direction="max"
    )


def axis_of(metrics: Iterable[Metric], *, signed: bool = False, including: Iterable[float | None] = ()) -> Axis:
    """Zoomed to the intervals and what they are held against."""
    values = [value for value in including if value is not None]
    drawn = list(map(drawable, metrics))
    for metric in drawn:
        own = (metric.estimate, metric.interval.lower, metric.interval.upper, *marks_of(metric, signed=signed))
        values += [value for value in own if value is not None]
    values = [min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE) for value in values]
    low, high = min(values, default=0), max(values, default=1)
    padding = (high - low) * _PADDING or abs(high) * _PADDING or 1
    # The padding stops just past what a rate or a count can be, where a tick would mislead.
    floor = -padding / 4 if low >= 0 and not signed else -math.inf
    ceiling = 1 + padding / 4 if high <= 1 and all(metric.unit == "rate" for metric in drawn) else math.inf
    return Axis(max(low - padding, floor), min(high + padding, ceiling))


def shared_axes(decisions: Iterable[Decision]) -> Callable[[Decision], Axis]:
    """One axis for all the decisions of a rule, so that their bars compare down a column."""
    rule = attrgetter("rule_id", "metric", "kind", "unit")
    by_rule = defaultdict(list)
    for each in decisions:
        by_rule[rule(each)].append(each)
    axes = {key: axis_of(group) for key, group in by_rule.items()}
    return lambda decision: axes[rule(decision)]


def passing_side(metric: Metric, axis: Axis) -> tuple[float, float] | None:
    if not isinstance(metric, Decision) or not (marks := marks_of(metric)):
        return None
    if len(marks) == 2:
        return marks[0], marks[1]
    return (marks[0], axis.high) if metric.direction == "min" else (axis.low, marks[0])


def bar_of(metric: Metric, axis: Axis | None = None, signed: bool = False, against: float | None = None) -> Bar:
    metric = drawable(metric)
    axis = axis or axis_of([metric], signed=signed, including=[against])
    lower, upper = metric.interval.lower, metric.interval.upper
    span = (0 if lower is None else axis.percent(lower), 100 if upper is None else axis.percent(upper))
    passing = passing_side(metric, axis)
    return Bar(
        span=None if lower is None and upper is None else span,
        open_ends=(lower is None, upper is None),
        point=None if metric.estimate is None else axis.percent(metric.estimate),
        marks=[axis.percent(mark) for mark in (marks_of(metric, signed=signed) if against is None else [against])],
        passing=(axis.percent(passing[0]), axis.percent(passing[1])) if passing else None,
    )
