"""Their metrics as ours. The numbers are never recomputed."""

from collections.abc import Sequence

from workbench.records.metrics import Interval, Metric, MetricSpec
from workbench.sources.published import shapes

_TYPES = {"BINARY_RATE": "rate"}


def spec_of(spec: shapes.Spec) -> MetricSpec:
    kind = _TYPES.get(spec.type, spec.type.lower())
    if spec.all_of:
        kind = "every_criterion"
    elif spec.over_replicates == "every":
        kind = "every_replicate"
    return MetricSpec(
        id=spec.id,
        type=kind,
        criteria=spec.all_of or ((spec.criterion,) if spec.criterion else ()),
        source=None if spec.source == "judgment" else spec.source,
        range=spec.range,
        cap=spec.cost_ceiling,
        quantile=spec.quantile,
    )


def metric_of(metric: shapes.Metric, specs: Sequence[MetricSpec]) -> Metric:
    spec = next((each for each in specs if each.id == metric.metric), None)
    # Over several repeats they store no failures at all, which is not the same as none.
    counts_failures = metric.type in ("BINARY_RATE", "OBSERVED_COUNT") and (
        metric.replicates == 1 or metric.observed_failures
    )
    return Metric(
        metric=metric.metric,
        scope=metric.scope,
        unit=spec.unit if spec else "rate" if metric.type == "BINARY_RATE" else "score",
        estimate=metric.estimate,
        interval=metric.interval or Interval(),
        confidence_level=metric.confidence_level,
        n_total=metric.n_total,
        n_eligible=metric.n_eligible,
        n_observed=metric.n_observed,
        n_missing=metric.n_missing,
        method=metric.method,
        n_false=metric.observed_failures if counts_failures else None,
        n_flaky=metric.n_flaky,
        n_clusters=metric.n_clusters,
        approximate=metric.approximate,
        unsupported_reasons=metric.unsupported_reasons,
        notes=tuple(f"{each.count:,} excluded: {each.reason.replace('_', ' ')}." for each in metric.exclusions),
        marked=metric.fdr_marked,
        p_value=metric.fdr_p_value,
    )
