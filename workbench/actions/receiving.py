"""A workspace taking a push. Every check comes before the first write, so a refusal changes nothing."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from msgspec.structs import replace

from workbench.analysis.evidence import published
from workbench.analysis.evidence.allow_list import TRUNCATED, Disclosure, allowed
from workbench.analysis.evidence.files import header_path
from workbench.analysis.evidence.packing import unpacked
from workbench.analysis.evidence.rederiving import recomputing, rederive, rederive_selection, require_our_wording
from workbench.analysis.evidence.restoring import Restored, batches
from workbench.analysis.outcomes import event_criteria
from workbench.analysis.slices import slice_metrics
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.fields import ID_RANK
from workbench.records.gates import Gate
from workbench.records.metrics import SOURCE_UNITS, Metric
from workbench.records.policy import Policy
from workbench.records.runs import Run
from workbench.records.selection import Selection
from workbench.records.values import RunValues, same_arrays
from workbench.records.workspace import Receipt
from workbench.store.bundles import find_selection, save_selection
from workbench.store.gates import add_gate, read_gates
from workbench.store.received import add_series
from workbench.store.runs import list_runs, read_values
from workbench.store.store import Store

_DECIDED_AGAIN = (
    "The published engine's metrics and gates cannot be checked here, so the workspace computed its own from the "
    "measurements, under the same policy. Their bounds may differ from those that you see."
)


@dataclass(frozen=True)
class _Arrival:
    """A pushed run, with the metrics and the gate that the workspace stands behind."""

    restored: Restored
    values: RunValues
    gate: Gate | None
    slices: list[Metric]

    @property
    def run(self) -> Run:
        return self.values.run


def receive(store: Store, body: bytes) -> Receipt:
    found = rederive(unpacked(body), selection_too=False)
    arrivals, selection = [_arrival(each) for each in found.runs], found.selection
    with store.writer.transaction():
        held = {run.run_id: run for run in list_runs(store)}
        for each in arrivals:
            _check_against_held(store, each, held)
        new = [each for each in arrivals if each.run.run_id not in held]
        gates = [
            each.gate for each in arrivals if each.gate and _is_later(each.gate, read_gates(store, each.run.run_id))
        ]
        new_selection = selection is not None and not _is_kept(store, selection)
        if selection:
            values = {each.run.run_id: each.values for each in new}
            require_our_wording(_selected_again(store, selection, held, values), found.other_versions)
        # One that was kept before stays kept, however its runs were decided since.
        if selection and new_selection:
            newest = {gate.run_id: gate for each in selection.candidates for gate in read_gates(store, each.run_id)}
            _check_policy(selection, newest | {gate.run_id: gate for gate in gates})
        for each in new:
            _add(store, each)
        for gate in gates:
            add_gate(store, gate)
    if selection:
        save_selection(store.paths, selection)
    return Receipt(
        id=found.manifest.id,
        path=f"/{'candidates' if selection else 'runs'}/{found.manifest.id}",
        new_runs=tuple(each.run.run_id for each in new),
        new_gates=tuple(gate.run_id for gate in gates if gate.run_id in held),
        new_selection=new_selection,
        notes=(_DECIDED_AGAIN,) if any(each.run.origin == "published" for each in new) else (),
    )


def _arrival(restored: Restored) -> _Arrival:
    values, gate = restored.values, restored.header.gate
    with recomputing(header_path(values.run.run_id)):
        if values.run.origin == "published":
            values = RunValues(replace(values.run, metrics=published.our_metrics(values)), values.series, values.fields)
        if gate and gate.origin == "published":
            gate = published.our_gate(gate, values)
        policy = gate.policy if gate and gate.policy else Policy()
        level = next((each.confidence_level for each in values.run.metrics if each.confidence_level), None)
        slices = slice_metrics(values, level, event_criteria(values.run, policy.rules)) if level else []
    return _Arrival(restored, values, gate, slices)


def _check_against_held(store: Store, arrival: _Arrival, held: dict[str, Run]) -> None:
    run = arrival.run
    if run.run_id in held and not _is_same_run(read_values(store, held[run.run_id]), arrival.values):
        raise UsageError(
            f"The workspace already holds {run.run_id}, with other measurements or from another project, and a run "
            "that it holds never changes. Make a new run, and push that."
        )
    for other in held.values():
        if other.suite.digest == run.suite.digest and other.suite.size != run.suite.size:
            raise UsageError(f"{run.run_id} claims the suite of {other.run_id}, but has another number of cases.")


def _is_same_run(held: RunValues, pushed: RunValues) -> bool:
    """In all but its content, of which a later `egress` may let more or less leave."""

    def header(run: Run) -> Run:
        return allowed(replace(run, metrics=(), suite=replace(run.suite, layout="")), Disclosure())

    def arrays(values: RunValues) -> list[np.ndarray]:
        series = [*map(values.array, ("status", TRUNCATED, *SOURCE_UNITS)), *values.criterion_arrays()]
        groups = values.groups()
        return [*series, values.fields[ID_RANK].data, np.empty(0) if groups is None else groups]

    return header(held.run) == header(pushed.run) and same_arrays(arrays(held), arrays(pushed))


def _is_later(gate: Gate, held: list[Gate]) -> bool:
    """An old push, sent again, must not bring back an old decision."""
    if not any(_substance(each) == _substance(gate) for each in held):
        return True
    return _substance(held[-1]) != _substance(gate) and _time(gate) > _time(held[-1])


def _substance(gate: Gate) -> object:
    return gate.id, gate.judges


def _time(gate: Gate) -> float:
    return datetime.timestamp(gate.created_at) if gate.created_at else 0


def _is_kept(store: Store, selection: Selection) -> bool:
    try:
        kept = find_selection(store.paths, selection.id).selection
    except UsageError:
        return False
    if kept.digest != selection.digest:
        raise UsageError(f"The workspace already holds {selection.id}, with another digest. Save the selection again.")
    return True


def _selected_again(store: Store, selection: Selection, held: dict[str, Run], new: dict[str, RunValues]) -> list[str]:
    for each in selection.candidates:
        if each.run_id not in held and each.run_id not in new:
            raise NotFoundError(
                f'The selection names {each.run_id} as the run of "{each.name}", and neither the workspace nor this '
                f"push has it. Run `oloproof push {each.run_id}` where that run is, or select again."
            )
    run_ids = [each.run_id for each in selection.candidates]
    return rederive_selection(selection, {each: new.get(each) or read_values(store, held[each]) for each in run_ids})


def _check_policy(selection: Selection, gates: dict[str, Gate]) -> None:
    """Without this, rules could be chosen after the results were seen, and leave no trace on the runs."""
    evaluated = [(each, gates.get(each.run_id)) for each in selection.candidates if each.evaluated]
    faults = {
        "These runs were not decided under the selection's policy. Decide them under it, and push again:": [
            each.run_id for each, gate in evaluated if gate is None or gate.policy != selection.policy
        ],
        "These runs were decided when their judges had another standing than the selection says. Decide them again, "
        "and save the selection again if labels were given after it:": [
            each.run_id for each, gate in evaluated if gate and gate.judges != each.judges
        ],
    }
    for fault, run_ids in faults.items():
        if run_ids:
            commands = [f"oloproof gate {run_id} --selection {selection.id}" for run_id in run_ids]
            raise UsageError("\n  ".join([fault, *commands]))


def _add(store: Store, arrival: _Arrival) -> None:
    run, restored = arrival.run, arrival.restored
    store.writer.put_suite(run.suite, restored.cases)
    store.writer.put_run(run, arrival.slices)
    for batch in batches(restored.shared):
        store.writer.add_observations(run, batch.observations)
        add_series(store, run, batch.observations, batch.trajectories)
