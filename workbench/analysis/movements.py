"""Which way a metric went between two runs, and whether that is for the better."""

from msgspec import Struct
from msgspec.structs import replace

from workbench.analysis.case_bounds import CaseBounds
from workbench.analysis.comparison_words import Trend, gap_between, trend_of
from workbench.analysis.figures import interval_text
from workbench.analysis.metrics import measure, point_estimate
from workbench.records.metrics import Metric
from workbench.records.policy import Policy


class Movement(Struct, frozen=True):
    """Each run's own estimate over the pairs that both observed, and which way the interval points."""

    baseline: float | None
    candidate: float | None
    trend: Trend
    lower_is_better: bool | None
    """None for a score that no rule gives a direction."""
    basis: str | None = None
    """What the trend rests on, where that is not the paired difference."""


def movement_of(
    now: CaseBounds, before: CaseBounds, difference: Metric, policy: Policy, events: frozenset[str]
) -> Movement:
    spec, both = now.spec, now.observed & before.observed
    ruled = any(rule.metric == spec.id and rule.kind != "equivalence" for rule in policy.rules)
    lower_is_better: bool | None = None
    if spec.unit != "score" or ruled:
        lower_is_better = not spec.criteria or (spec.type in ("rate", "mean") and spec.criteria[0] in events)
    basis = None
    if spec.type == "quantile" and spec.quantile != 0.5:
        # The p95 of the differences is positive even between equal systems, so each run's own p95 has to tell.
        candidate, baseline = (measure(side, policy.confidence_level) for side in (now, before))
        difference = replace(difference, interval=gap_between(candidate.interval, baseline.interval))
        basis = f"Each run's own interval: baseline {interval_text(baseline)}, candidate {interval_text(candidate)}."
    trend = trend_of(difference, lower_is_better=lower_is_better)
    return Movement(point_estimate(before, both), point_estimate(now, both), trend, lower_is_better, basis)
