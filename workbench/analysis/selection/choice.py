"""The selection: a pure function of per-case measurements, so anyone who has those can make it again.

With k candidates each must establish every rule alone at 1 - alpha/k (Bonferroni), so the chance that any
rule-breaker qualifies is at most alpha/2. All rules must pass, so their number needs no correction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from workbench.analysis.case_bounds import CaseBounds
from workbench.analysis.decisions import decide_rule, judges_held
from workbench.analysis.metrics import measure
from workbench.analysis.selection import wording
from workbench.analysis.selection.checks import check_names, check_policy, check_runs, is_complete, objective_spec
from workbench.analysis.selection.lead import Contest, decide_lead
from workbench.analysis.selection.ranking import Place, objective_cases, rank
from workbench.analysis.selection.rounding import steadied
from workbench.analysis.sentences import next_step_text, reason_text
from workbench.analysis.specs import possible_specs
from workbench.records.errors import UsageError
from workbench.records.gates import Decision, JudgeStanding
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy, State
from workbench.records.selection import Answer, Candidate, Lead, Note, Objective, Selection, Shortfall, sealed
from workbench.records.values import RunValues

type Standings = Mapping[str, Sequence[JudgeStanding]]

_SELECTED, _NONE_QUALIFIES, _NONE_COMPLETE = 0, 3, 5


@dataclass(frozen=True)
class _Field:
    """The candidates, and the terms on which they compete."""

    entrants: Mapping[str, RunValues]
    policy: Policy
    objective: Objective
    judges: Standings

    @property
    def level(self) -> float:
        return 1 - (1 - self.policy.confidence_level) / len(self.entrants)

    @cached_property
    def complete(self) -> dict[str, RunValues]:
        return {name: values for name, values in self.entrants.items() if is_complete(values.run)}

    @cached_property
    def spec(self) -> MetricSpec:
        if self.complete:
            return objective_spec(next(iter(self.complete.values())).run, self.objective)
        known = [spec for values in self.entrants.values() for spec in possible_specs(values.run.specs)]
        return next((spec for spec in known if spec.id == self.objective.metric), MetricSpec("", "mean"))

    @cached_property
    def cases(self) -> dict[str, CaseBounds]:
        """In one order, so that every candidate's arrays pair up."""
        cases = {name: objective_cases(self.spec, values, self.objective) for name, values in self.complete.items()}
        if len({values.run.suite.layout for values in self.complete.values()}) == 1:
            return cases
        return {name: cases[name].take(values.in_id_order()) for name, values in self.complete.items()}

    def decisions(self, name: str, level: float) -> tuple[Decision, ...]:
        values, judges = self.entrants[name], self.judges.get(name, ())
        decided = (decide_rule(rule, values, self.policy, judges, level=level) for rule in self.policy.rules)
        return tuple(replace(steadied(each), release_action=None) for each in decided)

    def ranked(self, names: Sequence[str]) -> list[Place]:
        return rank({name: self.cases[name] for name in names}, self.objective)


def select(
    entrants: Mapping[str, RunValues], policy: Policy, objective: Objective, judges: Standings | None = None
) -> Selection:
    """Choose among runs, given by candidate name. `judges` holds each candidate's standings under the same name."""
    check_policy(policy)
    check_names(list(entrants))
    check_runs({name: values.run for name, values in entrants.items()}, policy, objective)
    field = _Field(entrants, policy, objective, judges or {})
    assessed = [_assess(field, name) for name in entrants]
    places = field.ranked([each.name for each in assessed if each.qualifies])
    _check_objective_was_measured(field, places)
    candidates = _placed(field, assessed, places)
    lead = _lead(field, places)
    order = [place.name for place in places]
    name = wording.objective_name(objective, field.spec)
    selection = Selection(
        outcome=_outcome(order, lead),
        answer=wording.answer(candidates, order, lead, name, field.level),
        selected=order[0] if order else None,
        runner_up=order[1] if lead else None,
        exit_code=_SELECTED if order else _NONE_QUALIFIES if field.complete else _NONE_COMPLETE,
        level=field.level,
        level_reason=wording.level_reason(policy, len(entrants), field.level),
        objective=objective,
        unit=field.spec.unit,
        n_cases=next(iter(entrants.values())).size,
        candidates=candidates,
        lead=lead,
        notes=_notes(field, candidates, places),
        # Descriptions are free text, which stays in the project when a selection is shared.
        policy=replace(policy, rules=tuple(replace(rule, description=None) for rule in policy.rules)),
    )
    return sealed(selection)


def select_again(selection: Selection, runs: Mapping[str, RunValues]) -> Selection:
    """On a selection's own terms, and its judges' recorded standings, from its runs by run id."""
    entrants = {each.name: runs[each.run_id] for each in selection.candidates}
    judges = {each.name: each.judges for each in selection.candidates}
    return select(entrants, selection.policy, selection.objective, judges)


