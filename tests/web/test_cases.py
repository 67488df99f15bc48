import csv
import io
import json
import random

import pytest

from tests.support.browser import client_for
from tests.support.commands import oloproof, oloproof_json
from tests.support.crawling import text_of
from tests.support.decided import ceiling, decided_run, floor
from tests.support.runs import CRASH, EXCLUDED, NOT_RUN, UNJUDGED, build
from workbench.records.cases import Artifact, Case, Observation

CASES = "/api/runs/latest/cases"


@pytest.fixture
def client(store, tmp_path):
    return client_for(tmp_path)


def ids(client, **arguments):
    return [each["case_id"] for each in client.get(CASES, query_string=arguments).json["cases"]]


@pytest.fixture
def mixed(store):
    names = ["good", "wrong", "rude", "crashed", "skipped", "unlabelled", "unjudged"]
    criteria = {
        "correct": [True, False, True, CRASH, NOT_RUN, EXCLUDED, UNJUDGED],
        "violation": [False, False, True, CRASH, NOT_RUN, EXCLUDED, False],
    }
    cases = [
        Case(name, f"ask {name}", "yes", {"lang": "pt" if index % 2 else "en"}) for index, name in enumerate(names)
    ]
    rules = floor("correct", 0.5), ceiling("violation", 0.1)
    return decided_run(store, criteria, *rules, cases=cases, slices=("metadata.lang",))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"outcome": "failed"}, ["wrong", "rude"]),
        ({"outcome": "errored"}, ["crashed", "unjudged"]),
        ({"outcome": "not_run"}, ["skipped"]),
        ({"outcome": "excluded"}, ["unlabelled"]),
        ({"outcome": "passed"}, ["good"]),
        ({"outcome": "failed", "criterion": "violation"}, ["rude"]),
        ({"outcome": "failed", "slice": "metadata.lang=pt"}, ["wrong"]),
        ({"field": "metadata.lang", "value": "pt"}, ["wrong", "crashed", "unlabelled"]),
        ({"metric": "correct", "count": "missing"}, ["crashed", "skipped", "unjudged"]),
        ({"q": "ASK UN"}, ["unlabelled", "unjudged"]),
        ({"q": "boom"}, ["crashed"]),
    ],
)
def test_filters(client, mixed, arguments, expected):
    assert ids(client, **arguments) == expected


def test_commands_print_the_documents_of_the_pages(client, mixed, tmp_path):
    assert oloproof_json("runs", cwd=tmp_path) == client.get("/api/runs").json
    assert oloproof_json("inspect", "latest", cwd=tmp_path) == client.get("/api/runs/latest").json
    assert oloproof_json("inspect", "--failures", cwd=tmp_path) == client.get(f"{CASES}?outcome=failed").json
    assert oloproof_json("inspect", "--case", "rude", cwd=tmp_path) == client.get(f"{CASES}?case=rude").json["case"]
    assert "2 failed, 2 errored, 1 did not run" in oloproof("inspect", cwd=tmp_path).stdout


def test_users_text_cannot_steer_the_terminal(store, tmp_path):
    odd = "\x1b[2J[bold]x\u202e\x9b"
    decided_run(store, {"ok": [False]}, name=odd, cases=[Case("a", odd)], outputs=[odd])
    for arguments in (["runs"], ["inspect"], ["inspect", "--failures"], ["inspect", "--case", "a"], ["runs", "--json"]):
        printed = oloproof(*arguments, cwd=tmp_path).stdout
        assert "[bold]x" in printed and not set(printed) & set("\x1b\u202e\x9b")


@pytest.mark.parametrize("sort", ["cost", "-cost"])
def test_sorted_pages_hold_each_case_once_with_unknown_costs_last(store, client, sort):
    draw = random.Random(3)
    costs = [draw.choice([None, 0.5, 1.0, draw.random()]) for _ in range(170)]
    decided_run(store, {"ok": [True] * 170}, usage={"cost_usd": costs})
    sign = -1 if sort.startswith("-") else 1
    expected = [f"c{i:06}" for i in sorted(range(170), key=lambda i: (costs[i] is None, sign * (costs[i] or 0)))]
    assert [each for page in range(1, 5) for each in ids(client, sort=sort, page=page)] == expected
    assert ids(client, sort=sort, page=99) == expected[150:]
    assert ids(client, sort=sort, case=expected[120]) == expected[100:150]


