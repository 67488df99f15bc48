"""Judged runs and synthetic labels."""

from datetime import UTC, datetime
from uuid import uuid4

from msgspec.structs import replace

from tests.support.runs import build
from workbench.records.digests import digest
from workbench.records.labels import SERVED_MODEL, Label
from workbench.records.runs import Evaluator
from workbench.records.validations import Pair

RUBRIC = "Pass if the answer is polite."


def label(case, passed, *, run_id="run", by="synthetic", **fields):
    case_id = case if isinstance(case, str) else f"c{case:06}"
    defaults = {"id": uuid4().hex, "criterion": "polite", "labelled_at": datetime.now(UTC)}
    return Label(run_id=run_id, case_id=case_id, passed=passed, labelled_by=by, **defaults | fields)


def pairs_of(people, judge):
    return [
        Pair(label(index, bool(a)), b if b is None else bool(b))
        for index, (a, b) in enumerate(zip(people, judge, strict=True))
    ]


def judged_run(store, verdicts, *, rubric=RUBRIC, model="judge-model", served="judge-model-1", **options):
    """Store a run whose criterion `polite` comes from a model. `served` is one name, or one per case."""
    run, cases, observations = build({"polite": verdicts}, **options)
    judge = Evaluator(
        "polite",
        "rubric_judge",
        digest("judge", [rubric, model]),
        run.evaluators[0].value_type,
        run.evaluators[0].score_range,
        judge=True,
        model=model,
        config={"rubric_text": rubric},
    )
    run = replace(run, evaluators=(judge,))
    for each in observations:
        if (found := each.measurements.get("polite")) and found.status == "OK":
            detail = {SERVED_MODEL: served if isinstance(served, str) else served[each.position]}
            each.measurements["polite"] = replace(found, detail=detail, rationale=f"judge's reason {each.position}")
    with store.writer.transaction():
        store.writer.put_suite(run.suite, cases)
        store.writer.put_run(run)
        store.writer.add_observations(run, observations)
    return run


def put_labels(store, run, verdicts, **fields):
    with store.writer.transaction():
        for index, passed in enumerate(verdicts):
            store.writer.put(label(index, passed, run_id=run.run_id, **fields))
