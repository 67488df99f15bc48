"""Which cases a condition names. Slices, factors and case filters all ask here, so their counts agree."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from workbench.analysis.case_bounds import fully_recorded
from workbench.records.conditions import Condition
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.fields import ID_RANK, Field
from workbench.records.jsontext import as_label
from workbench.records.metrics import SOURCE_UNITS
from workbench.records.runs import Run
from workbench.records.values import Mask, Positions, RunValues

SLICE = "slice/"
# The published engine cuts a classifier's confidence on the other side of the point.
_PUBLISHED_SIDES = {"lt_": "under", "ge_": "at least"}
_CUT_SERIES = {"trajectory_length": "agent_steps", "tool_calls": "agent_tool_calls"}


def field_names(values: RunValues) -> list[str]:
    """What is known of the cases beforehand, then what happened in them, then what they used."""
    known = [name for name in values.fields if name != ID_RANK]
    return [*known, *values.traits(), *(name for name in SOURCE_UNITS if name in values.series)]


def has_field(values: RunValues, name: str) -> bool:
    names = field_names(values)
    return name in names or ((cut := _cut_points(name)) is not None and cut[0] in names)


def field_named(values: RunValues, name: str) -> Field:
    """A case has a trait's level if any repeat does. A recorded number is averaged over the repeats that ran."""
    if not has_field(values, name):
        known = ", ".join(field_names(values)[:20]) or "none"
        raise NotFoundError(f'This run records no field "{name}". Its fields are: {known}.')
    if name in values.fields:
        return values.fields[name]
    if name in SOURCE_UNITS:
        return _series_field(values, name)
    if cut := _cut_points(name):
        return _cut_field(field_named(values, cut[0]), name, cut[1])
    return _trait_field(values, values.traits()[name])


def matching(values: RunValues, condition: Condition) -> Mask:
    field = field_named(values, condition.field)
    if field.kind == "number":
        least, below = _number_range(condition)
        return np.asarray(field.data == least if below is None else (field.data >= least) & (field.data < below))
    if condition.value not in field.levels:
        return np.zeros(values.size, np.bool_)
    return field.cases_with(field.levels.index(condition.value), values.size)


def levels_of(field: Field, limit: int) -> Iterator[tuple[str, Positions]]:
    """The commonest values of a field, in the field's own order, each with the positions of its cases."""
    if field.kind == "tags":
        positions, codes = field.data
    else:
        positions = np.flatnonzero(field.data >= 0 if field.kind == "category" else ~np.isnan(field.data))
        codes = field.data[positions]
    distinct, counts = np.unique(codes, return_counts=True)
    for code in distinct[np.sort(np.argsort(-counts, kind="stable")[:limit])].tolist():
        yield as_label(code) if field.kind == "number" else field.levels[code], positions[codes == code]


def range_value(least: float | None, below: float | None) -> str:
    """The value of a condition on the numbers from `least` up to, and without, `below`."""
    return "..".join("" if end is None or math.isinf(end) else as_label(float(end)) for end in (least, below))


def scope_of(condition: Condition) -> str:
    return f"{SLICE}{condition.field}={condition.value}"


def condition_of_scope(scope: str, run: Run) -> Condition | None:
    """None unless the scope is a slice. Name and value may both hold `=`, so the run's slices tell them apart."""
    if not scope.startswith(SLICE):
        return None
    text = scope.removeprefix(SLICE)
    declared = [name for name in run.slices if text.startswith(f"{name}=")]
    name = max(declared, key=len, default=text.partition("=")[0])
    return Condition(name, text[len(name) + 1 :])


def describe(condition: Condition) -> str:
    """`topic is billing`, `input_length is 200 to under 400`, `trajectory_length is over 4, up to 8`."""
    name = condition.field.removeprefix("metadata.")
    if (cut := _cut_points(condition.field)) and condition.value in (labels := _cut_labels(cut[1])):
        return f"{name.rpartition(':')[0]} is {_cut_words(cut[1])[labels.index(condition.value)]}"
    if cut and (side := _PUBLISHED_SIDES.get(condition.value.removesuffix(as_label(cut[1][0])))):
        return f"{name.rpartition(':')[0]} is {side} {as_label(cut[1][0])}"
    least, dots, below = condition.value.partition("..")
    if not dots or not (least or below) or any(end and _number(end) is None for end in (least, below)):
        return f"{name} is {condition.value or 'empty'}"
    if least and below:
        return f"{name} is {least} to under {below}"
    return f"{name} is {least} or more" if least else f"{name} is under {below}"


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return None if math.isnan(number) else number


def _number_range(condition: Condition) -> tuple[float, float | None]:
    """The second is None for a single number."""
    first, dots, second = condition.value.partition("..")
    least = _number(first) if first or not dots else -math.inf
    below = _number(second) if second else math.inf
    if least is None or below is None:
        raise UsageError(
            f'{condition.field} holds numbers, and "{condition.value}" is not one. '
            "Give a number, or a range such as 10..20, ..20 or 10.."
        )
    return least, below if dots else None


def _series_field(values: RunValues, name: str) -> Field:
    numbers = values.array(name)
    known = fully_recorded(values, name) & ~np.isnan(numbers)
    with np.errstate(invalid="ignore"):
        return Field("number", np.where(known, numbers, 0).sum(axis=1) / known.sum(axis=1))


def _trait_field(values: RunValues, series_by_level: dict[str, str]) -> Field:
    members = [np.flatnonzero(values.array(series).any(axis=1)) for series in series_by_level.values()]
    positions = np.concatenate(members).astype(np.int32)
    codes = np.repeat(np.arange(len(members), dtype=np.int32), [len(each) for each in members])
    if np.bincount(positions).max(initial=0) > 1:
        return Field("tags", np.stack([positions, codes]), tuple(series_by_level))
    data = np.full(values.size, -1, np.int32)
    data[positions] = codes
    return Field("category", data, tuple(series_by_level))


def _cut_points(name: str) -> tuple[str, list[float]] | None:
    """The number and the cut points behind a name such as `trajectory_length:4,8`."""
    base, colon, listed = name.rpartition(":")
    points = [number for text in listed.split(",") if (number := _number(text)) is not None]
    if not colon or len(points) != listed.count(",") + 1 or points != sorted(set(points)):
        return None
    return _CUT_SERIES.get(base, base), points


def _cut_labels(points: list[float]) -> tuple[str, ...]:
    return (*(f"le_{as_label(point)}" for point in points), f"gt_{as_label(points[-1])}")


def _cut_words(points: list[float]) -> list[str]:
    texts = [as_label(point) for point in points]
    return [f"at most {texts[0]}", *(f"over {a}, up to {b}" for a, b in pairwise(texts)), f"over {texts[-1]}"]


def _cut_field(numbers: Field, name: str, points: list[float]) -> Field:
    if numbers.kind != "number":
        raise UsageError(f"{name}: only a field of numbers can be cut at points. Name the field alone.")
    codes = np.where(np.isnan(numbers.data), -1, np.searchsorted(points, numbers.data))
    return Field("category", codes.astype(np.int32), _cut_labels(points))
