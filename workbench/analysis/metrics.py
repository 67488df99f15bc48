"""The inference link: from a metric's cases to its estimate, interval and denominator."""

import math

import numpy as np
from msgspec.structs import replace

from workbench.analysis import methods
from workbench.analysis.case_bounds import UNBOUNDED, CaseBounds, case_bounds
from workbench.analysis.figures import counted, exact_figure, level_text
from workbench.analysis.specs import all_specs, recomputable
from workbench.records.metrics import GLOBAL, Interval, Metric, MetricSpec
from workbench.records.values import Floats, Mask, RunValues
from workbench.stats.bounds import Bounds
from workbench.stats.clusters import cluster_bounds
from workbench.stats.costs import cost_per_accepted_bounds, cost_per_accepted_estimate
from workbench.stats.means import mean_bounds, mean_estimate, t_bounds
from workbench.stats.quantiles import quantile_bounds, quantile_estimate
from workbench.stats.rates import rate_bounds

__all__ = ["all_specs", "case_bounds", "estimate_metric", "estimate_metrics", "measure"]


def estimate_metrics(values: RunValues, level: float, events: frozenset[str] = frozenset()) -> tuple[Metric, ...]:
    return tuple(estimate_metric(spec, values, level, events) for spec in all_specs(values))


def estimate_metric(spec: MetricSpec, values: RunValues, level: float, events: frozenset[str] = frozenset()) -> Metric:
    if recomputable(spec, values.run):
        return measure(case_bounds(spec, values, events), level)
    stored = next((each for each in values.run.metrics if each.metric == spec.id), None)
    if stored and stored.confidence_level in (level, None):
        return stored
    note = f"A {spec.type} metric cannot be recomputed here"
    note += f", and was stored at {level_text(stored.confidence_level)}." if stored else "."
    return replace(
        stored or Metric(metric=spec.id, unit=spec.unit, n_total=values.size),
        interval=Interval(),
        confidence_level=level,
        method=methods.UNSUPPORTED,
        unsupported_reasons=("unsupported_method",),
        notes=(note,),
    )


def measure(bounds: CaseBounds, level: float, *, scope: str = GLOBAL, approximate: bool = False) -> Metric:
    """The metric of these cases, or of these pairs. `approximate` allows a t interval for pairs with no range."""
    cases = bounds.eligible_only()
    method = method_for(cases, approximate=approximate)
    supported = method != methods.UNSUPPORTED
    observed = int(np.count_nonzero(cases.observed))
    return Metric(
        metric=cases.spec.id,
        scope=scope,
        unit=cases.spec.unit,
        estimate=point_estimate(cases, cases.observed),
        interval=Interval(*interval_of(cases, method, level)) if supported and cases.low.size else Interval(),
        confidence_level=level,
        n_total=bounds.low.size,
        n_eligible=cases.low.size,
        n_observed=observed,
        n_missing=cases.low.size - observed,
        method=method,
        n_false=None if cases.failed is None else int(np.count_nonzero(cases.failed)),
        n_flaky=0 if cases.flaky is None else int(np.count_nonzero(cases.flaky)),
        n_clusters=None if cases.groups is None else int(np.count_nonzero(np.bincount(cases.groups))),
        approximate=method == methods.PAIRED_T,
        unsupported_reasons=() if supported else _obstacles(cases),
        notes=_notes(cases, method),
    )


def method_for(cases: CaseBounds, *, approximate: bool = False) -> str:
    """Of eligible cases."""
    if obstacles := _obstacles(cases):
        plain_pairs = cases.paired and cases.spec.type == "mean" and cases.groups is None and not cases.voided
        allowed = approximate and plain_pairs and obstacles == ("unsupported_method",)
        return methods.PAIRED_T if allowed else methods.UNSUPPORTED
    if cases.spec.type == "cost_per_accepted":
        return methods.COST_RATIO
    if cases.spec.type == "quantile":
        return methods.PAIRED_QUANTILE if cases.paired else methods.QUANTILE
    if cases.groups is not None:
        return methods.PAIRED_CLUSTERED_MEAN if cases.paired else methods.CLUSTERED_MEAN
    if cases.paired:
        return methods.PAIRED_MEAN
    whole = cases.failed is not None and (cases.repeats == 1 or cases.spec.type == "every_replicate")
    return methods.EXACT_RATE if whole else methods.MEAN


