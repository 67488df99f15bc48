"""Other tools' formats, on synthetic files shaped as their sources write them."""

import io
import json
import zipfile

import pytest

from tests.support.results import (
    counts,
    harness_line,
    imported,
    inspect_log,
    inspect_sample,
    observations,
    promptfoo_output,
    promptfoo_row,
)
from workbench.records.errors import UsageError


def test_inspect_values_follow_its_own_mapping_and_the_unreadable_are_missing(store):
    values = ["C", "P", "I", "N", float("nan"), "maybe", [1, 0]]
    samples = [
        inspect_sample(index, {"grade": value, "parts": {"a": "yes", "b": "0.25"}})
        for index, value in enumerate(values)
    ]
    (run,) = imported(store, {"log.json": inspect_log(samples)})
    assert counts(run, "grade") == (1.5, 4, 3)
    assert run.evaluator("grade").score_range == (0, 1)
    assert (counts(run, "parts.a"), counts(run, "parts.b")) == ((7, 7, 0), (1.75, 7, 0))
    assert run.evaluator("parts.b").score_range is None


def test_inspect_archive_cut_short_keeps_its_planned_cases_and_epochs(store):
    header = inspect_log([], "started", dataset={"sample_ids": ["a", "b", "c"]}, config={"epochs": 2})
    samples = [
        inspect_sample("a", {"model_graded_qa": "C"}, 1),
        inspect_sample("a", {"model_graded_qa": "I"}, 2),
        inspect_sample("b", {}, 1, error={"message": "503"}),
    ]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("_journal/start.json", json.dumps(header))
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each))
    (run,) = imported(store, {"log.eval": packed.getvalue()})
    assert (run.repeats, counts(run, "model_graded_qa"), run.evaluators[0].judge) == (2, (0.5, 1, 2), True)
    assert observations(store, run)["b", 0].error.message == "503"
    with pytest.raises(UsageError, match="cannot be unpacked"):
        imported(store, {"cut.eval": packed.getvalue()[:-30]})


def test_inspect_messages_and_usage(store):
    call = {"role": "assistant", "content": "attachment://k", "tool_calls": [{"function": "add"}]}
    usage = {
        "mock/m": {"input_tokens": 3, "input_tokens_cache_read": 4, "total_cost": 0.5},
        "grader": {"input_tokens": 9},
    }
    samples = [
        inspect_sample("a", {"s": "C"}, model_usage=usage, total_time=2),
        inspect_sample("b", {"s": "C"}, messages=[call], attachments={"k": "Adding"}),
    ]
    plain, agent = observations(store, *imported(store, {"log.json": inspect_log(samples)})).values()
    assert (plain.output, plain.input_tokens, plain.cost_usd, plain.latency_ms) == ("Four", 7, 0.5, 2000)
    assert plain.artifacts[0].payload["turns"][0]["asked"] == "Question a"
    assert (agent.artifacts[0].kind, agent.artifacts[0].payload) == (
        "messages/v1",
        {"messages": [call | {"content": "Adding"}]},
    )


def test_inspect_shuffled_choices_are_one_case(store):
    first = inspect_sample("a", {"choice": "C"}, 1, choices=["x", "y"], target="A")
    second = inspect_sample("a", {"choice": "C"}, 2, choices=["y", "x"], target="B")
    (run,) = imported(store, {"log.json": inspect_log([first, second])})
    assert counts(run, "choice") == (1, 1, 0)


def test_promptfoo_tells_errors_from_failures_and_pairs_by_content(store):
    rows = [promptfoo_row(question, outcome) for question, outcome in (("x", "PASS"), ("y", "FAIL"), ("z", "ERROR"))]
    rows += [promptfoo_row(question, "PASS", "large") for question in "zyx"]
    large, small = imported(store, {"out.json": promptfoo_output(rows)})
    assert (small.system.name, counts(small, "pass"), counts(small, "right")) == ("small", (1, 2, 1), (1, 2, 1))
    assert (counts(large, "pass"), large.suite.size) == ((3, 3, 0), 3)
    assert not any(each.judge for each in small.evaluators)


@pytest.mark.parametrize("assertion", ["llm-rubric", "not-g-eval"])
def test_promptfoo_model_graded_assertions_are_judges(store, assertion):
    (run,) = imported(store, {"out.json": promptfoo_output([promptfoo_row("x", "PASS", assertion=assertion)])})
    assert all(each.judge for each in run.evaluators)


