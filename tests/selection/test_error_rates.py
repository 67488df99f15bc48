"""The promises of docs/choosing.md, by seeded simulation through the real selection."""

import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from tests.support.runs import make_values
from workbench.analysis.selection.choice import select
from workbench.records.policy import Policy, Rule
from workbench.records.selection import Objective

SIZE = 400
TEMPLATE = make_values({"ok": [True] * SIZE}, usage={"cost_usd": [1.0] * SIZE})
FLOOR = Policy((Rule("works", "ok", threshold=0.8),))
BEST = Objective("ok", "maximize")


@pytest.fixture(autouse=True)
def no_plans(monkeypatch):
    """Counting the cases that a rule lacks changes no state, and would take nearly all of the time."""
    monkeypatch.setattr("workbench.analysis.decisions.plan_for", lambda *_: None)


def drawn(verdicts):
    """A candidate per row."""
    return {
        f"c{index}": dataclasses.replace(
            TEMPLATE, run=replace(TEMPLATE.run, run_id=f"run_{index}"), series=TEMPLATE.series | {"value:ok": row * 1.0}
        )
        for index, row in enumerate(verdicts)
    }


def consistent_with(promise, wrong, trials):
    return stats.binomtest(wrong, trials, promise, alternative="greater").pvalue > 0.01


def test_a_candidate_just_under_the_floor_qualifies_no_more_often_than_promised():
    random, trials = np.random.default_rng(1), 500
    selections = [select(drawn(random.random((5, SIZE)) < 0.7999), FLOOR, BEST) for _ in range(trials)]
    corrected = sum(each.selected is not None for each in selections)
    uncorrected = sum(bool(each.selected or "uncorrected" in [note.kind for note in each.notes]) for each in selections)
    assert consistent_with(0.025, corrected, trials)
    # The simulation can tell: without the correction the same draws break the promise.
    assert not consistent_with(0.025, uncorrected, trials)


def test_equal_candidates_get_an_established_lead_no_more_often_than_promised():
    random, trials = np.random.default_rng(2), 500
    selections = [select(drawn(random.random((3, SIZE)) < [[0.92], [0.92], [0.5]]), FLOOR, BEST) for _ in range(trials)]
    assert all(each.runner_up for each in selections)
    assert consistent_with(0.025, sum(each.outcome == "lead_established" for each in selections), trials)


def test_a_real_lead_is_usually_established():
    random = np.random.default_rng(3)
    selections = [select(drawn(random.random((3, SIZE)) < [[0.97], [0.88], [0.88]]), FLOOR, BEST) for _ in range(40)]
    assert sum((each.selected, each.outcome) == ("c0", "lead_established") for each in selections) >= 36
