import numpy as np
import pytest

from tests.support.decided import decided_run
from workbench.actions.comparing import pair, report_on
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy


@pytest.mark.parametrize(("slowdown", "trend"), [(0.7, "better"), (1.0, "unclear"), (1.5, "worse")])
def test_a_tail_reads_by_each_runs_own_quantile_not_by_the_tail_of_the_differences(store, slowdown, trend):
    draw = np.random.default_rng(5)
    p95 = MetricSpec("p95", "quantile", source="latency_ms", quantile=0.95)
    baseline, candidate = (
        decided_run(
            store,
            {"ok": [True] * 1000},
            usage={"latency_ms": (draw.lognormal(4, 0.5, 1000) * by).tolist()},
            specs=[p95],
        )
        for by in (1, slowdown)
    )
    report = report_on(store, pair(store, candidate, baseline), Policy())
    assert next(each for each in report.differences if each.metric == "p95").interval.lower > 0
    assert report.movements["p95"].trend == trend
