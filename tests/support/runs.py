"""Synthetic runs from plain lists, in memory or in a store."""

from datetime import UTC, datetime

from workbench.records.cases import Case, Fault, Measurement, Observation
from workbench.records.digests import digest, new_run_id
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator, Run, System
from workbench.records.suites import suite_of
from workbench.records.values import values_of

CRASH, NOT_RUN, EXCLUDED, UNJUDGED = "crash", "not run", "excluded", "unjudged"


def build(criteria, *, name="system", cases=None, usage=None, outputs=None, specs=(), ranges=None, **header):
    """Return (run, cases, observations).

    `criteria` maps each name to a list with an entry per case: True, False, a score, one of the four
    words above, or a tuple of those for repeats. `usage` maps a source, such as cost_usd, to a list.
    """
    columns = {
        name: [cell if isinstance(cell, tuple) else (cell,) for cell in cells] for name, cells in criteria.items()
    }
    first = next(iter(columns.values()))
    cases = cases or [Case(f"c{index:06}", f"question {index}", "yes") for index in range(len(first))]
    observations = []
    for position, repeats in enumerate(first):
        for repeat in range(len(repeats)):
            cells = {name: column[position][repeat] for name, column in columns.items()}
            used = {source: numbers[position] for source, numbers in (usage or {}).items()}
            if CRASH in cells.values():
                observations.append(Observation(position, repeat, "ERROR", error=Fault("ValueError", "boom"), **used))
            elif NOT_RUN not in cells.values():
                output = outputs[position] if outputs else f"answer {position}"
                measurements = {name: _measurement(cell) for name, cell in cells.items()}
                observations.append(Observation(position, repeat, output=output, measurements=measurements, **used))
    evaluators = [_evaluator(name, column, (ranges or {}).get(name)) for name, column in columns.items()]
    own_specs = [
        MetricSpec(
            each.criterion, "rate" if each.value_type == "binary" else "mean", (each.criterion,), range=each.score_range
        )
        for each in evaluators
    ]
    defaults = {
        "run_id": new_run_id(),
        "origin": "engine",
        "created_at": datetime.now(UTC),
        "system": System(name, "1", digest=digest("system", name)),
        "suite": suite_of("cases", cases),
        "evaluators": tuple(evaluators),
        "specs": (*own_specs, *specs),
        "repeats": len(first[0]),
        "status": "DECIDED",
        "completeness": "COMPLETE",
    }
    return Run(**defaults | header), cases, observations


def make_values(criteria, **options):
    return values_of(*build(criteria, **options))


def store_run(store, criteria, **options):
    """Store the cases and observations, with no metrics and no gate yet."""
    run, cases, observations = build(criteria, **options)
    with store.writer.transaction():
        store.writer.put_suite(run.suite, cases)
        store.writer.put_run(run)
        store.writer.add_observations(run, observations)
    return run


def _evaluator(criterion, column, score_range):
    scored = any(isinstance(cell, float) for repeats in column for cell in repeats)
    value_type = "score" if scored else "binary"
    return Evaluator(criterion, "reported", digest("evaluator", criterion), value_type, score_range)


def _measurement(cell):
    if cell == EXCLUDED:
        return Measurement(status="NOT_APPLICABLE", rationale="no expected value")
    if cell == UNJUDGED:
        return Measurement(status="ERROR", rationale="the evaluator raised")
    return Measurement(cell)