def interval_of(cases: CaseBounds, method: str, level: float) -> Bounds:
    """Of eligible cases, by their own supported method."""
    if method == methods.EXACT_RATE:
        return rate_bounds(*rate_counts(cases), level)
    if method == methods.COST_RATIO:
        return cost_per_accepted_bounds(*costs_and_verdicts(cases), None if cases.voided else cases.spec.cap, level)
    if method in (methods.QUANTILE, methods.PAIRED_QUANTILE):
        known = cases.low[cases.observed]
        return quantile_bounds(known, cases.low.size - known.size, cases.spec.quantile or 0.5, level)
    if method == methods.PAIRED_T:
        return t_bounds(cases.value, level)
    if cases.groups is not None:
        return cluster_bounds(cases.low, cases.high, cases.groups, cases.range, level)
    if cases.low.dtype == np.int8:
        lows, highs = np.divmod(np.arange(9), 3)
        counts = np.bincount(3 * cases.low + cases.high + 4, minlength=9)
        return mean_bounds(lows - 1, highs - 1, cases.range, level, counts=counts)
    return mean_bounds(cases.low, cases.high, cases.range, level)


def rate_counts(cases: CaseBounds) -> tuple[int, int, int]:
    """True, settled and open cases. One failed part settles a case that must pass all, though others are missing."""
    unsettled = int(np.count_nonzero(cases.low != cases.high))
    return int(np.count_nonzero(cases.low)), cases.low.size - unsettled, unsettled


def costs_and_verdicts(cases: CaseBounds) -> tuple[Floats, Floats]:
    """Of cost per accepted task. Each is NaN where it is missing, whatever is known of the other."""
    assert cases.accepted is not None
    return np.where(cases.low == cases.high, cases.low, np.nan), cases.accepted.value


def point_estimate(cases: CaseBounds, among: Mask) -> float | None:
    """Over some or all of the observed cases."""
    known = cases.low[among]
    if not known.size:
        return None
    if cases.accepted is not None:
        return cost_per_accepted_estimate(known, cases.accepted.value[among])
    if cases.spec.type == "quantile":
        return quantile_estimate(known, cases.spec.quantile or 0.5)
    return mean_estimate(known)


def _obstacles(cases: CaseBounds) -> tuple[str, ...]:
    quantile, ratio = cases.spec.type == "quantile", cases.spec.type == "cost_per_accepted"
    found = {
        "unsupported_method": cases.repeats > 1 if quantile else not ratio and cases.range == UNBOUNDED,
        "unsupported_dependence_structure": cases.time_ordered or (cases.groups is not None and (quantile or ratio)),
    }
    return tuple(code for code, applies in found.items() if applies)


def _notes(cases: CaseBounds, method: str) -> tuple[str, ...]:
    spec, notes = cases.spec, []
    if spec.cap is not None and cases.capped is not None:
        over = counted(int(np.count_nonzero(cases.capped)), "case")
        notes.append(f"A capped mean: each value counts as at most {exact_figure(spec.cap, spec.unit)} ({over} over).")
    if cases.voided:
        notes.append("A value lies outside the declared range, which voids the bound that rests on it.")
    elif method in (methods.MEAN, methods.CLUSTERED_MEAN, methods.COST_RATIO) and math.isinf(cases.range[1]):
        notes.append("With no limit declared on one case's value, there is no upper bound.")
    elif method == methods.UNSUPPORTED and spec.type == "mean" and cases.range == UNBOUNDED:
        notes.append("A mean has no valid interval until its metric declares a `range` or a `cap`.")
    if method == methods.UNSUPPORTED and "unsupported_dependence_structure" in _obstacles(cases):
        notes.append(
            f"No method here gives its interval for {'time-ordered' if cases.time_ordered else 'clustered'} cases."
        )
    if spec.type == "quantile" and cases.paired:
        notes.append("A quantile of the per-case differences, not the difference of the two quantiles.")
    if cases.repeats > 1 and spec.type != "every_replicate":
        notes.append(f"Each case counts once, as the average of its {cases.repeats} repeats.")
    if cases.groups is not None and method != methods.UNSUPPORTED and cases.groups.size:
        largest = counted(int(np.bincount(cases.groups).max()), "case")
        notes.append(f"Assumes independent clusters, none larger than {largest}.")
    return tuple(notes)
