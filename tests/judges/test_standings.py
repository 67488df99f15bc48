"""Which labels count for which judge."""

from msgspec.structs import replace

from tests.support.labels import judged_run, put_labels
from tests.support.runs import UNJUDGED
from workbench.actions import labelled
from workbench.actions.importing import import_files
from workbench.actions.judges import judge_report, standings
from workbench.actions.labelled import Labels
from workbench.records.labels import RegistryEntry
from workbench.records.policy import Policy
from workbench.store.labels import read_answers

TRUTH = [True, False] * 15
OTHER_ANSWERS = [f"another answer {index}" for index in range(30)]


def holds(store, run, policy=None):
    (standing,) = standings(store, run, policy or Policy())
    return standing.holds


def report(store, run):
    return judge_report(Labels(store), run, run.evaluators[0], Policy())


def validated_run(store):
    run = judged_run(store, TRUTH)
    put_labels(store, run, TRUTH)
    assert holds(store, run) == ()
    return run


def test_an_unlabelled_judge_is_held_and_told_the_command(store):
    run = judged_run(store, TRUTH)
    (standing,) = standings(store, run, Policy())
    assert standing.holds == ("evaluator_not_validated",)
    assert f"oloproof labels export {run.run_id[-8:]} --criterion polite" in standing.remedy


def test_validation_carries_to_new_answers_of_the_same_judge(store):
    validated_run(store)
    assert holds(store, judged_run(store, [True] * 30, outputs=OTHER_ANSWERS)) == ()


def test_review_labels_validate_nothing(store):
    run = judged_run(store, TRUTH)
    put_labels(store, run, TRUTH, purpose="review")
    assert holds(store, run) == ("evaluator_not_validated",)


def test_a_rewritten_rubric_needs_new_labels_even_on_the_same_answers(store):
    validated_run(store)
    rewritten = judged_run(store, TRUTH, rubric="Pass if the answer is short.")
    found = report(store, rewritten)
    assert (found.status, found.labels_under_other_rubrics) == ("recalibration_required", 30)
    assert "rubric has changed" in found.remedy
    put_labels(store, rewritten, TRUTH)
    assert holds(store, rewritten) == ()


def test_a_new_served_model_is_void_until_its_own_verdicts_meet_the_bars(store):
    validated_run(store)
    moved = judged_run(store, TRUTH, served="judge-model-2", outputs=OTHER_ANSWERS)
    assert holds(store, moved) == ("evaluator_recalibration_required",)
    assert "served model has changed" in report(store, moved).remedy
    judged_run(store, TRUTH, served="judge-model-2")
    assert holds(store, moved) == ()


def test_a_change_is_named_when_the_labels_were_given_on_a_predecessors_run(store):
    put_labels(store, judged_run(store, [True] * 30, model="lenient"), TRUTH)
    assert holds(store, judged_run(store, TRUTH)) == ()
    moved = judged_run(store, TRUTH, served="judge-model-2", outputs=OTHER_ANSWERS)
    assert holds(store, moved) == ("evaluator_recalibration_required",)


def test_another_model_is_judged_on_its_own_verdicts(store):
    validated_run(store)
    assert holds(store, judged_run(store, [True] * 30, model="lenient")) == ("evaluator_below_policy_bar",)


def test_one_verdict_from_an_unchecked_model_holds_the_run(store):
    validated_run(store)
    mixed = judged_run(store, TRUTH, served=["judge-model-1"] * 29 + ["judge-model-2"], outputs=OTHER_ANSWERS)
    assert (report(store, mixed).served_model, holds(store, mixed)) == (
        "judge-model-2",
        ("evaluator_recalibration_required",),
    )


def test_labelled_but_unjudged_is_missing_until_a_later_run_judges_it(store):
    run = judged_run(store, [UNJUDGED] * 10 + TRUTH[10:])
    put_labels(store, run, TRUTH)
    agreement = report(store, run).validation.bars[0]
    assert (agreement.n_observed, agreement.n_missing, holds(store, run)) == (20, 10, ("evaluator_not_validated",))
    judged_run(store, TRUTH)
    assert holds(store, run) == ()


def test_runs_without_the_labelled_answers_are_searched_once_and_a_later_one_with_them_still_counts(store, monkeypatch):
    validated_run(store)
    runs = [judged_run(store, TRUTH, model="other", outputs=OTHER_ANSWERS) for _ in range(8)]
    assert report(store, runs[-1]).labels_on_unseen_answers == 30
    read = []
    monkeypatch.setattr(labelled, "read_answers", lambda *given: read.append(given[1].run_id) or read_answers(*given))
    assert report(store, runs[-1]).labels_on_unseen_answers == 30
    assert not {each.run_id for each in runs[:-1]} & set(read)
    judged_run(store, TRUTH, model="other")
    assert holds(store, runs[-1]) == ()


def test_only_a_persons_newest_label_counts(store):
    run = judged_run(store, TRUTH)
    put_labels(store, run, [not each for each in TRUTH], by="Synthetic ")
    put_labels(store, judged_run(store, TRUTH), TRUTH)
    found = report(store, run)
    assert (found.status, found.disagreements, found.validation.confusion.both_pass) == ("validated", (), 15)


def test_scores_without_outputs_share_no_labels(store):
    first = judged_run(store, TRUTH, outputs=[None] * 30)
    put_labels(store, first, TRUTH)
    assert report(store, judged_run(store, TRUTH, outputs=[None] * 30, model="other")).validation.labelled_cases == 0


def test_a_judged_score_says_why_labels_cannot_validate_it(store):
    run = judged_run(store, [0.9, 0.1] * 15, ranges={"polite": (0, 1)})
    put_labels(store, run, TRUTH)
    assert holds(store, run) == ("evaluator_not_validated",)
    assert "cannot validate a score" in report(store, run).remedy


def test_the_published_registry_can_retire_a_judge_but_not_validate_one(store):
    run = judged_run(store, TRUTH)
    store.writer.put(RegistryEntry(id=run.evaluators[0].digest, criterion="polite", status="VALIDATED"))
    assert holds(store, run) == ("evaluator_not_validated",)
    put_labels(store, run, TRUTH)
    store.writer.put(RegistryEntry(id=run.evaluators[0].digest, criterion="polite", status="RETIRED"))
    assert holds(store, run) == ("evaluator_retired",)


def test_undeclared_python_is_told_the_line_to_add(store):
    run = judged_run(store, TRUTH)
    python = replace(run, evaluators=(replace(run.evaluators[0], type="python", model=None, config={}),))
    assert "`deterministic: true`" in report(store, python).remedy


def test_imported_verdicts_are_validated_by_the_same_labels(store, tmp_path):
    rows = "".join(f"c{index:06},polite,{passed},some-model\n" for index, passed in enumerate(TRUTH))
    (tmp_path / "scores.csv").write_text(f"case_id,criterion,passed,judge\n{rows}")
    (run,) = import_files(store, [tmp_path / "scores.csv"])
    assert holds(store, run) == ("evaluator_not_validated",)
    put_labels(store, run, TRUTH)
    assert holds(store, run) == ()
