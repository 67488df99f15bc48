"""Metrics within parts of a suite. They are exploratory: a slice never gates a run."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from workbench.analysis import methods
from workbench.analysis.case_bounds import CaseBounds, case_bounds
from workbench.analysis.conditions import field_named, has_field, levels_of, scope_of
from workbench.analysis.metrics import measure, rate_counts
from workbench.analysis.specs import is_undeclared, recomputable
from workbench.records.conditions import Condition
from workbench.records.metrics import Interval, Metric
from workbench.records.values import Positions, RunValues
from workbench.stats.significance import false_discovery_marks, fisher_p_values

MAX_SLICE_VALUES = 100
"""Of a field with more values than this, the commonest are kept."""
FALSE_DISCOVERY_RATE = 0.10


def slices_of(values: RunValues, names: Iterable[str]) -> Iterator[tuple[str, Positions]]:
    """Each slice's scope and cases. A field that the run never recorded has none."""
    for name in names:
        if has_field(values, name):
            for value, positions in levels_of(field_named(values, name), MAX_SLICE_VALUES):
                yield scope_of(Condition(name, value)), positions


def measure_slice(bounds: CaseBounds, level: float, scope: str, support: int) -> Metric:
    metric = measure(bounds, level, scope=scope)
    if metric.n_eligible >= support:
        return metric
    return replace(metric, interval=Interval(), notes=(f"Under {support} eligible cases, so no interval is shown.",))


def slice_metrics(values: RunValues, level: float, events: frozenset[str] = frozenset()) -> list[Metric]:
    """Each declared metric in each declared slice. Plain rates are also tested against the rest of the run."""
    run = values.run
    slices = list(slices_of(values, run.slices))
    specs = [spec for spec in run.specs if slices and recomputable(spec, run) and not is_undeclared(spec)]
    metrics = []
    for spec in specs:
        whole = case_bounds(spec, values, events)
        for scope, positions in slices:
            part = whole.take(positions)
            metric = measure_slice(part, level, scope, run.min_slice_support)
            if metric.method == methods.EXACT_RATE and metric.n_eligible >= max(run.min_slice_support, 1):
                metric = replace(metric, p_value=_p_value(part, whole))
            metrics.append(metric)
    return _marked(metrics)


def _p_value(part: CaseBounds, whole: CaseBounds) -> float:
    true = int(np.count_nonzero(whole.eligible & (whole.low == 1)))
    false = int(np.count_nonzero(whole.eligible & (whole.high == 0)))
    unsettled = int(np.count_nonzero(whole.eligible)) - true - false
    counts = rate_counts(part.eligible_only())
    return float(fisher_p_values(*counts, all_successes=true, all_observed=true + false, all_missing=unsettled)[0])


def _marked(metrics: Sequence[Metric]) -> list[Metric]:
    p_values = [each.p_value for each in metrics if each.p_value is not None]
    marks = iter(false_discovery_marks(p_values, FALSE_DISCOVERY_RATE).tolist())
    return [each if each.p_value is None else replace(each, marked=next(marks)) for each in metrics]
