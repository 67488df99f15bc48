"""Expected intervals come from scipy.stats, or from sampling the Dirichlet weights directly."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.stats import beta, fisher_exact

from tests.support.intervals import counts, ends, exact, sampled
from tests.support.runs import CRASH, EXCLUDED, NOT_RUN, UNJUDGED, build, make_values
from workbench.analysis.case_bounds import case_bounds
from workbench.analysis.methods import METHODS, method_of
from workbench.analysis.metrics import estimate_metric
from workbench.analysis.outcomes import count_outcomes, criterion_outcomes
from workbench.analysis.slices import slice_metrics
from workbench.analysis.specs import all_specs, spec_named
from workbench.records.cases import Artifact, Case
from workbench.records.metrics import Interval, Metric, MetricSpec
from workbench.records.values import values_of

COST = MetricSpec("cost", "mean", source="cost_usd")


def estimate(values, spec="ok", events=frozenset(), level=0.95):
    return estimate_metric(spec_named(values, spec) if isinstance(spec, str) else spec, values, level, events)


def test_a_rate_bounds_missing_cases_and_drops_excluded_ones():
    metric = estimate(make_values({"ok": [True] * 40 + [False] * 5 + [CRASH, NOT_RUN, UNJUDGED] + [EXCLUDED] * 2}))
    assert counts(metric) == (50, 48, 45, 3)
    assert (metric.estimate, metric.n_false) == (pytest.approx(40 / 45), 5)
    assert ends(metric) == pytest.approx((exact(40, 48)[0], exact(43, 48)[1]))


@pytest.mark.parametrize(("events", "true", "bad"), [(frozenset(), 2, 98), (frozenset({"ok"}), 12, 12)])
def test_a_crash_that_counts_as_a_failure_takes_the_bad_value(events, true, bad):
    run, cases, observations = build({"ok": [False] * 88 + [True] * 2 + [CRASH] * 10})
    values = values_of(replace(run, evaluators=(replace(run.evaluators[0], errors_fail=True),)), cases, observations)
    metric = estimate(values, events=events)
    assert (metric.n_missing, metric.n_false) == (0, bad)
    assert ends(metric) == pytest.approx(exact(true, 100))


def test_only_the_missing_repeat_is_filled():
    values = make_values({"ok": [(True, True)] * 20 + [(True, False)] * 6 + [(True, CRASH)] * 3 + [(True, EXCLUDED)]})
    metric = estimate(values)
    assert (counts(metric), metric.n_flaky, metric.estimate) == ((30, 30, 27, 3), 6, pytest.approx(24 / 27))
    assert ends(metric) == pytest.approx(sampled([1] * 21 + [0.5] * 9, [1] * 24 + [0.5] * 6, 0, 1), abs=0.003)


def test_one_failed_repeat_bounds_a_case_that_must_pass_them_all():
    values = make_values({"ok": [(True, True)] * 16 + [(True, False), (False, CRASH), (True, CRASH), (True, CRASH)]})
    metric = estimate(values, MetricSpec("all", "every_replicate", ("ok",)))
    assert counts(metric) == (20, 20, 17, 3)
    assert ends(metric) == pytest.approx((exact(16, 20)[0], exact(18, 20)[1]))


def test_every_criterion_skips_those_that_do_not_apply():
    rows = [(True, True), (True, EXCLUDED), (False, UNJUDGED), (True, UNJUDGED), (EXCLUDED, EXCLUDED)]
    values = make_values(dict(zip("ab", zip(*rows, strict=True), strict=True)))
    metric = estimate(values, MetricSpec("all", "every_criterion", ("a", "b")))
    assert (counts(metric), metric.n_false) == ((5, 4, 3, 1), 1)
    assert ends(metric) == pytest.approx((exact(2, 4)[0], exact(3, 4)[1]))


def test_the_steps_of_a_trajectory_that_was_cut_short_are_missing():
    run, cases, observations = build({"ok": [True, True]})
    traced = [
        replace(each, artifacts=(Artifact("agent_trajectory/v1", {"steps": [{}] * 3, "truncated": cut}),))
        for each, cut in zip(observations, (False, True), strict=True)
    ]
    bounds = case_bounds(MetricSpec("steps", "mean", source="agent_steps", cap=10), values_of(run, cases, traced))
    assert (bounds.missing.tolist(), bounds.low.tolist(), bounds.high.tolist()) == ([False, True], [3, 3], [3, 10])


def test_a_score_outside_its_range_voids_the_bound_that_rests_on_it():
    scores = [0.2, 0.5, 0.9, 0.7] * 5
    inside = estimate(make_values({"ok": scores}, ranges={"ok": (0, 1)}))
    assert ends(inside) == pytest.approx(sampled(scores, scores, 0, 1), abs=0.003)
    outside = estimate(make_values({"ok": [*scores, 1.5]}, ranges={"ok": (0, 1)}))
    assert outside.interval.upper is None
    assert outside.interval.lower > 0
    assert "outside the declared range" in outside.notes[0]


def test_a_cost_has_an_upper_bound_only_under_a_cap_and_a_crash_is_never_cheap():
    costs = [1.0, 2.0, 9.0] * 10 + [0.5]
    values = make_values({"ok": [True] * 30 + [CRASH]}, usage={"cost_usd": costs})
    plain, capped = estimate(values, COST), estimate(values, replace(COST, cap=5))
    assert (counts(plain), plain.estimate, plain.interval.upper) == ((31, 31, 30, 1), 4, None)
    assert plain.interval.lower == pytest.approx(sampled(costs, costs, 0, 0)[0], rel=0.01)
    assert ends(capped) == pytest.approx(sampled([1, 2, 5] * 10 + [0.5], [1, 2, 5] * 10 + [5], 0, 5), rel=0.01)
    assert "10 cases over" in capped.notes[0]


def test_cost_per_accepted_loses_its_upper_bound_when_the_ceiling_is_exceeded():
    values = make_values({"ok": [True, True, True, False] * 50}, usage={"cost_usd": [3.0] * 200})
    spec = MetricSpec("each", "cost_per_accepted", ("ok",), "cost_usd", cap=5)
    within = estimate(values, spec)
    assert within.interval.lower < within.estimate == 4 < within.interval.upper
    assert estimate(values, replace(spec, cap=2)).interval.upper is None


def test_a_quantile_leaves_out_the_latency_of_a_crash():
    values = make_values({"ok": [True] * 20 + [CRASH]}, usage={"latency_ms": [*map(float, range(1, 21)), 0.0]})
    metric = estimate(values, "median_latency")
    # Of 21 cases the exact 95% interval for a median runs from rank 6 to rank 16.
    assert (counts(metric), metric.estimate, ends(metric)) == ((21, 21, 20, 1), 10, (5, 16))


def test_copies_of_a_case_in_one_cluster_add_no_evidence():
    cases = [Case(f"c{index}", index, group_id=f"g{index // 10}") for index in range(200)]
    metric = estimate(make_values({"ok": [True] * 180 + [False] * 20}, cases=cases))
    assert (metric.n_clusters, ends(metric)) == (20, pytest.approx(exact(18, 20)))
    assert "none larger than 10 cases" in metric.notes[0]


def test_undeclared_metrics_follow_from_what_was_recorded():
    def ids(**options):
        return [spec.id for spec in all_specs(make_values({"ok": [True]}, **options))]

    p50 = MetricSpec("p50", "quantile", source="latency_ms", quantile=0.5)
    assert ids() == ["ok"]
    assert ids(usage={"cost_usd": [1.0]}, specs=[COST]) == ["ok", "cost", "cost_per_task"]
    assert ids(usage={"latency_ms": [1.0]}, specs=[p50]) == ["ok", "p50", "mean_latency"]


def test_a_metric_that_cannot_be_recomputed_is_reused_at_its_own_level_only():
    stored = Metric(metric="auc", estimate=0.9, interval=Interval(0.8, 0.95), confidence_level=0.95, method="x_y@1")
    values = make_values({"ok": [0.3, 0.8]}, specs=[MetricSpec("auc", "ranking", ("ok",))], metrics=(stored,))
    assert estimate(values, "auc") == stored
    other = estimate(values, "auc", level=0.99)
    assert (other.estimate, ends(other), other.unsupported_reasons) == (0.9, (None, None), ("unsupported_method",))
    assert method_of(stored.method).name == "X y"


CELLS = st.sampled_from([True, True, False, CRASH, NOT_RUN, UNJUDGED, EXCLUDED])
ROWS = st.integers(1, 3).flatmap(lambda repeats: st.lists(st.tuples(*[CELLS] * repeats), min_size=1, max_size=25))


@given(ROWS, st.booleans())
def test_counts_agree_with_the_case_lists(rows, event):
    values, events = make_values({"ok": rows}), frozenset({"ok"} if event else ())
    listed = count_outcomes(criterion_outcomes(values, values.run.evaluators[0], events))
    metric = estimate(values, events=events)
    assert metric.method in METHODS
    assert (metric.n_false, metric.n_excluded) == (listed["failed"], listed["excluded"])
    assert metric.n_missing == listed["errored"] + listed["not_run"]
    assert metric.n_missing == case_bounds(values.run.specs[0], values, events).missing.sum()


@given(ROWS, st.data(), st.booleans())
def test_losing_an_observation_never_improves_a_bound(rows, data, clustered):
    costs = data.draw(st.lists(st.floats(0, 9), min_size=len(rows), max_size=len(rows)))
    cases = [Case(f"c{index}", index, group_id=f"g{index % 4}" if clustered else None) for index in range(len(rows))]
    rows = [(True, *rows[0][1:]), *rows[1:]]
    before, after = (
        make_values({"ok": each}, cases=cases, usage={"cost_usd": costs})
        for each in (rows, [(CRASH, *rows[0][1:]), *rows[1:]])
    )
    for spec in (
        before.run.specs[0],
        COST,
        replace(COST, cap=5),
        MetricSpec("m", "every_replicate", ("ok",)),
        MetricSpec("m", "quantile", source="cost_usd", quantile=0.5),
        MetricSpec("m", "cost_per_accepted", ("ok",), cap=9),
    ):
        (lower, upper), (lower_after, upper_after) = ends(estimate(before, spec)), ends(estimate(after, spec))
        assert lower_after is None or lower_after <= lower + 1e-7
        assert upper_after is None or upper_after >= upper - 1e-7


def test_slices_are_tested_against_the_rest_and_small_ones_get_no_interval():
    topics = ["a"] * 100 + ["b"] * 100 + ["c"] * 5
    cases = [Case(f"c{index}", index, metadata={"topic": topic}) for index, topic in enumerate(topics)]
    verdicts = [True] * 95 + [False] * 5 + [True] * 70 + [False] * 30 + [True] * 5
    a, b, c = slice_metrics(make_values({"ok": verdicts}, cases=cases, slices=("metadata.topic", "route")), 0.95)
    assert b.scope == "slice/metadata.topic=b"
    assert ends(b) == pytest.approx((beta.ppf(0.025, 70, 31), beta.ppf(0.975, 71, 30)))
    assert b.p_value == pytest.approx(2 * fisher_exact([[70, 30], [100, 5]], "less").pvalue)
    assert (a.marked, b.marked) == (True, True)
    assert (c.estimate, ends(c), c.marked) == (1, (None, None), None)
