import pytest

from tests.support.staged import calls, case, edit, write_staged
from workbench.records.errors import UsageError
from workbench.sdk import Passage, evaluate, evaluators, rag_system
from workbench.store.cases import all_observations

CASES = [case("a"), case("xya"), case("la")]


def answers(store, run):
    return [each.output and each.output["answer"] for each in all_observations(store, run)]


def test_the_context_is_the_first_top_k_cut_from_the_end(store, tmp_path, run_project):
    write_staged(tmp_path, [case("ylxa")], "top_k: 3, token_budget: 6")
    (observation,) = all_observations(store, run_project())
    payloads = {each.kind: each.payload for each in observation.artifacts}
    assert payloads["context/v1"] == {
        "items": [{"doc_id": "y", "position": 1, "tokens": 2, "text": "more noise"}],
        "dropped": [
            {"doc_id": "l", "position": 2, "tokens": 5, "reason": "token_budget"},
            {"doc_id": "x", "position": 3, "tokens": 1, "reason": "token_budget"},
            {"doc_id": "a", "position": 4, "reason": "top_k"},
        ],
        "token_budget": 6,
    }
    assert payloads["citations/v1"] == {"ids": ["y"]}


def test_only_the_stage_that_a_setting_bears_on_is_called_again(store, tmp_path, run_project):
    write_staged(tmp_path, CASES)
    first = run_project()
    assert (calls(tmp_path), answers(store, first)) == ((3, 3), ["right", "wrong", "wrong"])
    assert run_project(once=True).run_id == first.run_id
    again = run_project()
    assert (calls(tmp_path), again.cache.execution_hits, again.system) == ((0, 0), 3, first.system)

    edit(tmp_path / "oloproof.yaml", "top_k: 2", "top_k: 3")
    wider = run_project(once=True)
    assert (calls(tmp_path), answers(store, wider)) == ((0, 1), ["right", "right", "wrong"])
    assert (wider.cache.retrieval_hits, wider.cache.execution_hits, wider.system.config["top_k"]) == (3, 2, 3)
    assert wider.system.digest != first.system.digest
    for each, earlier in zip(all_observations(store, wider), all_observations(store, first), strict=True):
        assert (each.cost_usd, each.artifacts[0]) == (1.25, earlier.artifacts[0])
        assert each.latency_ms >= earlier.artifacts[-1].payload["retrieve"]["latency_ms"]

    edit(tmp_path / "oloproof.yaml", "token_budget: 6", "token_budget: 7")
    assert (answers(store, run_project()), calls(tmp_path)) == (["right"] * 3, (0, 1))
    for setting in ("depth: 3", "index_version: new"):
        edit(tmp_path / "oloproof.yaml", "top_k:", f"{setting}, top_k:")
        run_project()
        assert calls(tmp_path) == (3, 0)
    run_project(reuse=False)
    assert calls(tmp_path) == (3, 3)


def test_an_edit_is_seen_through_a_run_that_reused_its_retrievals(store, tmp_path, run_project):
    write_staged(tmp_path, CASES)
    run_project()
    edit(tmp_path / "oloproof.yaml", "top_k: 2", "top_k: 3")
    run_project()
    edit(tmp_path / "pages.json", "the fact", "nothing")
    assert answers(store, run_project()) == ["wrong"] * 3
    edit(tmp_path / "app.py", '"fact" in', '"noise" in')
    assert answers(store, run_project()) == ["wrong", "right", "wrong"]


def test_a_failed_answer_keeps_its_retrieval_and_is_tried_again(store, tmp_path, run_project):
    write_staged(tmp_path, [case("a", "crashing"), case("?"), case("a"), case("a")], more="replicates: 2")
    errors = [each.error and each.error.type for each in all_observations(store, run_project())]
    assert (errors, calls(tmp_path)) == (["ValueError"] * 2 + ["KeyError"] * 2 + [None] * 4, (6, 4))
    run_project()
    assert calls(tmp_path) == (2, 2)


def test_a_budget_counts_answers_and_the_next_run_goes_on(tmp_path, run_project):
    write_staged(tmp_path, CASES, more="budget: {model_calls: 2}")
    assert (run_project().completeness, calls(tmp_path)[1]) == ("PARTIAL", 2)
    assert (run_project().completeness, calls(tmp_path)[1]) == ("COMPLETE", 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("oloproof.yaml", "top_k: 2", "top_k: 5", "only 4 are retrieved"),
        ("oloproof.yaml", "top_k: 2", "topk: 2", "top_k"),
        ("oloproof.yaml", "object: 'app:Pages',", "", '"object" is missing'),
        ("app.py", "depth=4, ", "", '"depth" is missing'),
        ("app.py", "def count_tokens", "def count", r"token_budget needs the method count_tokens\(passage\)"),
        ("app.py", "self, input, depth", "self, input", r"retrieve\(input, depth\)"),
        ("app.py", "class Pages:", "class Pages:\n    def __init__(self, url): ...", "name an instance"),
    ],
)
def test_mistakes_name_their_line(tmp_path, run_project, file, old, new, message):
    write_staged(tmp_path, CASES)
    edit(tmp_path / file, old, new)
    with pytest.raises(UsageError, match=f"oloproof.yaml:3: .*{message}"):
        run_project()


def test_a_staged_system_runs_from_python(tmp_path):
    @rag_system(depth=2, top_k=1, citations_path="sources")
    class Letters:
        def retrieve(self, input, depth):
            return "nothing" if input == "?" else [Passage(doc_id=letter) for letter in input]

        def generate(self, input, passages):
            return {"sources": ["a"]}

    cases = [{"id": text, "input": text} for text in ("ab", "ba", "?")]
    result = evaluate(system=Letters, dataset=cases, evaluators=[evaluators.CitationValidity()], directory=tmp_path)
    assert (result.metrics["citations_valid"].estimate, result.metrics["citations_valid"].n_missing) == (0.5, 1)
    assert "must return a Retrieval" in result.cases()[2].observations[0].error.message
