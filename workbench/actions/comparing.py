"""Comparing two stored runs. The report is what the command prints and what the page shows."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from workbench.actions.derived_fields import contents
from workbench.actions.gating import load_policy
from workbench.actions.judges import standings
from workbench.actions.memo import is_large, remembered
from workbench.analysis.comparison import Compared, changed_evaluators, compare, compared_specs, decide_comparison
from workbench.analysis.comparison_words import (
    SettingChange,
    change_words,
    changes_text,
    comparison_answer,
    difference_notes,
    setting_changes,
    trend_text,
)
from workbench.analysis.figures import counted, listed
from workbench.analysis.outcomes import event_criteria
from workbench.analysis.pairs import Pairing, changes_of, count_changes, pair_common, pair_runs
from workbench.analysis.sentences import status_word
from workbench.records.diagnosis import METHOD_VERSION
from workbench.records.digests import digest, short_run_id
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.gates import Comparison, Gate, JudgeStanding
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.store.attached import find_attached
from workbench.store.cases import all_cases
from workbench.store.derived import keep_record
from workbench.store.gates import newest_gate
from workbench.store.runs import read_values
from workbench.store.store import Store


class DifferentSuitesError(UsageError):
    pass


class Changes(Struct, frozen=True):
    criterion: str | None
    """None for all the criteria that pass or fail, taken together."""
    scored: bool
    counts: dict[str, int]
    words: dict[str, str]


class Report(Compared, frozen=True, kw_only=True):
    answer: str
    findings: str | None
    """What got better or worse, when the answer is the gate's."""
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    changes: tuple[Changes, ...]
    """The first is what the answer counts."""
    events: tuple[str, ...]
    """The criteria for which true, or a high score, is bad."""
    settings: tuple[SettingChange, ...]


class _KnownReport(Struct, frozen=True):
    KIND: ClassVar[str] = "known_report"

    id: str
    run_id: str
    report: Report


def pair(store: Store, candidate: Run, baseline: Run, *, common_cases: bool = False) -> Pairing:
    if candidate.run_id == baseline.run_id:
        raise UsageError(f"The candidate and the baseline are the same run, {candidate.run_id}. Name two runs.")
    now, before = read_values(store, candidate), read_values(store, baseline)
    if candidate.suite.digest == baseline.suite.digest:
        return pair_runs(now, before)
    if not common_cases:
        raise DifferentSuitesError(
            f"The runs are on different suites: the candidate's is {_suite_text(candidate)} and the baseline's is "
            f"{_suite_text(baseline)}, and their ids, inputs, expected values or groups differ. A difference could "
            "come from the cases and not from the system. Run both on one dataset, or explore the cases that they "
            "share with --common-cases."
        )
    pairing = pair_common(now, before, all_cases(store, candidate), all_cases(store, baseline))
    if not pairing.size:
        raise UsageError(
            "The runs have no case in common: none has the same id, input and expected value in both. "
            "Run both systems on one dataset."
        )
    return pairing


def comparison_policy(store: Store, policy_file: Path | None, pairing: Pairing) -> Policy:
    """The file named, or the project's if it has comparison rules to decide. Otherwise `ungated_policy`."""
    candidate = pairing.candidate.run
    policy = load_policy(store, policy_file)
    if policy and pairing.whole and (policy_file or policy.comparison_rules):
        return load_policy(store, policy_file, candidate) or policy
    return ungated_policy(store, candidate, policy)


def ungated_policy(store: Store, run: Run, fallback: Policy | None = None) -> Policy:
    """No rule to decide, but the level and the bad side of each criterion are as on the run's own page."""
    gate = newest_gate(store, run.run_id)
    policy = (gate and gate.policy) or fallback or Policy()
    return replace(policy, rules=policy.run_rules, families=())


