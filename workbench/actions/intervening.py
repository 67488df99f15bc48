"""Diagnosing by experiment: a staged run's failed cases are run again. This runs the user's code, so no page may."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from workbench.actions.derived_fields import events_of
from workbench.actions.running import Observer, Request, carry_out, loaded_plan
from workbench.analysis.interventions import Trial, with_labels, with_labels_of
from workbench.analysis.outcomes import Outcome, criterion_outcomes, repeat_outcomes
from workbench.engine.evaluators.retrieval import RANKING_TYPES
from workbench.engine.plan import Plan
from workbench.engine.replaying import Change, Replayer, gold_context
from workbench.engine.runner import Runner
from workbench.project.yamlfile import did_you_mean
from workbench.records.artifacts import CONTEXT, RETRIEVAL
from workbench.records.cases import Case, Observation
from workbench.records.digests import digest, short_run_id
from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.interventions import Intervention
from workbench.records.runs import Evaluator, Run
from workbench.records.traits import Relevance, relevance_of
from workbench.store.attached import read_attached
from workbench.store.cases import read_cases
from workbench.store.runs import read_values
from workbench.store.store import Store

__all__ = ["Change", "intervene"]

_GOLD, _CONTROL = Change("gold_context"), Change("control")
_RUN_AGAIN = "Run `oloproof run`, and diagnose that run."


@dataclass
class _Failures:
    evaluator: Evaluator
    events: frozenset[str]
    cases: list[Case] = field(default_factory=list)
    observations: dict[str, tuple[Observation, ...]] = field(default_factory=dict)
    relevance: list[Relevance] = field(default_factory=list)
    excluded: Counter[str] = field(default_factory=Counter)


def intervene(
    store: Store,
    request: Request,
    run: Run,
    criterion: str,
    change: Change,
    *,
    control: bool = True,
    observer: Observer | None = None,
) -> list[Intervention]:
    """The reports on the change, oldest first: a replay takes its labels from a gold-context one, made if need be."""
    _check_run(run, request)
    failures = _failures(store, run, criterion)
    with loaded_plan(store, request) as (plan, loader):
        _check_unchanged(run, Runner(store, plan).header(), criterion)
        replayer = Replayer(plan, loader, run, criterion, failures.cases, failures.observations)
        bench = _Bench(store, run, failures, replayer, observer or Observer(), control)
        planned = replayer.plan(change)
        if change == _GOLD:
            return [bench.report(change, planned)]
        gold = _labels(store, run, criterion, control) or bench.report(_GOLD, replayer.plan(_GOLD))
        return [gold, bench.report(change, planned, gold)]


@dataclass(frozen=True)
class _Bench:
    store: Store
    run: Run
    failures: _Failures
    replayer: Replayer
    observer: Observer
    control: bool

    def report(self, change: Change, plan: Plan, gold: Intervention | None = None) -> Intervention:
        plans = [plan, *([self.replayer.plan(_CONTROL)] if self.control else [])]
        ids = [case.id for case in self.failures.cases]
        trials = list(map(Trial, ids, self.failures.relevance, *map(self._verdicts, plans), strict=True))
        children = tuple(each.run.run_id for each in plans)
        blank = Intervention(
            id=digest("intervention", children),
            run_id=self.run.run_id,
            criterion=self.failures.evaluator.criterion,
            kind=change.kind,
            params=change.params,
            created_at=datetime.now(UTC),
            counts={},
            selected=0,
            excluded=dict(self.failures.excluded),
            child_run_ids=children,
        )
        if gold:
            report = with_labels_of(blank, trials, gold, controlled=self.control)
        else:
            report = with_labels(blank, trials, controlled=self.control)
        self.store.writer.put(report)
        return report

    def _verdicts(self, plan: Plan) -> list[bool | None]:
        runner = Runner(self.store, plan, reuse=False)
        child = carry_out(self.store, plan, runner, self.observer).run
        if child.completeness != "COMPLETE":
            raise WorkbenchError(f"The experiment did not finish, so no case was labelled. {child.reason}")
        # A crash says nothing of where the answer went wrong, however the criterion counts it.
        evaluator = replace(self.failures.evaluator, errors_fail=False)
        outcomes = criterion_outcomes(read_values(self.store, child), evaluator, self.failures.events)
        verdicts: dict[int, bool] = {Outcome.PASSED: True, Outcome.FAILED: False}
        return list(map(verdicts.get, outcomes.tolist()))


def _check_run(run: Run, request: Request) -> None:
    name = short_run_id(run.run_id)
    if run.parent_run_id:
        raise UsageError(f"Run {name} is part of an experiment. Diagnose its parent, {run.parent_run_id}.")
    if "rag" not in request.project.system:
        raise request.project.system.error(
            "an intervention needs a staged system, declared with `rag:`. Without --intervention, any run is diagnosed."
        )
    if run.origin != "engine":
        raise UsageError(f"Run {name} was not made by the workbench, so its code cannot be checked. {_RUN_AGAIN}")
    if run.status == "RUNNING":
        raise UsageError(f"Run {name} is still going. Diagnose it when it has ended.")
    if run.suite.digest != request.dataset.suite.digest:
        raise _changed(run, "the dataset")


def _check_unchanged(run: Run, now: Run, criterion: str) -> None:
    then, system = run.system, now.system
    if keys := sorted(key for key in then.config | system.config if then.config.get(key) != system.config.get(key)):
        raise _changed(run, ", ".join(keys))
    if then.digest != system.digest:
        raise _changed(run, "the system (its name, version, code, or a file or variable that it reads)")
    if run.repeats != now.repeats:
        raise _changed(run, "replicates")
    if _identity(run.evaluator(criterion)) != _identity(now.evaluator(criterion)):
        raise _changed(run, f"the evaluator of {criterion}")


def _identity(evaluator: Evaluator | None) -> Evaluator | None:
    """What an uncached function reads is known only once it has run, so it is the control that shows a change."""
    return replace(evaluator, digest="") if evaluator and evaluator.type == "python" else evaluator


def _changed(run: Run, what: str) -> UsageError:
    return UsageError(
        f"The project no longer matches run {short_run_id(run.run_id)}: {what} changed, "
        f"so the experiment would change more than one thing. {_RUN_AGAIN}"
    )


def _evaluator(run: Run, criterion: str) -> Evaluator:
    usable = [each for each in run.evaluators if each.value_type == "binary" and each.type not in RANKING_TYPES]
    found = run.evaluator(criterion)
    if found and found in usable:
        return found
    names = [each.criterion for each in usable]
    if found is None:
        raise UsageError(f'This run has no criterion "{criterion}". {did_you_mean(criterion, names)}')
    others = f"Name {' or '.join(names)}." if names else "Add one, and run the project again."
    raise UsageError(
        f"An intervention needs a pass-or-fail criterion on the answer, which {criterion} is not. {others}"
    )


def _failures(store: Store, run: Run, criterion: str) -> _Failures:
    values = read_values(store, run)
    found = _Failures(_evaluator(run, criterion), events_of(store, run))
    failed = criterion_outcomes(values, found.evaluator, found.events) == Outcome.FAILED
    first_failed = (repeat_outcomes(values, found.evaluator, found.events) == Outcome.FAILED).argmax(axis=1)
    for record in read_cases(store, run, np.flatnonzero(failed)):
        if any(each.status != "OK" for each in record.observations):
            found.excluded["system_error"] += 1
        elif not gold_context(record.case):
            found.excluded["no_gold_context"] += 1
        else:
            payloads = {
                each.kind: each.payload for each in record.observations[first_failed[record.position]].artifacts
            }
            found.cases.append(record.case)
            found.observations[record.case.id] = record.observations
            found.relevance.append(relevance_of(record.case.expected, payloads.get(RETRIEVAL), payloads.get(CONTEXT)))
    if found.cases:
        return found
    if found.excluded["no_gold_context"]:
        raise UsageError(
            f"No case that failed {criterion} has a gold context. Give them `expected.gold_context`, such as "
            f'[{{"doc_id": "a", "text": "..."}}]. {_RUN_AGAIN}'
        )
    raise UsageError(f"No answer failed {criterion} in this run, so there is nothing to run again.")


def _labels(store: Store, run: Run, criterion: str, control: bool) -> Intervention | None:
    for report in reversed(read_attached(store, Intervention, run.run_id)):
        if (report.kind, report.criterion) == (_GOLD.kind, criterion) and not (
            control and report.control_passed is None
        ):
            return report
    return None
