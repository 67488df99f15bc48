"""Agreement with recorded results of the published engine, and with independent Dirichlet bounds."""

import json

import numpy as np
import pytest
from pytest import approx

from tests.support.intervals import fill_missing
from workbench.stats.agreement import cohens_kappa
from workbench.stats.costs import cost_per_accepted_bounds, cost_per_accepted_estimate
from workbench.stats.means import mean_bounds
from workbench.stats.planning import plan_rate
from workbench.stats.quantiles import quantile_bounds, quantile_estimate
from workbench.stats.rates import rate_bounds
from workbench.stats.significance import false_discovery_marks


@pytest.fixture(scope="module")
def vectors(shared):
    families = json.loads((shared / "reference" / "vectors.json").read_bytes())["families"]

    def family(name, field="out"):
        assert families[name]
        return [(record["in"], record[field]) for record in families[name]]

    return family


def test_rates(vectors):
    for given, out in vectors("binary_rate"):
        assert rate_bounds(**given) == approx(out["interval"], abs=1e-9)


def check_mean(values, given, value_range, expected):
    filled = fill_missing(values + [np.nan] * given["missing"], value_range)
    found = mean_bounds(*filled, value_range, given["level"])
    assert found == approx(expected or value_range, abs=1e-8 * (value_range[1] - value_range[0]))


def test_means(vectors):
    for given, expected in vectors("bounded_mean", "dirichlet"):
        check_mean(given["values"], given, given["range"], expected)


def test_paired_scores(vectors):
    for given, expected in vectors("paired_bounded", "dirichlet"):
        span = given["score_range"][1] - given["score_range"][0]
        check_mean(given["differences"], given, (-span, span), expected)


def test_paired_binary_from_counts(vectors):
    for given, expected in vectors("paired_binary", "dirichlet"):
        counts = [given[kind] for kind in ("baseline_only", "concordant", "candidate_only", "missing")]
        found = mean_bounds([-1, 0, 1, -1], [-1, 0, 1, 1], (-1, 1), given["level"], counts=counts)
        assert found == approx(expected or (-1, 1), abs=1e-8)


def test_quantiles(vectors):
    for given, out in vectors("quantile"):
        assert list(quantile_bounds(**given)) == out["interval"]
        assert quantile_estimate(given["values"], given["q"]) == out["estimate"]


def test_cost_per_accepted(vectors):
    for given, out in vectors("cost_per_accepted"):
        assert cost_per_accepted_bounds(**given) == approx(out["interval"])
        assert cost_per_accepted_estimate(given["costs"], given["accepted"]) == approx(out["estimate"])


def test_false_discovery_marks(vectors):
    for given, out in vectors("fdr"):
        assert false_discovery_marks(given["p_values"], given["fdr"]).tolist() == out["marked"]


def test_cases_to_pass_a_threshold(vectors):
    for given, out in vectors("cases_for_threshold"):
        plan = plan_rate(round(1000 * given["assumed_rate"]), 1000, 0, given["threshold"], given["level"])
        passes = plan.side == {"min": "above", "max": "below"}[given["direction"]]
        assert (plan.even_odds if passes else None) == out["cases"]


def test_judges(vectors):
    for given, out in vectors("judge"):
        table = [given[kind] for kind in ("both_pass", "both_fail", "judge_only", "human_only")]
        assert cohens_kappa(*table) == approx(out["kappa"])
        assert rate_bounds(sum(table[:2]), sum(table), given["unjudged"], 0.95) == approx(out["agreement"])
