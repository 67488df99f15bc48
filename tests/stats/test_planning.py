import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from workbench.stats.clusters import cluster_bounds
from workbench.stats.means import mean_bounds
from workbench.stats.planning import plan_equivalence, plan_mean, plan_quantile, plan_rate
from workbench.stats.quantiles import quantile_bounds

PAIRS = [-1, 0, 1]


@pytest.mark.parametrize(
    ("successes", "missing", "threshold"),
    [(94, 0, 0.9), (91, 0, 0.9), (100, 0, 0.99), (3, 0, 0.01), (55, 2, 0.5), (85, 1, 0.9), (0, 0, 0.02)],
)
def test_rate_plan_matches_a_search_of_every_size(successes, missing, threshold):
    plan = plan_rate(successes, 100 - missing, missing, threshold, 0.95)
    above = successes / 100 > threshold
    rate, bar = (successes / 100, threshold) if above else (1 - (successes + missing) / 100, 1 - threshold)
    sizes = np.arange(1, 9000)
    needed = stats.binom.isf(0.025, sizes, bar) + 1
    assert plan.side == ("above" if above else "below")
    assert plan.even_odds == sizes[np.round(sizes * rate) < needed][-1] + 1
    assert plan.likely == sizes[stats.binom.sf(needed - 1, sizes, rate) < 0.8][-1] + 1


def test_known_figures():
    assert plan_rate(94, 100, 0, 0.9, 0.95)[:2] == (243, 411)
    assert plan_rate(91, 100, 0, 0.9, 0.95)[:2] == (3563, 6973)
    assert plan_rate(5, 1000, 0, 0.01, 1 - 0.05 / 3).even_odds == 2312
    assert plan_mean(PAIRS, PAIRS, (-1, 1), -0.05, 0.95, counts=[10, 80, 10]).even_odds == 350
    assert plan_mean(PAIRS, PAIRS, (-1, 1), -0.02, 0.95, counts=[10, 80, 10]).even_odds == 2023


@pytest.mark.parametrize(
    ("plan", "obstacle"),
    [
        (lambda: plan_rate(90, 100, 0, 0.9, 0.95), "on_threshold"),
        (lambda: plan_rate(0, 100, 0, 0, 0.95), "on_threshold"),
        (lambda: plan_rate(89, 95, 5, 0.9, 0.95), "missing"),
        (lambda: plan_rate(0, 0, 0, 0.9, 0.95), "missing"),
        (lambda: plan_rate(501, 1000, 0, 0.5, 0.95), "beyond_cap"),
        (lambda: plan_mean([0.1, 0.2], [0.1, 0.2], (0, 1), 0.15, 0.95), "on_threshold"),
        (lambda: plan_mean([0.6, 0], [0.6, 1], (0, 1), 0.5, 0.95), "missing"),
        (lambda: plan_mean([], [], (0, 1), 0.5, 0.95), "missing"),
        (lambda: plan_mean([1, 2], [1, 2], (0, math.inf), 5, 0.95), "unbounded"),
        (lambda: plan_mean([0, 1], [0, 1], (0, 1), 0.4999, 0.95), "beyond_cap"),
        (lambda: plan_equivalence([0, 0.1], [0, 0.1], (-1, 1), 0.05, 0.95), "on_threshold"),
    ],
)
def test_rules_that_no_number_settles(plan, obstacle):
    found = plan()
    assert (found.even_odds, found.likely, found.obstacle) == (None, None, obstacle)


def test_only_the_likely_figure_may_be_beyond_the_cap():
    plan = plan_rate(504, 1000, 0, 0.5, 0.95)
    assert plan.even_odds < plan.cap and plan.likely is None and plan.obstacle is None


def test_a_constant_sample_needs_only_to_outweigh_one_unseen_case():
    needed = math.ceil(math.log(0.025) / math.log(0.95))
    assert plan_mean([0] * 9, [0] * 9, (-1, 1), -0.05, 0.95)[:2] == (needed, needed)
    assert plan_equivalence([0] * 9, [0] * 9, (-1, 1), 0.05, 0.95)[:2] == (needed, needed)


def assert_power(plan, settles, runs=150):
    for cases, power in ((plan.even_odds, 0.5), (plan.likely, 0.8)):
        found = np.mean([settles(cases) for _ in range(runs)])
        assert found == approx(power, abs=3 * math.sqrt(power * (1 - power) / runs))


def test_mean_plan_has_its_power():
    rng = np.random.default_rng(0)
    costs = rng.lognormal(0, 0.7, 40)
    plan = plan_mean(costs, costs, (0, 20), 1.3 * costs.mean(), 0.95)

    def settles(cases):
        drawn = rng.choice(costs, cases)
        return mean_bounds(drawn, drawn, (0, 20), 0.95).upper <= 1.3 * costs.mean()

    assert plan.side == "below"
    assert_power(plan, settles)


def test_equivalence_plan_has_its_power():
    rng = np.random.default_rng(0)
    plan = plan_equivalence(PAIRS, PAIRS, (-1, 1), 0.05, 0.95, counts=[10, 79, 11])

    def settles(cases):
        counts = rng.multinomial(cases, [0.1, 0.79, 0.11])
        lower, upper = mean_bounds(PAIRS, PAIRS, (-1, 1), 0.95, counts=counts)
        return lower > -0.05 and upper < 0.05

    assert plan.side == "within"
    assert_power(plan, settles)
    assert plan_equivalence(PAIRS, PAIRS, (-1, 1), 0.05, 0.95, counts=[20, 70, 10]).side == "below"


def test_cluster_plan_has_its_power():
    rng = np.random.default_rng(0)
    groups = (rng.random((30, 4)) < rng.beta(2, 0.5, (30, 1))).astype(float)
    values, threshold = groups.ravel(), groups.mean() - 0.06
    plan = plan_mean(values, values, (0, 1), threshold, 0.95, clusters=np.arange(120) // 4)

    def settles(cases):
        drawn = rng.choice(groups, math.ceil(cases / 4)).ravel()
        return cluster_bounds(drawn, drawn, np.arange(len(drawn)) // 4, (0, 1), 0.95).lower >= threshold

    assert plan.even_odds > 1.5 * plan_mean(values, values, (0, 1), threshold, 0.95).even_odds
    assert_power(plan, settles)


def test_quantile_plan_has_its_power_and_ties_meet_the_rule():
    rng = np.random.default_rng(0)
    latencies = np.arange(1, 101)
    plan = plan_quantile(latencies, 0, 0.9, 94, 0.95)
    settled = [quantile_bounds(rng.choice(latencies, plan.likely), 0, 0.9, 0.95).upper <= 94 for _ in range(500)]
    assert plan.side == "below" and np.mean(settled) == approx(0.82, abs=0.05)
    assert plan_quantile([7] * 4, 0, 0.9, 7, 0.95)[:3] == (36, 36, "below")
    assert plan_quantile([7] * 4, 0, 0.5, 7, 0.95, maximum=False)[:3] == (6, 6, "above")
