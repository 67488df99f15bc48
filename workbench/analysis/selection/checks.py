"""What makes a selection meaningless, found from the policy and the runs' headers alone."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from workbench.analysis.figures import counted, listed
from workbench.analysis.specs import possible_specs, recomputable
from workbench.records.errors import UsageError
from workbench.records.metrics import MetricSpec
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.records.selection import MAX_CANDIDATES, MAX_NAME_LENGTH, Objective

_LARGEST_LIMIT = 1e15


def is_complete(run: Run) -> bool:
    return run.completeness == "COMPLETE" and run.status == "DECIDED"


def check_policy(policy: Policy) -> None:
    if compared := [f'"{rule.id}"' for rule in policy.comparison_rules]:
        raise UsageError(
            f"The policy has comparison rules ({listed(compared)}), but each candidate must establish its rules "
            "alone, with no baseline. Give `--policy` a file without them."
        )
    if policy.early_stopping:
        raise UsageError(
            "The policy has `early_stopping: true`, but a selection's intervals hold only for a number of cases "
            "that was fixed beforehand. Remove that line, or give `--policy` a file without it."
        )
    if not policy.rules:
        raise UsageError("The policy has no rules, so there is nothing for a candidate to establish. Add one.")


def check_names(names: Sequence[str]) -> None:
    if not 1 <= len(names) <= MAX_CANDIDATES:
        raise UsageError(f"A selection takes from 1 to {MAX_CANDIDATES} candidates, and this has {len(names):,}.")
    if not all(name.strip() and len(name) <= MAX_NAME_LENGTH for name in names):
        raise UsageError(f"Give every candidate a name of 1 to {MAX_NAME_LENGTH} characters.")


def check_runs(runs: Mapping[str, Run], policy: Policy, objective: Objective, unsettled: Collection[str] = ()) -> None:
    """Runs by candidate name. A planned header may stand for one, with the metrics that it cannot know `unsettled`."""
    names_of_runs: dict[str, str] = {}
    for name, run in runs.items():
        if (earlier := names_of_runs.setdefault(run.run_id, name)) != name:
            raise UsageError(f'"{earlier}" and "{name}" are the same run, {run.run_id}. Keep one of them.')
        if run.status == "DECIDED_EARLY":
            raise UsageError(
                f'The run of "{name}" stopped early, so intervals for a fixed number of cases do not hold for it. '
                "Run it again without early stopping."
            )
    _check_suites(runs)
    complete = {name: run for name, run in runs.items() if is_complete(run)}
    if not complete:
        return
    for rule in policy.rules:
        if rule.metric not in unsettled:
            _check_metric(complete, rule.metric, f'Rule "{rule.id}"')
    if objective.metric not in unsettled:
        _check_metric(complete, objective.metric, "The objective")
        objective_spec(next(iter(complete.values())), objective)


def objective_spec(run: Run, objective: Objective) -> MetricSpec:
    """The objective's metric as the run defines it, with the objective's own cap or range."""
    spec = _spec(run, objective.metric)
    if spec is None or not recomputable(spec, run):
        raise UsageError(
            f'The objective "{objective.metric}" does not follow from per-case values, so candidates cannot be '
            "ranked on it. Choose a rate, a mean or a quantile."
        )
    _check_limits(spec, objective)
    return replace(spec, cap=spec.cap if objective.cap is None else objective.cap, range=objective.range or spec.range)


def limits_taken(spec: MetricSpec) -> tuple[str, ...]:
    """Which of `cap` and `range` an objective on this metric may have."""
    return {"mean": ("cap", "range"), "cost_per_accepted": ("cap",)}.get(spec.type, ())


def _check_limits(spec: MetricSpec, objective: Objective) -> None:
    cap, limits = objective.cap, objective.range
    if cap is not None and limits is not None:
        raise UsageError("The objective has both a cap and a range. Keep one.")
    if not all(abs(each) <= _LARGEST_LIMIT for each in (cap or 0, *(limits or ()))):
        raise UsageError(
            f"The objective's cap or range is beyond {_LARGEST_LIMIT:g}. Write one that a case could reach."
        )
    if cap is not None and cap <= 0 and spec.unit != "score":
        raise UsageError(f"The objective's cap is {cap:g}. Write the most that one case may count for, above 0.")
    if limits is not None and limits[0] >= limits[1]:
        raise UsageError("The objective's range must be [LOW, HIGH], with LOW below HIGH.")
    for key, given in (("cap", cap), ("range", limits)):
        if given is not None and key not in limits_taken(spec):
            kind = "rate" if spec.unit == "rate" else spec.type.replace("_", " ")
            raise UsageError(f'The objective "{spec.id}" is a {kind}, which takes no {key}. Remove `{key}`.')


def _spec(run: Run, metric: str) -> MetricSpec | None:
    return next((spec for spec in possible_specs(run.specs) if spec.id == metric), None)


def _check_suites(runs: Mapping[str, Run]) -> None:
    named = list(runs.items())
    for name, run in named[1:]:
        first_name, first = named[0]
        if run.suite.digest != first.suite.digest:
            raise UsageError(
                f'"{first_name}" and "{name}" have different cases ({counted(first.suite.size, "case")} in '
                f"{first.suite.name}, {run.suite.size:,} in {run.suite.name}; their ids, inputs, expected values or "
                "groups differ). Run every candidate on one dataset, or import their results files together."
            )


def _check_metric(runs: Mapping[str, Run], metric: str, reader: str) -> None:
    specs = {name: spec for name, run in runs.items() if (spec := _spec(run, metric))}
    if not specs:
        known = [spec.id for spec in possible_specs(next(iter(runs.values())).specs)]
        hint = "".join(f' Did you mean "{close}"?' for close in get_close_matches(metric.lower(), known, 1))
        raise UsageError(f'{reader} is about "{metric}", which no candidate has.{hint} They have: {", ".join(known)}.')
    first_name, spec = next(iter(specs.items()))
    for name, run in runs.items():
        if difference := _difference(spec, runs[first_name], specs.get(name), run):
            raise UsageError(
                f'{reader} is about "{metric}", which "{first_name}" and "{name}" did not measure in the same way: '
                f"{difference}. Run or import them again with the same settings."
            )


def _difference(spec: MetricSpec, first: Run, other_spec: MetricSpec | None, other: Run) -> str | None:
    if other_spec is None:
        return "only the first has it"
    if other_spec != spec:
        return "they define it differently"
    if first.repeats != other.repeats:
        return f"one has {counted(first.repeats, 'repeat')} of each case and the other {other.repeats}"
    for criterion in spec.criteria:
        if _version(first, criterion) != _version(other, criterion):
            return f'the evaluator of "{criterion}" differs'
    return None


def _version(run: Run, criterion: str) -> object:
    found = run.evaluator(criterion)
    return found and (found.digest, found.value_type, found.score_range, found.errors_fail, found.judge)
