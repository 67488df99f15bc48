"""From a shared run back to the records and arrays that analysis and the store take."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.analysis.evidence.allow_list import TRUNCATED
from workbench.analysis.evidence.differences import require_same
from workbench.analysis.evidence.files import batches_in, cases_of, cases_path, header_path
from workbench.analysis.specs import recomputable
from workbench.records.bundles import MismatchError, RunHeader, SharedCase, SharedObservation, SharedRun
from workbench.records.cases import Case, Observation
from workbench.records.fields import fields_of
from workbench.records.jsontext import Json
from workbench.records.runs import Run
from workbench.records.values import RunValues, blank_series, series_of, slots_of

MAX_MEASUREMENTS = 100_000_000
"""Cases times repeats times criteria, measured or not: each takes room in memory."""
MAX_RULES = 1000
_ENDED = ("DECIDED", "DECIDED_EARLY", "CANCELLED", "RUN_ERROR", "INTERRUPTED")


class Batch(NamedTuple):
    cases: list[Case]
    observations: list[Observation]
    trajectories: dict[str, NDArray[Any]]
    """The series that came as numbers rather than in artifacts, in the observations' order."""


@dataclass(frozen=True)
class Restored:
    shared: SharedRun
    cases: list[Case]
    n_observations: int
    values: RunValues

    @property
    def header(self) -> RunHeader:
        return self.shared.header


def restore(shared: SharedRun) -> Restored:
    run, text, path = shared.header.run, shared.measurements, cases_path(shared.header.run.run_id)
    _check_header(shared.header)
    lines = text.count(b"\n") + (text[-1:] not in b"\n")
    require_same(f"{header_path(run.run_id)}: run.suite.size", run.suite.size, lines, f"{path} has")
    cases: list[Case] = []
    series: dict[str, NDArray[Any]] = {}
    n_observations = 0

    def expected_at(position: int) -> Json:
        return cases[position].expected

    for batch in batches(shared):
        cases += batch.cases
        n_observations += len(batch.observations)
        slots = slots_of(batch.observations, run.repeats)
        for name, found in (series_of(batch.observations, expected_at) | batch.trajectories).items():
            if name not in series:
                series[name] = blank_series(name, run.suite.size * run.repeats)
            series[name][slots] = found
    if len({each.id for each in cases}) < len(cases):
        ((twice, _),) = Counter(each.id for each in cases).most_common(1)
        raise MismatchError(f'{path}: the case "{twice}" is there more than once.')
    return Restored(shared, cases, n_observations, RunValues(run, series, fields_of(cases)))


def batches(shared: SharedRun) -> Iterator[Batch]:
    """Read again each time, since a large run's observations are too many to keep."""
    for start, cases in batches_in(shared):
        _check_observations(shared.header.run, start, cases)
        observations = [_observation(at, each) for at, case in enumerate(cases, start) for each in case.observations]
        yield Batch(
            cases_of(cases), observations, _trajectories([each for case in cases for each in case.observations])
        )


def _observation(position: int, each: SharedObservation) -> Observation:
    return Observation(
        position,
        each.repeat,
        each.status,
        each.output,
        each.error,
        each.latency_ms,
        each.cost_usd,
        each.input_tokens,
        each.output_tokens,
        each.cached,
        each.artifacts,
        each.measurements,  # type: ignore[arg-type]
    )


def _trajectories(observations: list[SharedObservation]) -> dict[str, NDArray[Any]]:
    if all(each.agent_steps is None for each in observations):
        return {}
    series = {
        "agent_steps": np.array([each.agent_steps for each in observations], np.float64),
        "agent_tool_calls": np.array([each.agent_tool_calls for each in observations], np.float64),
    }
    truncated = np.array([each.trajectory_truncated for each in observations], np.uint8)
    return {**series, TRUNCATED: truncated} if truncated.any() else series


def _check_header(header: RunHeader) -> None:
    """What no run of ours has, and what recomputing or a page could not cope with."""
    run, gate = header.run, header.gate
    times = filter(None, (run.created_at, run.finished_at, gate.created_at if gate else None))
    rules = gate.policy.rules if gate and gate.policy else ()
    levels = [each.confidence_level for each in (*run.metrics, gate and gate.policy) if each]
    faults = {
        "run.status is not that of a run that has ended": run.status not in _ENDED,
        "run.repeats is under 1": run.repeats < 1,
        "run holds a field that is never shared": run.extras or run.parent_run_id or run.silent_since,
        f"the run has room for more than {MAX_MEASUREMENTS:,} measurements": (
            max(run.suite.size, 1) * run.repeats * max(len(run.evaluators), 1) > MAX_MEASUREMENTS
        ),
        f"the run has more than {MAX_RULES:,} metrics or rules": (
            max(map(len, (run.specs, run.metrics, run.slices, rules))) > MAX_RULES
        ),
        "a time lacks its zone, or is not of this age": any(
            each.tzinfo is None or not 1971 <= each.year < 3000 for each in times
        ),
        "a confidence level is not between 0 and 1": any(each is not None and not 0 < each < 1 for each in levels),
        "gate.run_id is another run's": gate and gate.run_id != run.run_id,
        "gate.origin is not the run's": gate and gate.origin == "published" and run.origin != "published",
        "run.specs has a metric that does not follow from measurements": (
            run.origin != "published" and not all(recomputable(each, run) for each in run.specs)
        ),
    }
    if fault := next((text for text, found in faults.items() if found), None):
        raise MismatchError(f"{header_path(run.run_id)}: {fault}.")


def _check_observations(run: Run, start: int, cases: list[SharedCase]) -> None:
    path, criteria = cases_path(run.run_id), {each.criterion for each in run.evaluators}
    for line, case in enumerate(cases, start + 1):
        last = -1
        for each in case.observations:
            if not last < each.repeat < run.repeats:
                raise MismatchError(f"{path}, line {line}: its repeats do not rise from 0 to under {run.repeats}.")
            if not criteria.issuperset(each.measurements):
                unknown = min(each.measurements.keys() - criteria)
                raise MismatchError(f'{path}, line {line}: the run has no evaluator of "{unknown}".')
            last = each.repeat