def report_on(
    store: Store,
    pairing: Pairing,
    policy: Policy,
    *,
    criterion: str | None = None,
    slices: bool = False,
    before_work: Callable[[], None] = lambda: None,
) -> Report:
    """It does not join the stored comparisons: see `keep`. `before_work` is called only if it is not yet known."""
    candidate, baseline = pairing.candidate.run, pairing.baseline.run
    judges = standings(store, candidate, policy) if policy.comparison_rules else ()
    runs = [[*contents(run), run.system, run.evaluators, run.specs, run.slices] for run in (candidate, baseline)]
    report_id = digest("report", [METHOD_VERSION, runs, policy, judges, criterion, slices])

    def recall_or_work_out() -> Report:
        if known := find_attached(store, _KnownReport, report_id):
            return known.report
        before_work()
        report = _report(pairing, policy, judges, criterion, slices)
        if is_large(candidate) and "RUNNING" not in (candidate.status, baseline.status):
            keep_record(store, _KnownReport(report_id, candidate.run_id, report))
        return report

    return remembered(candidate, report_id, recall_or_work_out)


def _report(
    pairing: Pairing, policy: Policy, judges: tuple[JudgeStanding, ...], criterion: str | None, slices: bool
) -> Report:
    candidate, baseline = pairing.candidate.run, pairing.baseline.run
    names = [spec.id for spec in compared_specs(pairing)]
    if criterion and criterion not in names:
        raise NotFoundError(f'The runs have no criterion or metric "{criterion}". They have {listed(names)}.')
    comparison = compare(pairing, policy, judges, criterion=criterion, slices=slices)
    events = event_criteria(candidate, policy.rules)
    trends = {name: each.trend for name, each in comparison.movements.items()}
    changes = _changes(pairing, criterion, events)
    findings = [trend_text(comparison.differences, trends)]
    findings += [changes_text(each.counts) for each in changes[:1] if not each.scored]
    return Report(
        **asdict(comparison),
        answer=comparison_answer(comparison.gate) if comparison.gate else " ".join(findings),
        findings=" ".join(findings) if comparison.gate else None,
        warnings=_warnings(pairing),
        notes=difference_notes(comparison.differences),
        changes=changes,
        events=tuple(sorted(events)),
        settings=tuple(setting_changes(candidate, baseline)),
    )


def decide_pair(store: Store, candidate: Run, baseline: Run, policy: Policy) -> Gate:
    """The comparison rules alone. Stores nothing."""
    if not policy.comparison_rules:
        raise UsageError(
            "The policy has no comparison rule. Add one of kind superiority, non_inferiority or equivalence."
        )
    return decide_comparison(pair(store, candidate, baseline), policy, standings(store, candidate, policy))


def keep(store: Store, report: Report) -> Report:
    """Store the report's comparison. The rest of it can always be derived again."""
    report = replace(report, created_at=datetime.now(UTC))
    store.writer.put(Comparison(**{name: getattr(report, name) for name in Comparison.__struct_fields__}))
    return report


def _changes(pairing: Pairing, criterion: str | None, events: frozenset[str]) -> tuple[Changes, ...]:
    evaluators = [each for each in pairing.evaluators if criterion in (None, each.criterion)]
    binary = [each.criterion for each in evaluators if each.value_type == "binary"]
    scores = [each.criterion for each in evaluators if each.value_type == "score"]
    names: list[str | None] = [None, *binary] if len(binary) > 1 else [*binary]
    return tuple(
        Changes(
            name,
            name in scores,
            count_changes(*changes_of(pairing, name, events)),
            change_words(scored=name in scores, event=name in events),
        )
        for name in (*names, *scores)
    )


def _warnings(pairing: Pairing) -> tuple[str, ...]:
    candidate, baseline = pairing.candidate.run, pairing.baseline.run
    warnings = [
        f"The {side} is incomplete ({status_word(run).lower()}), so the cases that it did not reach are missing."
        for side, run in (("candidate", candidate), ("baseline", baseline))
        if run.completeness == "PARTIAL"
    ]
    if not pairing.whole:
        warnings.append(
            f"Exploratory: the suites differ, so this covers only the {counted(pairing.size, 'case')} with the same "
            f"id, input and expected value in both (of {candidate.suite.size:,} and {baseline.suite.size:,}), "
            "and decides no rule."
        )
    if changed := changed_evaluators(pairing):
        warnings.append(
            f"The runs were measured by different evaluators of {listed(changed)}. "
            "A difference there may come from the evaluator and not from the system."
        )
    return tuple(warnings)


def _suite_text(run: Run) -> str:
    return f'"{run.suite.name}" ({counted(run.suite.size, "case")}, run {short_run_id(run.run_id)})'
