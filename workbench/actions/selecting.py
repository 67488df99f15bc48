"""Choosing among stored runs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from workbench.actions.gating import load_policy
from workbench.actions.judges import standings_from
from workbench.actions.labelled import Labels
from workbench.actions.memo import remembered
from workbench.analysis.selection.checks import check_policy, check_runs, is_complete
from workbench.analysis.selection.choice import select
from workbench.analysis.specs import all_specs, possible_specs, recomputable
from workbench.project.policy import check_rules
from workbench.records.digests import is_digest, short_run_id
from workbench.records.jsontext import to_json
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy
from workbench.records.runs import Run, ended_if_silent
from workbench.records.selection import MAX_NAME_LENGTH, Objective, Selection
from workbench.store.gates import newest_gate
from workbench.store.runs import read_values
from workbench.store.store import Store

_ROOM_FOR_ID = 10


def check_candidates(
    runs: Mapping[str, Run], policy: Policy, objective: Objective, unsettled: Collection[str] = ()
) -> None:
    """Every usage error that the runs' headers can show, but for those about the `unsettled` metrics."""
    check_policy(policy)
    check_runs(runs, policy, objective, unsettled)
    if complete := next(filter(is_complete, runs.values()), None):
        rules = tuple(rule for rule in policy.rules if rule.metric not in unsettled)
        check_rules(Policy(rules), possible_specs(complete.specs))


def select_runs(store: Store, runs: Mapping[str, Run], policy: Policy, objective: Objective) -> Selection:
    """Among runs given by candidate name. Nothing is run, and nothing is stored."""
    check_candidates(runs, policy, objective)
    labels = Labels(store)
    judges = {name: standings_from(labels, run, policy) for name, run in runs.items() if is_complete(run)}
    ended = {name: ended_if_silent(run) for name, run in runs.items()}

    def chosen() -> Selection:
        return select({name: read_values(store, run) for name, run in ended.items()}, policy, objective, judges)

    # A preview is asked for again by each link on its page, and once more to save it.
    return remembered(next(iter(ended.values())), to_json(["selection", ended, policy, objective, judges]), chosen)


def policy_for_runs(store: Store, runs: Sequence[Run]) -> tuple[Policy | None, bool]:
    """The project's policy, or else the one that all the complete runs were gated under; and whether it is that."""
    if policy := load_policy(store, None):
        return policy, False
    gates = [newest_gate(store, run.run_id) for run in runs if is_complete(run)]
    policies = {gate.policy if gate else None for gate in gates}
    return (policies.pop() if len(policies) == 1 else None), True


def candidate_names(runs: Sequence[Run]) -> dict[str, Run]:
    """Each run under its system's name, with as much of its version and id as it takes to tell them apart."""
    names = [run.system.name.strip()[: MAX_NAME_LENGTH // 2] or "system" for run in runs]
    # Names leave the project, and a plain digest may not.
    versions = ["" if is_digest(run.system.version) else run.system.version or "" for run in runs]
    versions = [each[: MAX_NAME_LENGTH // 2 - _ROOM_FOR_ID] for each in versions]
    for details in (versions, [short_run_id(run.run_id) for run in runs]):
        uses = Counter(names)
        pairs = zip(names, details, strict=True)
        names = [f"{name} {detail}".strip() if uses[name] > 1 else name for name, detail in pairs]
    return dict(zip(names, runs, strict=True))


def possible_objectives(store: Store, runs: Sequence[Run]) -> list[MetricSpec]:
    """The metrics that the runs could be ranked on."""
    complete = [run for run in runs if is_complete(run)] or runs
    found = {
        spec.id: spec for run in complete for spec in all_specs(read_values(store, run)) if recomputable(spec, run)
    }
    return list(found.values())


def usual_objective(spec: MetricSpec, policy: Policy | None) -> Objective:
    """In the direction that a rule holds it, or else downward for what is spent and upward for what is scored."""
    held = {
        rule.direction
        for rule in (policy.rules if policy else ())
        if rule.metric == spec.id and rule.threshold is not None
    }
    lower_is_better = held == {"max"} or (not held and spec.unit not in ("rate", "score"))
    return Objective(spec.id, "minimize" if lower_is_better else "maximize")
