"""A selection that is not saved yet: the ticked runs and the objective, all read from the address."""

from dataclasses import dataclass, field, replace

import msgspec
from flask import request

from workbench.actions.selecting import (
    candidate_names,
    policy_for_runs,
    possible_objectives,
    select_runs,
    usual_objective,
)
from workbench.analysis.selection.checks import limits_taken
from workbench.records.errors import UsageError
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.records.selection import MAX_CANDIDATES, Objective, Selection
from workbench.store.runs import find_run
from workbench.store.store import Store
from workbench.web import arguments

type Options = list[tuple[str, str]]


@dataclass(frozen=True)
class Draft:
    """It has a selection, or else the problem that stands in the way."""

    runs: dict[str, Run]
    usual_goals: Options = field(default_factory=list)
    reversed_goals: Options = field(default_factory=list)
    objective: Objective | None = None
    spec: MetricSpec | None = None
    selection: Selection | None = None
    problem: str = ""
    stored_policy: bool = False
    """Whether the rules are those that the runs were gated under, for want of a release.yaml."""
    rules_left_out: list[str] = field(default_factory=list)
    """The policy's comparison rules, which no candidate can establish alone."""
    example_rule: MetricSpec | None = None
    """With no policy at all, a metric to show the first rule with."""

    @property
    def goal(self) -> str:
        return _option(self.objective)[0] if self.objective else ""

    @property
    def limit(self) -> str | None:
        """The one limit that the form offers: a range for a score, and a cap for what is spent."""
        taken = limits_taken(self.spec) if self.spec else ()
        return None if not taken or self.spec is None else "range" if self.spec.unit == "score" else "cap"

    def made(self) -> Selection:
        if self.selection is None:
            raise UsageError(self.problem)
        return self.selection


def draft_from_address(store: Store) -> Draft:
    runs = _ticked(store)
    draft = Draft(candidate_names(runs))
    if len(runs) < 2:
        return replace(draft, problem="Tick two or more runs on the Runs page to select among them.")
    if not (specs := possible_objectives(store, runs)):
        return replace(draft, problem="These runs have no metric that they could be ranked on.")
    try:
        policy, stored = policy_for_runs(store, runs)
    except UsageError as error:
        return replace(draft, problem=str(error))
    if policy is None:
        problem = "There are no rules to establish: the project has no release.yaml, and these runs share no policy."
        return replace(draft, problem=problem, example_rule=next((s for s in specs if s.unit == "rate"), specs[0]))
    draft = replace(draft, stored_policy=stored, rules_left_out=[rule.id for rule in policy.comparison_rules])
    # The command refuses such a policy and asks for --policy, which a page does not have.
    policy = msgspec.structs.replace(policy, rules=policy.run_rules, families=())
    draft = _with_objective(draft, specs, policy)
    assert draft.objective is not None
    try:
        return replace(draft, selection=select_runs(store, draft.runs, policy, draft.objective))
    except UsageError as error:
        return replace(draft, problem=str(error))


def _ticked(store: Store) -> list[Run]:
    names = request.args.getlist("run")
    if len(names) > MAX_CANDIDATES:
        raise UsageError(f"A selection takes at most {MAX_CANDIDATES} candidates. Tick fewer runs.")
    return list({(run := find_run(store, name)).run_id: run for name in names}.values())


def _with_objective(draft: Draft, specs: list[MetricSpec], policy: Policy) -> Draft:
    specs = sorted(specs, key=lambda spec: spec.id != "cost_per_task")
    usual = [usual_objective(spec, policy) for spec in specs]
    opposite = [Objective(each.metric, "maximize" if each.minimizes else "minimize") for each in usual]
    by_value = {_option(each)[0]: each for each in (*usual, *opposite)}
    objective = by_value[arguments.choice("goal", by_value, _option(usual[0])[0])]
    # A limit that was typed for one metric must not follow the reader to another.
    if arguments.text("limit_of") in ("", objective.metric):
        low, high = arguments.number("low"), arguments.number("high")
        limits = None if low is None or high is None else (low, high)
        objective = msgspec.structs.replace(objective, cap=arguments.number("cap"), range=limits)
    return replace(
        draft,
        usual_goals=list(map(_option, usual)),
        reversed_goals=list(map(_option, opposite)),
        objective=objective,
        spec=next(spec for spec in specs if spec.id == objective.metric),
    )


def _option(objective: Objective) -> tuple[str, str]:
    word = "Lowest" if objective.minimizes else "Highest"
    return f"{objective.direction}:{objective.metric}", f"{word} {objective.metric}"
