"""A run's numbers as arrays: all that metrics, filters, factors and selection read."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.records.cases import Case, Measurement, Observation
from workbench.records.fields import GROUP, ID_RANK, Field, fields_of
from workbench.records.jsontext import Json, to_json
from workbench.records.labels import SERVED_MODEL
from workbench.records.runs import Run
from workbench.records.traits import traits_of

type Floats = NDArray[np.float64]
type Codes = NDArray[np.uint8]
type Mask = NDArray[np.bool_]
type Positions = NDArray[np.intp]

# The codes of the `status` series, and of each criterion's `state:` series.
ABSENT, OK, ERROR, TIMEOUT, EXCLUDED = range(5)
_CODES = {"OK": OK, "ERROR": ERROR, "TIMEOUT": TIMEOUT, "NOT_APPLICABLE": EXCLUDED}

USAGE = ("latency_ms", "cost_usd", "input_tokens", "output_tokens")
MAX_MAGNITUDE = 1e100
"""A larger number is no measurement, and its sums and squares would overflow."""
_MAX_TRAIT_LEVELS = 500
_MAX_SERVED_MODELS = 20


def blank_series(name: str, length: int) -> NDArray[Any]:
    """What a series holds where nothing was recorded: 0 for codes and flags, NaN for numbers."""
    coded = name in ("status", "cached") or name.startswith(("state:", "trait:", "served:"))
    return np.zeros(length, np.uint8) if coded else np.full(length, np.nan)


@dataclass(frozen=True)
class RunValues:
    """Every array has a row per case, in suite order, and a column per repeat.

    The store's mappings load an array when it is first asked for, so ask only for what is needed.
    """

    run: Run
    series: Mapping[str, NDArray[Any]]
    fields: Mapping[str, Field]
    worked_out: dict[Hashable, NDArray[Any]] = field(default_factory=dict, init=False, repr=False, compare=False)
    """Arrays that follow from the series and are asked for again and again."""

    @property
    def size(self) -> int:
        return self.run.suite.size

    def array(self, name: str) -> NDArray[Any]:
        """A series by name: a source such as `cost_usd`, or `cached`. Blank if never recorded."""
        flat = self.series[name] if name in self.series else blank_series(name, self.size * self.run.repeats)
        return flat.reshape(self.size, self.run.repeats)

    def status(self) -> Codes:
        """ABSENT (not run), OK, ERROR or TIMEOUT."""
        return self.array("status")

    def state(self, criterion: str) -> Codes:
        """ABSENT (not measured), OK, ERROR (of the evaluator) or EXCLUDED."""
        return self.array(f"state:{criterion}")

    def value(self, criterion: str) -> Floats:
        """1 or 0 for a verdict, or a score; NaN unless the state is OK."""
        return self.array(f"value:{criterion}")

    def criterion_arrays(self) -> list[NDArray[Any]]:
        """The state and the value of every criterion."""
        return [read(each.criterion) for each in self.run.evaluators for read in (self.state, self.value)]

    def groups(self) -> NDArray[np.int32] | None:
        """Each case's cluster, numbered from 0."""
        return self.fields[GROUP].data if GROUP in self.fields else None

    def in_id_order(self) -> Positions:
        """Positions sorted by case id. Two runs of one suite digest are paired along these."""
        order = np.empty(self.size, np.intp)
        order[self.fields[ID_RANK].data] = np.arange(self.size)
        return order

    def served_models(self, criterion: str) -> list[str | None]:
        """The models that gave this criterion's verdicts, as their provider named them; None for the unnamed."""
        prefix, unnamed = _served_prefix(criterion), self.state(criterion) == OK
        names = sorted(name for name in self.series if name.startswith(prefix))
        for name in names:
            unnamed &= self.array(name) == 0
        return [*(name.removeprefix(prefix) for name in names), *([None] if unnamed.any() else [])]

    def traits(self) -> dict[str, dict[str, str]]:
        """The series of flags for each recorded trait, by its name and then its level."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for series in sorted(name for name in self.series if name.startswith("trait:")):
            name, _, level = series.removeprefix("trait:").partition("=")
            found[name][level] = series
        return dict(found)


def same_arrays(first: Sequence[NDArray[Any]], second: Sequence[NDArray[Any]]) -> bool:
    return all(np.array_equal(one, other, equal_nan=True) for one, other in zip(first, second, strict=True))


def slots_of(observations: Sequence[Observation], repeats: int) -> Positions:
    """Where each observation lies in a flat series."""
    return np.array([each.position * repeats + each.repeat for each in observations], np.intp)


def series_of(observations: Sequence[Observation], expected_at: Callable[[int], Json]) -> dict[str, NDArray[Any]]:
    """One array per series that the observations have a value for, in the observations' order."""
    series: dict[str, NDArray[Any]] = {
        "status": np.array([_CODES[each.status] for each in observations], np.uint8),
        "cached": np.array([each.cached for each in observations], np.uint8),
    }
    for name in USAGE:
        numbers = np.array(list(map(attrgetter(name), observations)), np.float64)
        if (known := (numbers >= 0) & (numbers <= MAX_MAGNITUDE)).any():
            series[name] = np.where(known, numbers, np.nan)
    for criterion in {name for each in observations for name in each.measurements}:
        series |= _criterion_series(criterion, [each.measurements.get(criterion) for each in observations])
    return series | _trait_series(observations, expected_at)


def _criterion_series(criterion: str, measurements: list[Measurement | None]) -> dict[str, NDArray[Any]]:
    state = np.array([_CODES[each.status] if each else ABSENT for each in measurements], np.uint8)
    value = np.array([each.value if each else None for each in measurements], np.float64)
    state[(state == OK) & ~(np.abs(value) <= MAX_MAGNITUDE)] = ERROR
    value[state != OK] = np.nan
    return {f"state:{criterion}": state, f"value:{criterion}": value, **_served_series(criterion, measurements)}


def _served_series(criterion: str, measurements: list[Measurement | None]) -> dict[str, NDArray[Any]]:
    models = [each.detail.get(SERVED_MODEL) if each and each.detail else None for each in measurements]
    names = sorted({model for model in filter(None, models) if isinstance(model, str)})[:_MAX_SERVED_MODELS]
    prefix = _served_prefix(criterion)
    return {prefix + name: np.array([model == name for model in models], np.uint8) for name in names}


def _served_prefix(criterion: str) -> str:
    return f"served:{to_json(criterion)}="


def _trait_series(observations: Sequence[Observation], expected_at: Callable[[int], Json]) -> dict[str, NDArray[Any]]:
    series: dict[str, NDArray[Any]] = {}

    def record(name: str, index: int, value: float) -> None:
        if name not in series and len(series) < _MAX_TRAIT_LEVELS:
            series[name] = blank_series(name, len(observations))
        if name in series:
            series[name][index] = value

    for index, observation in enumerate(observations):
        if not observation.artifacts:
            continue
        for name, trait in traits_of(observation.artifacts, expected_at(observation.position)).items():
            if isinstance(trait, float):
                record(name, index, trait)
            else:
                for level in [trait] if isinstance(trait, str) else trait:
                    record(f"trait:{name}={level}", index, 1)
    return series


def values_of(run: Run, cases: Sequence[Case], observations: Sequence[Observation]) -> RunValues:
    """The arrays of a run that is held in memory, equal to those that the store would give."""
    slots = slots_of(observations, run.repeats)
    series = {}
    for name, found in series_of(observations, lambda position: cases[position].expected).items():
        series[name] = blank_series(name, len(cases) * run.repeats)
        series[name][slots] = found
    return RunValues(run, series, fields_of(cases))
