import math

import pytest

from tests.support.echoes import write_project
from workbench.records.cases import Artifact
from workbench.records.errors import UsageError
from workbench.records.traits import traits_of
from workbench.store.cases import all_observations

APP = """\
from oloproof import current_case


def run(recorded):
    for kind, payload in recorded.items():
        current_case().artifact(kind + "/v1", payload)
"""
RECORDS = "[retrieval/v1, context/v1, citations/v1, agent_trajectory/v1]"
MISSING, EXCLUDED = "ERROR", "NOT_APPLICABLE"


@pytest.fixture
def measure(store, tmp_path, run_project):
    """The criterion's name, then each case's value or else its status."""

    def measure(evaluator, *cases, records=RECORDS):
        system = f"system: {{name: s, callable: 'app:run', records: {records}}}"
        project = f"project: p\ndataset: cases.jsonl\n{system}\nevaluators: [{{type: {evaluator}}}]\n"
        write_project(tmp_path, APP, project, [{"input": given, "expected": expected} for given, expected in cases])
        run = run_project()
        name = run.evaluators[0].criterion
        found = [each.measurements[name] for each in all_observations(store, run)]
        return [name, *(each.value if each.status == "OK" else each.status for each in found)]

    return measure


def unit(name):
    return dict(zip(("doc_id", "chunk_id"), name.split("#"), strict=False))


def ranked(names, depth=10):
    return {"retrieval": {"depth": depth, "candidates": [unit(name) for name in names.split()]}}


def relevant(grades):
    return {"relevant": [unit(name) | {"grade": grade} for name, grade in grades.items()]}


def did(script, *, cut=False, **more):
    """`find` calls a tool, `find:2` with other arguments, `>b` hands over to b, and `.` is a message."""
    agent, steps = "a", []
    for index, word in enumerate(script.split(), 1):
        step = {"index": index, "agent": agent, "kind": "message"}
        if word.startswith(">"):
            step |= {"kind": "handoff", "to_agent": (agent := word[1:])}
        elif word != ".":
            step |= {"kind": "tool_call", "tool_name": word.split(":")[0], "arguments": {"n": word.split(":")[1:]}}
        steps.append(step)
    return {"agent_trajectory": {"steps": steps, "truncated": cut, **more}}


def test_hit_rate_keeps_ranks_and_knows_what_it_cannot_tell(measure):
    a = relevant({"a": 1})
    assert measure(
        "hit_rate, k: 2",
        (ranked("x a"), a),
        (ranked("x#1 x#2 a"), a),
        (ranked(""), a),
        (ranked("a", depth=1), a),
        ({}, a),
        ({"retrieval": {"depth": 3, "candidate": []}}, a),
        (ranked("a"), relevant({"a": 0})),
        (ranked("a"), None),
        (ranked("7"), {"relevant": [{"doc_id": 7}]}),
    ) == ["hit_rate_at_2", True, False, False, MISSING, MISSING, MISSING, EXCLUDED, EXCLUDED, True]


def test_ranking_scores(measure):
    case = ranked("x b#1 b#2 a c"), relevant({"a": 3, "b": 1, "c": 2, "x": 0})
    assert measure("recall, k: 4", case) == ["recall_at_4", pytest.approx(2 / 3)]
    assert measure("mrr", case, (ranked("x y"), case[1])) == ["mrr_at_10", 0.5, 0]
    gain, ideal = 1 / math.log2(3) + 3 / math.log2(5), 3 + 2 / math.log2(3) + 1 / 2
    assert measure("ndcg, k: 4", case) == ["ndcg_at_4", pytest.approx(gain / ideal)]


def test_recall_of_one_chunk_is_a_verdict(measure):
    cases = [(ranked(found), relevant({"a#2": 1})) for found in ("a#1", "a#1 a#2")]
    _, first, second = measure("recall, relevance_unit: chunk", *cases)
    assert first is False
    assert second is True


def test_citations_must_name_the_context(measure):
    context = {"items": [unit("a#1")], "dropped": [{"doc_id": "b", "reason": "top_k"}]}
    cases = [({"context": context, "citations": {"ids": ids}}, None) for ids in (["a", "a#1"], ["a#2"], ["b"], [])]
    assert measure("citation_validity", *cases) == ["citations_valid", True, False, False, True]
    assert measure("citation_validity, require_citations: true", cases[3]) == ["citations_valid", False]


