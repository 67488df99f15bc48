"""One criterion of one run, diagnosed."""

from dataclasses import replace as replace_fields

import numpy as np
from msgspec.structs import asdict, replace

from workbench.analysis.case_bounds import CaseBounds, case_bounds
from workbench.analysis.conditions import matching
from workbench.analysis.decisions import decision_on
from workbench.analysis.factors.groups import commonest
from workbench.analysis.factors.search import failure_cases, measure_among, search_cases
from workbench.analysis.factors.subject import Subject
from workbench.analysis.factors.wording import answer_for
from workbench.analysis.metrics import measure
from workbench.analysis.outcomes import Outcome, criterion_outcomes, flaky_cases
from workbench.records.conditions import Condition
from workbench.records.diagnosis import CONFUSION, ERROR_GROUP, Diagnosis, Factor, Tally
from workbench.records.gates import JudgeStanding
from workbench.records.metrics import MetricSpec
from workbench.records.values import Mask, RunValues


def diagnose(values: RunValues, subject: Subject, record_id: str, within: tuple[Condition, ...] = ()) -> Diagnosis:
    """Of all cases, or of those that meet the conditions `within`."""
    evaluator, level = subject.evaluator, subject.policy.confidence_level
    cases, scope = _cases_of(values, subject), _meeting(values, within)
    failed = np.zeros(values.size, np.bool_) if cases.failed is None else cases.failed & scope
    high_is_bad = evaluator.value_type == "binary" or subject.event
    findings = search_cases(values, cases, level=level, high_is_bad=high_is_bad, scope=scope, evaluator=evaluator)
    diagnosis = Diagnosis(
        **asdict(replace(findings, factors=_with_rule(findings.factors, values, subject, scope))),
        id=record_id,
        run_id=values.run.run_id,
        criterion=subject.criterion,
        event=subject.event,
        within=within,
        overall=measure_among(cases, scope, level),
        failures=None if cases.failed is None else int(np.count_nonzero(failed)),
        flaky=int(np.count_nonzero(flaky_cases(values, evaluator) & scope)),
        errors=commonest(ERROR_GROUP, values.fields[ERROR_GROUP], scope) if ERROR_GROUP in values.fields else (),
        confusions=() if subject.event else _confusions(values, failed),
    )
    return replace(diagnosis, answer=answer_for(diagnosis))


def _cases_of(values: RunValues, subject: Subject) -> CaseBounds:
    if subject.evaluator.value_type == "score":
        return case_bounds(MetricSpec(subject.criterion, "mean", (subject.criterion,)), values)
    outcomes = criterion_outcomes(values, subject.evaluator, subject.events)
    failure = np.select([outcomes == Outcome.FAILED.value, outcomes == Outcome.PASSED.value], [1.0, 0.0], np.nan)
    return failure_cases(values, failure, outcomes != Outcome.EXCLUDED.value)


def _meeting(values: RunValues, conditions: tuple[Condition, ...]) -> Mask:
    mask = np.ones(values.size, np.bool_)
    for condition in conditions:
        mask &= matching(values, condition)
    return mask


def _confusions(values: RunValues, failed: Mask) -> tuple[Tally, ...]:
    """None where most failed cases gave the expected answer: the criterion is then about something else."""
    if CONFUSION not in values.fields or not failed.any():
        return ()
    field, confused = values.fields[CONFUSION], np.zeros(values.size, np.bool_)
    confused[field.data[0]] = True
    mostly = 2 * np.count_nonzero(confused & failed) >= np.count_nonzero(failed)
    return commonest(CONFUSION, field, failed, least=2) if mostly else ()


def _with_rule(factors: tuple[Factor, ...], values: RunValues, subject: Subject, scope: Mask) -> tuple[Factor, ...]:
    rule = subject.rule
    if not factors or rule is None or (spec := values.run.spec(rule.metric)) is None:
        return factors
    cases = case_bounds(spec, values, subject.events)
    by_value = np.argsort(cases.value, kind="stable")
    held = [JudgeStanding(subject.criterion, subject.judge_holds)]

    def reread(factor: Factor) -> Factor:
        inside = _meeting(values, factor.conditions) & scope & cases.observed
        rest = by_value[(scope & cases.observed & ~inside)[by_value]]
        # The factor's cases take values spread evenly through the rest's, and missing cases stay missing.
        sources, size = np.arange(values.size), int(np.count_nonzero(inside))
        sources[inside] = rest[((np.arange(size) + 0.5) / size * len(rest)).astype(np.intp)]
        metric = measure(replace_fields(cases.take(sources), groups=cases.groups), subject.policy.confidence_level)
        return replace(factor, if_fixed=decision_on(rule, metric, None, subject.policy, held))

    return tuple(map(reread, factors))