def test_promptfoo_names_hold_no_prompt_and_no_key(store):
    provider = "https://me:secret@llm.example.com/v1?key=secret"
    labels = ("Never say secret: {{q}}", "terse v2")
    rows = [promptfoo_row("x", "PASS", provider, prompt={"label": each}) for each in labels]
    names = {run.system.name for run in imported(store, {"out.json": promptfoo_output(rows)})}
    assert names == {"llm.example.com / prompt 1", "llm.example.com / terse v2"}


def test_promptfoo_repeats_do_not_inflate_the_sample(store):
    rows = [promptfoo_row(question, "PASS") for question in "xxxyyy"]
    (run,) = imported(store, {"out.json": promptfoo_output(rows)})
    assert (run.suite.size, run.repeats) == (2, 3)


@pytest.mark.parametrize(
    "table",
    [
        "q,[small] Answer,Status,Score,Named Scores\n"
        '\'=x,a,PASS,1.00,"{""right"":1}"\ny,b,FAIL,0.00,\nz,,ERROR,0.00,\n',
        "q,[small] Answer\n'=x,[PASS] (1.00) a\ny,[FAIL] (0.00) b\nz,[ERROR] (0.00) down\n",
    ],
)
def test_promptfoo_csv_is_the_same_suite_as_its_json(store, table):
    rows = [promptfoo_row(*each) for each in (("=x", "PASS"), ("y", "FAIL"), ("z", "ERROR"))]
    (from_json,), (from_csv,) = imported(store, {"o.json": promptfoo_output(rows)}), imported(store, {"o.csv": table})
    assert (from_csv.suite.digest, from_csv.evaluator("pass")) == (from_json.suite.digest, from_json.evaluator("pass"))
    assert counts(from_csv, "pass") == (1, 2, 1)


HARNESS = [
    harness_line(0, "strict", 0),
    harness_line(1, "strict", 1),
    harness_line(0, "loose", 1),
    harness_line(1, "loose", 1),
]


def test_harness_filters_are_criteria_of_one_case(store):
    (run,) = imported(store, {"samples_gsm8k_2025-01-01T10-00-00.1.jsonl": HARNESS})
    assert (run.suite.name, [each.criterion for each in run.evaluators]) == (
        "gsm8k",
        ["exact_match.strict", "exact_match.loose"],
    )
    assert (counts(run, "exact_match.strict"), counts(run, "exact_match.loose")) == ((1, 2, 0), (2, 2, 0))


def test_the_folder_that_the_harness_names_after_a_model_names_the_system(store):
    (run,) = imported(store, {"acme__small-1.5b/samples_gsm8k_2025-01-01T10-00-00.1.jsonl": HARNESS})
    assert run.system.name == "acme/small-1.5b"


LONG = """case_id,criterion,score,passed,score_min,score_max,judge,judge_version
a,solved,,yes,,,,
a,tone,0.8,,0,1,grader,2
b,solved,,,,,,
b,tone,0.4,,0,1,grader,2
c,solved,,fail,,,,
"""


def test_the_long_format(store):
    (run,) = imported(store, {"long.csv": LONG})
    assert (counts(run, "solved"), counts(run, "tone")) == ((1, 2, 1), (1.2, 2, 1))
    assert [(each.judge, each.score_range) for each in run.evaluators] == [(False, None), (True, (0, 1))]


@pytest.mark.parametrize(
    ("row", "message"),
    [("a,solved,,no,,,,", "already has"), ("c,tone,2,,0,5,grader,2", "same kind"), ("d,solved,1,yes,,,,", "both")],
)
def test_a_contradiction_in_the_long_format_names_its_line(store, row, message):
    with pytest.raises(UsageError, match=f"line 7.*{message}"):
        imported(store, {"long.csv": LONG + row})


@pytest.mark.parametrize("recase", [str, str.lower, str.upper])
@pytest.mark.parametrize("totals", ["", "Total,,,,1.00,\n", ",,,50%,0.50,\n"])
def test_promptfoo_csv_survives_recased_headers_and_a_row_of_totals(store, recase, totals):
    header = recase("Description,q,[small] Answer,Status,Score,Named Scores\n")
    rows = 'one,x,a,PASS,1.00,"{""right"":1}"\nTotal,y,b,FAIL,0.00,"{""right"":0}"\n'
    (run,) = imported(store, {"o.csv": header + rows + totals})
    (clean,) = imported(store, {"clean.csv": "Description,q,[small] Answer,Status\none,x,a,PASS\nTotal,y,b,FAIL\n"})
    assert run.suite.digest == clean.suite.digest
    assert counts(run, "pass") == counts(run, "right") == (1, 2, 0)
