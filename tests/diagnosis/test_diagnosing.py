"""Diagnosing stored runs: what is searched, what is left out, what is kept, and the command."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from tests.support.commands import oloproof, oloproof_json
from tests.support.factors import support_run
from tests.support.results import imported
from tests.support.runs import CRASH, NOT_RUN, UNJUDGED, store_run
from workbench.actions.diagnosing import diagnose_run, values_with_words
from workbench.actions.gating import gate_run
from workbench.analysis.conditions import matching
from workbench.analysis.factors.groups import error_label
from workbench.records.cases import Case
from workbench.records.conditions import Condition
from workbench.records.diagnosis import Diagnosis
from workbench.records.errors import NotFoundError
from workbench.records.policy import Policy, Rule, State
from workbench.store.attached import read_attached
from workbench.store.runs import find_run

BAD = [index % 5 == 0 for index in range(200)]


def diagnosed(store, inputs=None, metadata=None, verdicts=None, **options):
    """Of 200 cases, in which every fifth fails unless the verdicts say otherwise."""
    cases = [Case(f"c{i}", inputs and inputs(i), None, metadata(i) if metadata else {}) for i in range(200)]
    run = store_run(store, {"correct": verdicts or [not bad for bad in BAD]}, cases=cases, **options)
    return diagnose_run(store, run).diagnosis


@pytest.mark.parametrize(
    ("text", "other", "word"),
    [
        ("Where is my REFUND?", "Where is my parcel?", "refund"),
        ("Где мой ВОЗВРАТ?", "Где мой заказ?", "возврат"),
        ("मेरा रिफ़ंड कहाँ", "मेरा पार्सल कहाँ", "रिफ़ंड"),
        ("请问，退款，谢谢", "请问，发货，谢谢", "退款"),
    ],
)
def test_a_word_in_any_script_is_a_factor(store, text, other, word):
    # Padded at random, so that the length tells nothing.
    padding = np.random.default_rng(0).integers(60, size=200)
    top = diagnosed(store, lambda i: {"question": (text if BAD[i] else other) + " " * padding[i]}).factors[0]
    assert (top.conditions, top.cases, top.marked) == ((Condition("input_word", word),), 40, True)


def test_keys_numbers_and_filler_are_not_words(store):
    cases = [
        Case(f"c{i}", {"urgent" if i % 2 else "plain": f"the \0 {i % 3} box" if i < 9 else "a lid"}) for i in range(20)
    ]
    values = values_with_words(store, store_run(store, {"correct": [True] * 20}, cases=cases))
    assert values.fields["input_word"].levels == ("box", "lid")
    assert matching(values, Condition("input_word", "box")).tolist() == [i < 9 for i in range(20)]


def test_the_features_of_a_structured_input_are_searched_and_its_length_is_not(store):
    found = diagnosed(store, lambda i: {"tenure": i % 5, "order": f"o-{i}", "trial": i % 2 == 0})
    assert found.factors[0].conditions == (Condition("input.tenure", "0"),)
    assert (found.fields, list(found.left_out)) == (("input.tenure", "input.trial"), ["input.order"])


def test_identifiers_and_restated_verdicts_are_left_out_but_a_perfect_factor_is_not(store):
    def metadata(i):
        return {
            "ticket": f"t{i}",
            "rowIndex": i,
            "col": "failed" if BAD[i] else "passed",
            "judge_score": i / 1000 + (0 if BAD[i] else 0.7),
            "failure_reason": ["vague", "rude"][i % 2] if BAD[i] else None,
            "language": "fr" if BAD[i] else "en",
            "order_status": ["open", "shut"][i % 2],
        }

    found = diagnosed(store, metadata=metadata)
    assert found.fields == ("metadata.language", "metadata.order_status")
    assert [each.conditions for each in found.factors] == [(Condition("metadata.language", "fr"),)]


def test_usage_is_not_a_factor(store):
    assert not diagnosed(store, usage={"output_tokens": [900.0 if bad else 50.0 for bad in BAD]}).factors


def test_a_list_is_searched_as_tags(store):
    top = diagnosed(store, metadata=lambda i: {"tags": ["all", *(["rush"] if i % 10 == 0 else [])]}).factors[0]
    assert (top.conditions, top.cases, top.failures) == ((Condition("metadata.tags", "rush"),), 20, 20)


def test_repeats_of_a_case_add_no_significance(store):
    verdicts = [i % 4 != 0 and i % 7 != 0 for i in range(200)]
    once, often = (
        diagnosed(store, metadata=lambda i: {"odd": i % 2 == 1}, verdicts=[(each,) * repeats for each in verdicts])
        for repeats in (1, 8)
    )
    assert once.factors
    assert often.factors == once.factors


def test_errors_are_grouped_apart_and_flaky_cases_counted(store):
    verdicts = [(CRASH, CRASH)] * 7 + [(UNJUDGED, True)] * 3 + [(True, False)] * 4 + [(False, False)] * 6
    found = diagnosed(store, verdicts=verdicts + [(True, True)] * 180)
    assert (found.failures, found.flaky, found.overall.n_missing) == (10, 4, 10)
    errors = [(each.condition.value, each.cases) for each in found.errors]
    assert errors == [("ValueError: boom", 7), ("Evaluator correct: the evaluator raised", 3)]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("timed out after 30.1s on req_9f8a7b", "timed out after 2s on req_0c1d2e", True),
        ("no file /srv/a/b.txt", "no file /var/c/d.txt", True),
        ("cannot parse 'hello there'", "cannot parse 'good, thanks'", True),
        ("case 0f8fad5b-d9cb-469f-a165-70867728950e", "case 7c9e6679-7425-40de-944b-e07fc1f90ae7", True),
        ("Error code: 429", "Error code: 500", False),
        ("'answer'", "'label'", False),
    ],
)
def test_messages_are_grouped_without_their_particulars(first, second, same):
    assert (error_label("E", first) == error_label("E", second)) == same


def test_the_rule_is_read_again_as_if_the_factor_failed_like_the_rest(store):
    run = support_run(store)
    gate_run(store, run, Policy((Rule("floor", "correct", threshold=0.85),)))
    found = diagnose_run(store, run).diagnosis
    fixed = found.factors[0].if_fixed
    assert (found.failures, fixed.state, fixed.estimate) == (60 + 30, State.PASS, 0.9)
    assert fixed.interval.lower == pytest.approx(stats.binomtest(360, 400).proportion_ci().low)
    assert [(each.condition.value, each.cases) for each in found.confusions] == [("refund → other", 90)]


def test_a_new_gate_changes_the_default_criterion_and_the_bad_direction(store):
    cases = [Case(f"c{i}", metadata={"odd": i % 2 == 1}) for i in range(200)]
    criteria = {"correct": [i % 2 == 0 or i > 100 for i in range(200)], "leak": [i % 10 != 1 for i in range(200)]}
    run = store_run(store, criteria, cases=cases)
    assert diagnose_run(store, run).diagnosis.criterion == "correct"
    assert diagnose_run(store, run, "leak").diagnosis.failures == 20
    rules = Rule("floor", "correct", threshold=0.1), Rule("ceiling", "leak", direction="max", threshold=0.01)
    gate_run(store, run, Policy(rules))
    found = diagnose_run(store, run).diagnosis
    assert (found.criterion, found.event, found.failures) == ("leak", True, 180)
    assert found.factors[0].conditions == (Condition("metadata.odd", "false"),)
    with pytest.raises(NotFoundError, match="correct, leak"):
        diagnose_run(store, run, "lek")


@pytest.mark.parametrize(
    ("name", "better", "worse"), [("f1", None, "false"), ("log_loss", None, "true"), ("f1", "lower", "true")]
)
def test_a_score_is_diagnosed_in_its_bad_direction(store, name, better, worse):
    cases = [Case(f"c{i}", metadata={"odd": i % 2 == 1}) for i in range(200)]
    run = store_run(store, {name: [i % 2 / 2 + i % 7 / 20 for i in range(200)]}, cases=cases, ranges={name: (0, 1)})
    (factor,) = diagnose_run(store, run, better=better).diagnosis.factors
    assert (factor.conditions, factor.marked) == ((Condition("metadata.odd", worse),), True)


@pytest.mark.parametrize(
    ("verdict", "opening"),
    [(True, "Nothing to diagnose: no failure"), (False, "Nothing stands out: every"), (NOT_RUN, "Nothing to diagnose")],
)
def test_a_run_without_contrast_says_so(store, verdict, opening):
    found = diagnosed(store, metadata=lambda i: {"odd": i % 2}, verdicts=[verdict] * 200)
    assert found.answer.startswith(opening)
    assert not found.factors


def test_cases_ordered_in_time_get_no_marks(store):
    run = support_run(store)
    found = diagnose_run(store, replace(run, suite=replace(run.suite, time_ordered=True))).diagnosis
    assert found.factors
    assert not any(each.marked for each in found.factors)


def test_a_revisit_reads_the_stored_record_without_scipy(store, tmp_path):
    run = find_run(store, support_run(store).run_id)
    first = diagnose_run(store, run).diagnosis
    assert read_attached(store, Diagnosis, run.run_id) == [first]
    command = [sys.executable, "-X", "importtime", "-m", "workbench", "diagnose", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert first.id in done.stdout
    assert "scipy" not in done.stderr


def test_a_running_run_is_not_stored_and_a_busy_store_is_not_waited_for(store):
    running, finished = support_run(store, status="RUNNING"), support_run(store)
    assert diagnose_run(store, running).diagnosis.factors
    with closing(sqlite3.connect(store.paths.evidence)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert diagnose_run(store, finished).diagnosis.factors
    assert read_attached(store, Diagnosis) == []


def test_the_command_prints_the_answer_and_the_document(store, tmp_path):
    support_run(store, topic="bill\x1b[31ming")
    factor = oloproof_json("diagnose", "latest", cwd=tmp_path)["factors"][0]
    assert factor["conditions"] == [{"field": "metadata.topic", "value": "bill\x1b[31ming"}]
    assert (factor["cases"], factor["failures"], factor["marked"]) == (100, 60, True)
    printed = oloproof("diagnose", "latest", cwd=tmp_path).stdout
    assert printed.startswith("Failures on correct concentrate where topic is bill\\u001b[31ming: 60 of the 90,")
    assert "\x1b" not in printed
    assert oloproof("diagnose", "latest", "--criterion", "nope", cwd=tmp_path).returncode == 2


def test_a_numeric_column_of_an_imported_table_is_searched_unless_it_rates_the_answer(store):
    rng = np.random.default_rng(1)
    ages = rng.integers(0, 100, 2000)
    failed = rng.random(2000) < np.where((ages >= 30) & (ages < 60), 0.4, 0.1)
    rows = (
        f"c{i},{not bad},{ages[i]},{rng.normal(1 - bad):.3f},{5.5 - 3 * bad},{i + 0.5}\n"
        for i, bad in enumerate(failed)
    )
    (run,) = imported(store, {"r.csv": "case_id,correct,age,f1,points,noise\n" + "".join(rows)})
    found = diagnose_run(store, run, "correct").diagnosis
    assert [each.conditions for each in found.factors if each.marked] == [(Condition("measured.age", "30..60"),)]
    assert found.factors[0].failures == failed[(ages >= 30) & (ages < 60)].sum()
    assert (found.fields, list(found.left_out)) == (("measured.age", "measured.noise"), ["measured.points"])


@pytest.mark.parametrize("planted", [False, True])
def test_copies_of_a_case_count_once(store, planted):
    rng = np.random.default_rng(2)
    topics = rng.choice(list("abcde"), 60).tolist()
    failed = [rng.random() < 0.2 or (planted and topic == "a") for topic in topics]
    cases = [Case(f"c{i}", f"question {i // 20:02}", None, {"topic": topics[i // 20]}) for i in range(1200)]
    run = store_run(store, {"correct": [not failed[i // 20] for i in range(1200)]}, cases=cases)
    found = diagnose_run(store, run).diagnosis
    marked = [each.conditions for each in found.factors if each.marked]
    assert (marked, found.copies_count_once) == ([(Condition("metadata.topic", "a"),)] * planted, True)
