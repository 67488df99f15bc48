import json

import pytest

from tests.support.commands import oloproof
from tests.support.staged import calls, case, edit, write_staged
from workbench.actions.intervening import Change, intervene
from workbench.actions.running import read_request
from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.interventions import Experiment, Intervention
from workbench.store.attached import read_attached
from workbench.store.runs import find_run, list_runs

GOLD = Change("gold_context")
LABELLED = [
    (case("xy"), "RETRIEVAL_MISS", "relevant_not_retrieved", None),
    (case("xya"), "RANKED_OUT", "relevant_ranked_below_top_k", 3),
    (case("xyxa"), "RANKED_OUT", "relevant_ranked_below_top_k", 4),
    (case("la"), "CONTEXT_ASSEMBLY_LOSS", "relevant_dropped_from_context", 2),
    (case("a", "dim"), "GENERATION_FAILURE", "fails_with_gold_context", 1),
    (case("xa", "hasty"), "UNRESOLVED", "recovered_with_relevant_in_context", 2),
    (case("x", relevant=[]), "UNRESOLVED", "no_relevance_labels", None),
    (case("x", relevant=[{"doc_id": "x", "chunk_id": "1"}]), "UNRESOLVED", "relevance_unit_mismatch", None),
    (case("x", "lucky"), "UNRESOLVED", "unstable_under_control", None),
    (case("x", "brittle"), "UNRESOLVED", "intervention_evidence_missing", None),
]
CASES = [*(each[0] for each in LABELLED), case("y", gold_context=[]), case("a"), case("a", "crashing")]


@pytest.fixture
def run(tmp_path, run_project):
    write_staged(tmp_path, CASES)
    run = run_project()
    calls(tmp_path)
    return run


@pytest.fixture
def experiment(store, tmp_path):
    def experiment(run, change=GOLD, criterion="right", **options):
        return intervene(store, read_request(tmp_path / "oloproof.yaml"), run, criterion, change, **options)

    return experiment


def test_each_failure_gets_its_label(store, tmp_path, run, experiment):
    (report,) = experiment(run)
    assert [(each.label, each.reason, each.best_relevant_position) for each in report.cases] == [
        each[1:] for each in LABELLED
    ]
    assert list(report.counts.values()) == [1, 2, 1, 1, 5]
    assert (report.selected, report.recovered, report.control_passed, report.missing) == (10, 7, 1, 1)
    assert report.excluded == {"no_gold_context": 1}
    assert Experiment("top_k", 4) in report.suggestions[0].experiments
    assert calls(tmp_path) == (0, 20)
    assert read_attached(store, Intervention, run.run_id) == [report]
    children = [find_run(store, each) for each in report.child_run_ids]
    assert [(each.parent_run_id, each.suite.size) for each in children] == [(run.run_id, 10)] * 2
    assert list_runs(store) == [run]
    with pytest.raises(UsageError, match="Diagnose its parent"):
        experiment(children[0])


def test_a_second_chance_never_reaches_a_later_run(run, experiment, run_project):
    experiment(run)
    assert run_project().metrics[0].estimate == run.metrics[0].estimate == 1 / 12


def test_replays_share_one_set_of_labels(tmp_path, run, experiment):
    gold, wider = experiment(run, Change("top_k", 3))
    assert (wider.labels_from, wider.counts, wider.recovered, wider.confirmed) == (gold.id, gold.counts, 1, 1)
    same, reranked = experiment(run, Change("reranker", "app:backwards"))
    assert (same, reranked.recovered, reranked.confirmed) == (gold, 4, 2)
    assert calls(tmp_path) == (0, 60)
    assert experiment(run, Change("reranker", "app:inventing"))[1].missing == 10


def test_without_a_control_luck_passes_for_recovery(run, experiment):
    (report,) = experiment(run, control=False)
    assert (report.control_passed, report.recovered, len(report.child_run_ids)) == (None, 8, 1)
    assert experiment(run, Change("top_k", 3))[0].control_passed == 1


def test_an_unfinished_experiment_labels_nothing(store, tmp_path, run, experiment):
    edit(tmp_path / "oloproof.yaml", "evaluators:", "budget: {model_calls: 3}\nevaluators:")
    with pytest.raises(WorkbenchError, match=r"no case was labelled\. It reached its budget"):
        experiment(run)
    assert read_attached(store, Intervention) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "what"),
    [
        ("app.py", "thinking", "musing", "the system"),
        ("pages.json", "noise", "sound", "the system"),
        ("oloproof.yaml", "top_k: 2", "top_k: 3", "top_k changed"),
        ("oloproof.yaml", "field: answer", "field: answer, casefold: true", "the evaluator of right"),
        ("cases.jsonl", "xyxa", "xyya", "the dataset"),
    ],
)
def test_a_changed_project_is_refused_until_it_is_changed_back(tmp_path, run, experiment, file, old, new, what):
    edit(tmp_path / file, old, new)
    with pytest.raises(UsageError, match=f"no longer matches run .*: {what}"):
        experiment(run)
    assert calls(tmp_path) == (0, 0)
    edit(tmp_path / file, new, old)
    assert experiment(run)[0].selected == 10


def test_a_run_made_of_reused_stages_can_be_diagnosed(tmp_path, run, experiment, run_project):
    edit(tmp_path / "oloproof.yaml", "top_k: 2", "top_k: 3")
    assert experiment(run_project())[0].counts["RANKED_OUT"] == 1


def test_bad_requests_call_nothing(tmp_path, run, experiment):
    for change, criterion, message in [
        (GOLD, "rihgt", 'Did you mean "right"'),
        (GOLD, "hit_rate_at_2", "criterion on the answer.*Name right"),
        (Change("top_k", 5), "right", "retrieved only 4"),
        (Change("top_k", 2), "right", "already 2"),
        (Change("reranker", "app:absent"), "right", '--reranker: app has no "absent"'),
        (Change("reranker", "app:log"), "right", "of the input and the passages"),
    ]:
        with pytest.raises(UsageError, match=message):
            experiment(run, change, criterion)
    assert calls(tmp_path) == (0, 0)


@pytest.mark.parametrize(
    ("only", "message"),
    [
        (case("a"), "nothing to run again"),
        (case("x", gold_context=None), "has a gold context"),
        (case("x", gold_context=[{"doc_id": "a"}]), "gold_context is malformed"),
    ],
)
def test_nothing_to_run_again(tmp_path, experiment, run_project, only, message):
    write_staged(tmp_path, [only])
    with pytest.raises(UsageError, match=message):
        experiment(run_project())


def test_the_command(tmp_path, run):
    arguments = "diagnose", "latest", "--criterion", "right", "--intervention"
    done = oloproof(*arguments, "gold-context", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["interventions"][0]["counts"]["RANKED_OUT"]) == (0, 2)
    assert "1 × The system: ValueError: no answer" in done.stderr
    done = oloproof(*arguments, "top-k", "--top-k", "9", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["type"]) == (2, "error")
    done = oloproof(*arguments, "top-k", cwd=tmp_path)
    assert (done.returncode, "--top-k and --intervention top-k go together" in done.stderr) == (2, True)