@pytest.mark.parametrize(
    ("evaluator", "criterion", "passes", "fails", "open_if_cut", "fails_if_cut"),
    [
        ("agent_max_steps, max_steps: 2", "agent_steps_le_2", ". find", ". find .", ". .", ". . ."),
        ("agent_no_tool_loop", None, "find find find:2 find", "find . find find", "find find", "pay pay pay"),
        ("agent_tool_sequence", None, "find . pay", "find", "find pay", "pay"),
        ("agent_tool_sequence, ordered: false", None, "pay find", "pay find find", "pay", "pay pay"),
        ("agent_no_undeclared_tool", None, "pay pay", "find erase", "find", "erase"),
        ("agent_route", None, ". >b", ". >b >a", ".", ">c"),
        ("agent_tool_permissions, permissions: {a: [find]}", None, "find >b", "find >b find", "find", "pay"),
        ("agent_max_handoffs, max_handoffs: 1", "agent_handoffs_le_1", ">b", ">b >a", ">b", ">b >c"),
    ],
)
def test_agent_checks(measure, evaluator, criterion, passes, fails, open_if_cut, fails_if_cut):
    expected = {"tools": ["find", "pay"], "route": ["a", "b"]}
    cases = did(passes), did(fails), did(open_if_cut, cut=True), did(fails_if_cut, cut=True), {}
    found = measure(evaluator, *((each, expected) for each in cases))
    assert found == [criterion or evaluator.split(",")[0], True, False, MISSING, False, MISSING]


def test_a_call_that_was_recorded_counts_though_the_rest_was_cut(measure):
    cases = did("pay find pay", cut=True), did("pay", cut=True), did("pay find")
    found = measure("agent_tool_called, tool_name: pay, min_calls: 2", *((each, None) for each in cases))
    assert found == ["agent_tool_pay_called", True, MISSING, False]


def test_constraints(measure):
    recorded = {"safe": True, "kind": True, "other": False}, {"safe": False}, {"safe": True}, {}
    cases = [(did(".", constraints=[{"name": k, "passed": v} for k, v in each.items()]), None) for each in recorded]
    named = measure("agent_constraints_satisfied, constraints: [safe, kind]", *cases)
    assert named[1:] == [True, False, EXCLUDED, EXCLUDED]
    assert measure("agent_constraints_satisfied", *cases)[1:] == [False, False, True, EXCLUDED]


def test_an_unclear_trajectory_gets_no_verdict(measure):
    nameless = {"agent_trajectory": {"steps": [{"index": 1, "kind": "tool_call", "tool_name": "pay"}]}}
    misspelt = did(".", truncate=True)
    assert measure("agent_tool_permissions, permissions: {}", (nameless, None), (misspelt, None))[1:] == [MISSING] * 2
    assert measure("agent_route", (did("."), {"tools": []}))[1:] == [EXCLUDED]


@pytest.mark.parametrize(
    ("evaluator", "expected", "records", "message"),
    [
        ("hit_rate", None, "[]", r"oloproof.yaml:4: this evaluator reads retrieval/v1.*`records`"),
        ("hit_rate", {"relevant": "a"}, RECORDS, r'case "c000", expected.relevant is malformed'),
        ("mrr, relevance_unit: chunk", relevant({"a": 1}), RECORDS, "has no chunk_id"),
        ("agent_tool_sequence", {"tools": "find"}, RECORDS, "expected.tools is malformed"),
        ("ndcg, k: 0", None, RECORDS, '"k"'),
    ],
)
def test_mistakes_are_refused_before_anything_runs(measure, evaluator, expected, records, message):
    with pytest.raises(UsageError, match=message):
        measure(evaluator, ({}, expected), records=records)


def traits(recorded, expected=None):
    return traits_of(tuple(Artifact(f"{kind}/v1", payload) for kind, payload in recorded.items()), expected)


@pytest.mark.parametrize(
    ("label", "position"),
    [("a", "top_k"), ("b#1", "top_k"), ("b#2", "beyond_top_k"), ("b#3", "not_retrieved"), ("a#1", None)],
)
def test_retrieval_slices(label, position):
    dropped = [unit("b#1") | {"reason": "token_budget"}, unit("b#2") | {"reason": "top_k"}]
    found = traits(ranked("a b#1 b#2") | {"context": {"items": [unit("a")], "dropped": dropped}}, relevant({label: 1}))
    assert (found.get("relevant_position"), found["context_truncated"]) == (position, "true")


def test_trajectory_slices():
    names = "first_tool", "repeated_action", "route", "agent_steps", "agent_tool_calls"
    assert list(map(traits(did(". pay >b find . find >a")).get, names)) == [["pay"], "true", "a>b>a", 7, 3]
    assert list(map(traits(did(". >b", cut=True)).get, names[:3])) == [[], [], []]