def _assess(field: _Field, name: str) -> Candidate:
    run = field.entrants[name].run
    if name not in field.complete:
        return Candidate(name=name, run_id=run.run_id, status=run.status, evaluated=False)
    decisions = field.decisions(name, field.level)
    unmet = [each for each in decisions if each.state != State.PASS]
    return Candidate(
        name=name,
        run_id=run.run_id,
        status=run.status,
        evaluated=True,
        qualifies=not unmet,
        decisions=decisions,
        shortfalls=tuple(Shortfall(each.rule_id, reason_text(each), next_step_text(each)) for each in unmet),
        objective=steadied(measure(field.cases[name], field.level)),
        judges=tuple(field.judges.get(name, ())),
    )


def _check_objective_was_measured(field: _Field, places: Sequence[Place]) -> None:
    never_recorded = field.complete and not any(cases.observed.any() for cases in field.cases.values())
    if all(place.score.n_missing == place.score.n_cases for place in places) and (
        places or (never_recorded and field.spec.source)
    ):
        who = "qualifying candidate" if places else "candidate"
        remedy = "Record it with `current_case().usage(...)` or in a results column, or choose another objective."
        if all(cases.none_finished for cases in field.cases.values()):
            remedy = "No case finished. See why with `oloproof inspect RUN --failures`."
        raise UsageError(
            f'No {who} has any value of the objective "{field.objective.metric}", so there is nothing to rank on. '
            + (remedy if field.spec.source else "Choose another objective.")
        )


def _placed(field: _Field, assessed: Sequence[Candidate], places: Sequence[Place]) -> tuple[Candidate, ...]:
    by_name = {each.name: each for each in assessed}
    for number, place in enumerate(places, 1):
        by_name[place.name] = replace(by_name[place.name], rank=number, score=place.score)
    winner = by_name[places[0].name] if places else None
    return tuple(
        replace(each, summary=wording.summary(each, winner, len(places), field.objective, field.spec.unit))
        for each in by_name.values()
    )


def _lead(field: _Field, places: Sequence[Place]) -> Lead | None:
    if len(places) < 2:
        return None
    first, second = places[0].name, places[1].name
    held = [
        standing
        for name in (first, second)
        for standing in judges_held(field.spec, field.entrants[name].run, field.policy, field.judges.get(name, ()))
    ]
    contest = Contest(first, second, field.cases[first], field.cases[second], places[0].key == places[1].key, held)
    return decide_lead(contest, field.objective, field.policy, field.level)


def _outcome(order: Sequence[str], lead: Lead | None) -> Answer:
    if not order:
        return "none_qualifies"
    return "lead_established" if lead and lead.established else "lead_not_established"


def _notes(field: _Field, candidates: Sequence[Candidate], places: Sequence[Place]) -> tuple[Note, ...]:
    objective, spec, notes = field.objective, field.spec, []
    selected = places[0].name if places else None
    if (raw := _raw_pick(candidates, objective, selected)) and raw.name != selected:
        notes.append(wording.raw_numbers_note(raw, objective))
    if (lucky := _uncorrected_pick(field, candidates)) and lucky != selected:
        notes.append(wording.uncorrected_note(lucky, field.policy, len(candidates)))
    qualifiers = sorted((each for each in candidates if each.rank), key=lambda each: each.rank or 0)
    if len(places) > 1 and (missing := wording.missing_note(qualifiers, objective, spec)):
        notes.append(missing)
    if len(places) > 1 and (left_out := field.entrants[places[0].name].size - places[0].score.n_cases):
        notes.append(wording.left_out_note(left_out, places[0].score.n_cases, objective))
    if capped := {name: each.capped for name, each in field.cases.items() if each.capped is not None}:
        notes.append(wording.capped_note(spec, {name: int(np.count_nonzero(over)) for name, over in capped.items()}))
    rules = [rule.id for rule in field.policy.rules if rule.metric == objective.metric]
    if rules and (objective.cap is not None or objective.range):
        notes.append(wording.rule_on_objective_note(rules, objective))
    return tuple(notes)


def _raw_pick(candidates: Sequence[Candidate], objective: Objective, selected: str | None) -> Candidate | None:
    """Whom someone would choose from a table of estimates."""
    sign = 1 if objective.minimizes else -1
    options = [
        (sign * each.objective.estimate, each.name != selected, each.name, each)
        for each in candidates
        if each.objective and each.objective.estimate is not None and all(map(_looks_met, each.decisions))
    ]
    return min(options)[-1] if options else None


def _looks_met(decision: Decision) -> bool:
    if decision.kind == "observed_count":
        return (decision.n_false or 0) <= (decision.max_failures or 0)
    if decision.estimate is None or decision.threshold is None:
        return decision.state == State.PASS
    if decision.direction == "min":
        return decision.estimate >= decision.threshold
    return decision.estimate <= decision.threshold


def _uncorrected_pick(field: _Field, candidates: Sequence[Candidate]) -> str | None:
    """Whom the same method would choose at the policy's own level, if that lets anyone else in."""
    near = [each.name for each in candidates if each.shortfalls and all(map(_looks_met, each.decisions))]
    level = field.policy.confidence_level
    lucky = [name for name in near if all(each.state == State.PASS for each in field.decisions(name, level))]
    return field.ranked([*lucky, *(each.name for each in candidates if each.qualifies)])[0].name if lucky else None