def test_a_link_that_changes_the_filter_drops_the_page(store, client):
    decided_run(store, {"ok": [True, False] * 100})
    page = client.get("/runs/latest/cases?page=3").text
    assert 'href="/runs/latest/cases?outcome=failed"' in page
    assert 'name="page"' not in page


def test_exports_hold_exactly_the_filtered_rows_whole_and_no_formula(store, client):
    outputs = ["=1+1", " @SUM(A1)", "日本語\nline;=2", "-3 apples", "x" * 5000] * 30
    decided_run(store, {"ok": [False] * 140 + [True] * 10}, outputs=outputs)
    raw = client.get("/runs/latest/cases.csv?outcome=failed&page=2").data
    rows = list(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"), newline="")))
    assert raw.startswith(b"\xef\xbb\xbf")
    assert [row["output"] for row in rows] == ["'=1+1", "' @SUM(A1)", "日本語\nline;=2", "'-3 apples", "x" * 5000] * 28
    lines = client.get("/runs/latest/cases.jsonl?outcome=failed").text.split("\n")[:-1]
    assert [json.loads(line)["observations"][0]["output"] for line in lines] == outputs[:140]
    assert client.get("/runs/latest/cases.csv?criterion=nope").status_code == 404


def test_a_case_with_a_failed_repeat_is_flaky_and_opens_on_that_repeat(store, client):
    decided_run(store, {"ok": [(True, True), (True, False), (False, False), (False, CRASH)]})
    assert client.get(CASES).json["counts"] | {"scored": 0} == {
        "failed": 2,
        "errored": 1,
        "not_run": 0,
        "passed": 1,
        "scored": 0,
        "excluded": 0,
        "flaky": 1,
    }
    assert 'aria-current="true">Repeat 2' in client.get("/runs/latest/cases?case=c000001").text


def test_the_panel_marks_the_difference_and_shows_the_case_in_other_runs(store, client):
    cases = [Case("a", "q", {"label": "billing"})]
    decided_run(store, {"ok": [True]}, name="elder", cases=cases, outputs=[{"label": "billing"}])
    decided_run(store, {"ok": [True]}, name="unrelated", cases=[Case("a", "another question")])
    decided_run(store, {"ok": [False]}, cases=cases, outputs=[{"label": "shipping", "note": "extra"}])
    page = client.get("/runs/latest/cases?case=a").text
    assert (page.count("<del>"), page.count("<ins>")) == (1, 1)
    assert "<del>billing</del>" in page and "<ins>shipping</ins>" in page
    assert "elder" in page and "unrelated" not in page


def test_artifacts_are_shown_by_their_kind_and_a_misshapen_one_as_json(store, client):
    artifacts = (
        Artifact("retrieval/v1", {"candidates": [{"doc_id": "faq", "score": 0.9}, {"doc_id": "terms", "score": 0.5}]}),
        Artifact("context/v1", {"items": [{"doc_id": "faq"}], "dropped": [{"doc_id": "terms", "reason": "top_k"}]}),
        Artifact("agent_trajectory/v1", {"steps": [{"index": 1, "kind": "tool_call", "tool_name": "lookup"}]}),
        Artifact("conversation/v1", {"turns": [{"asked": "Hello?", "answer": "Hi."}]}),
        Artifact("retrieval/v1", ["not", "an", "object"]),
    )
    run, cases, _ = build(
        {"ok": [True]}, cases=[Case("a", "q", {"relevant": [{"doc_id": "terms"}, {"doc_id": "lost"}]})]
    )
    store.writer.put_suite(run.suite, cases)
    store.writer.put_run(run)
    store.writer.add_observations(run, [Observation(0, output="x", artifacts=artifacts)])
    shown = text_of(client.get("/runs/latest/cases?case=a").text)
    for expected in (
        "2 terms relevant 0.5 below top k",
        "not retrieved: lost",
        "1. tool call lookup",
        "user Hello? assistant Hi.",
        '"not", "an"',
    ):
        assert expected in shown


def test_a_huge_output_loads_only_on_demand(store, client):
    output = "<b>long</b> " * 900_000
    decided_run(store, {"ok": [True]}, outputs=[output])
    page = client.get("/runs/latest/cases?case=c000000")
    assert len(page.data) < 100_000 and "Load all 10,800,000 characters" in page.text
    whole = client.get("/runs/latest/text?case=c000000&part=output")
    assert (whole.mimetype, whole.text) == ("text/plain", output)
