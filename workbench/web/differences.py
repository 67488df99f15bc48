"""What the Compare pages lay out alike: rows of paired differences, rules, and the choice of runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.analysis.sentences import time_text
from workbench.records.digests import short_run_id
from workbench.records.gates import Decision, Gate
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.records.runs import Run
from workbench.web.bars import Axis, axis_of

_RUNS_OFFERED = 200
_STATE_ORDER = (State.FAIL, State.MANUAL_REVIEW, State.INSUFFICIENT_EVIDENCE, State.PASS)


@dataclass(frozen=True)
class DifferenceRow:
    difference: Metric
    drawn: Metric
    """The decision on this very interval if there is one, so that its margins show."""
    axis: Axis


@dataclass(frozen=True)
class RunChoices:
    same_suite: list[tuple[str, str]]
    other_suites: list[tuple[str, str]]


def difference_rows(differences: Sequence[Metric], gate: Gate | None = None) -> list[DifferenceRow]:
    """Zero is in the middle of every row, and all rates share one scale."""
    ruled = {(each.metric, each.scope, each.interval): each for each in reversed(worst_first(gate))}
    drawn = [ruled.get((each.metric, each.scope, each.interval), each) for each in differences]
    scales: dict[str, list[Metric]] = {}
    for each in drawn:
        scales.setdefault(_scale_name(each), []).append(each)
    axes = {name: _around_zero(metrics) for name, metrics in scales.items()}
    return [DifferenceRow(each, shown, axes[_scale_name(each)]) for each, shown in zip(differences, drawn, strict=True)]


def worst_first(gate: Gate | None) -> list[Decision]:
    return sorted(gate.decisions if gate else (), key=lambda each: _STATE_ORDER.index(each.state))


def pickable(runs: Sequence[Run], candidate: Run | None, baseline: Run | None) -> RunChoices:
    """The newest runs, and the chosen ones however old, as ids with their labels."""
    offered = {run.run_id: run for run in (*runs[:_RUNS_OFFERED], candidate, baseline) if run}
    choices = RunChoices([], [])
    for run in offered.values():
        name = " ".join(filter(None, [run.system.name, run.system.version]))[:60]
        same = candidate is not None and run.suite.digest == candidate.suite.digest
        group = choices.same_suite if same else choices.other_suites
        group.append((run.run_id, f"{name} · {short_run_id(run.run_id)} · {time_text(run.created_at)}"))
    return choices


def _scale_name(metric: Metric) -> str:
    return "" if metric.unit == "rate" else metric.metric


def _around_zero(metrics: list[Metric]) -> Axis:
    axis = axis_of(metrics, signed=True, including=[0])
    reach = max(-axis.low, axis.high)
    return Axis(-reach, reach)
