import numpy as np
import pytest

from tests.support.browser import client_for
from tests.support.commands import oloproof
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


def test_a_tails_words_stand_beside_what_they_rest_on(store):
    p95 = MetricSpec("p95", "quantile", source="latency_ms", quantile=0.95)
    times = [10.0, 50.0] * 200
    baseline, candidate = (
        decided_run(store, {"ok": [True] * 400}, usage={"latency_ms": each}, specs=[p95]).run_id
        for each in (times, times[::-1])
    )
    page = client_for(store.paths.root).get(f"/compare?candidate={candidate}&baseline={baseline}").text
    worded, paired = (row for row in page.split("<tr") if "<bdi>p95</bdi>" in row.partition("</th>")[0])
    assert "No clear change" in worded and "baseline 50.0 ms to 50.0 ms" in worded and "+40.0 ms" not in worded
    assert "+40.0 ms" in paired and "No clear change" not in paired
    printed = oloproof("compare", candidate, baseline, cwd=store.paths.root).stdout
    worded, paired = (line for line in printed.splitlines() if line.startswith("p95 ") and "quantile" not in line)
    assert "No clear change" in worded and "+40.0 ms" in paired and "No clear change" not in paired
    assert "p95: Each run's own interval: baseline 50.0 ms to 50.0 ms" in printed
