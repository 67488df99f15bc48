from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.analysis.diffs import diff
from workbench.analysis.figures import bound_texts, exact_figure, figure, interval_text, level_text
from workbench.records.gates import Decision
from workbench.records.metrics import Interval, Metric
from workbench.records.policy import State


def percent(text):
    return Decimal(text.removesuffix("%")) / 100


@given(st.integers(0, 10**9), st.integers(0, 10**9), st.integers(1, 9999))
def test_printed_bounds_hold_the_interval_and_fall_on_its_side_of_the_threshold(a, b, basis_points):
    lower, upper, threshold = Decimal(min(a, b)) / 10**9, Decimal(max(a, b)) / 10**9, Decimal(basis_points) / 10**4
    interval = Interval(float(lower), float(upper))
    decision = Decision(metric="m", rule_id="r", state=State.PASS, interval=interval, threshold=float(threshold))
    shown_lower, shown_upper = map(percent, bound_texts(decision))
    assert shown_lower <= lower and upper <= shown_upper
    assert (shown_lower.compare(threshold), shown_upper.compare(threshold)) == (
        lower.compare(threshold),
        upper.compare(threshold),
    )


def test_a_bound_just_short_of_the_threshold_is_not_rounded_onto_it():
    decision = Decision(metric="m", rule_id="r", state=State.FAIL, interval=Interval(0.85, 0.89996), threshold=0.9)
    assert interval_text(decision) == "85.000% to 89.996%"


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.875, "rate", "87.5%"),
        (0.9996, "rate", "99.960%"),
        (0.005, "rate", "0.50%"),
        (18, "usd", "$18.00"),
        (0.0281, "usd", "$0.0281"),
        (1234.5, "ms", "1,235 ms"),
        (-0.25, "score", "−0.250"),
        (None, "rate", "–"),
    ],
)
def test_figures(value, unit, text):
    assert figure(value, unit) == text


def test_thresholds_levels_and_open_intervals():
    assert [exact_figure(0.9, "rate"), exact_figure(0.0025, "rate"), exact_figure(0.5, "usd")] == [
        "90%",
        "0.25%",
        "$0.50",
    ]
    assert [level_text(0.95), level_text(1 - 0.05 / 3)] == ["95%", "98.33%"]
    assert interval_text(Metric(metric="m", unit="ms", interval=Interval(120.7, None))) == "at least 120 ms"


@given(st.text(), st.text())
def test_a_diff_loses_no_character_and_what_it_leaves_unmarked_is_shared(before, after):
    left, right = diff(before, after)
    assert ("".join(each.text for each in left), "".join(each.text for each in right)) == (before, after)
    assert "".join(each.text for each in left if not each.changed) == "".join(
        each.text for each in right if not each.changed
    )


def test_a_diff_marks_the_word_that_changed():
    left, right = diff("refund in 30 days", "refund in 14 days")
    assert [[each.text for each in side if each.changed] for side in (left, right)] == [["30"], ["14"]]


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1.7e308, "usd", "$1.7e+308"),
        (-2.5e29, "score", "−2.5e+29"),
        (3.21e-10, "score", "0.000000000321"),
        (5e-324, "ms", "4.94e-324 ms"),
        (float("inf"), "usd", "–"),
        (float("nan"), "rate", "–"),
    ],
)
def test_extreme_numbers_stay_short_and_never_read_as_zero(value, unit, text):
    assert figure(value, unit) == text


def test_a_tiny_threshold_and_a_huge_bound_keep_their_side():
    assert exact_figure(1e-300, "rate") == "1e-298%"
    assert (
        interval_text(Metric(metric="m", unit="score", interval=Interval(1.239e20, 1.241e20))) == "1.23e+20 to 1.25e+20"
    )
