"""What is known of each case before it runs, as arrays that slices and factors scan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from types import NoneType
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from workbench.records.cases import Case
from workbench.records.jsontext import Json, as_label, to_json

MAX_FIELDS = 200
MAX_LEVELS = 10_000
MAX_LEVEL_LENGTH = 300
_MAX_NESTING = 3

ID_RANK = "case_id"
"""Holds each case's rank among the sorted ids, which pairs two orderings of one suite."""
GROUP = "group_id"
INPUT_LENGTH = "input_length"


@dataclass(frozen=True)
class Field:
    """One value per case (`category`: a code, -1 if absent; `number`: NaN if absent), or `tags`.

    For tags, `data` has two rows: the positions of cases, and the code that each carries.
    """

    kind: Literal["category", "number", "tags"]
    data: NDArray[Any]
    levels: tuple[str, ...] = ()

    def cases_with(self, code: int, size: int) -> NDArray[np.bool_]:
        """Which of the suite's cases have the level of that code."""
        if self.kind == "category":
            return np.asarray(self.data == code)
        mask = np.zeros(size, np.bool_)
        mask[self.data[0][self.data[1] == code]] = True
        return mask

    def totals(self, *weights: NDArray[Any]) -> NDArray[np.float64]:
        """For each array of a number per case, its sum over each level's cases."""
        positions, codes = self.data if self.kind == "tags" else (slice(None), self.data)
        shifted, length = np.add(codes, 1, dtype=np.intp), len(self.levels) + 1
        return np.array([np.bincount(shifted, each[positions], length)[1:] for each in weights], np.float64)


@dataclass(frozen=True, kw_only=True)
class PackedTags(Field):
    """Tags of which each case may carry hundreds. `data` is unused: each level is a bit per case, read when needed."""

    bits_of: Callable[[int], NDArray[np.uint8]]

    @classmethod
    def of(cls, levels: tuple[str, ...], bits_of: Callable[[int], NDArray[np.uint8]]) -> Self:
        return cls("tags", np.empty((2, 0), np.int32), levels, bits_of=bits_of)

    def cases_with(self, code: int, size: int) -> NDArray[np.bool_]:
        return _unpacked(self.bits_of(code), size)

    def totals(self, *weights: NDArray[Any]) -> NDArray[np.float64]:
        totals = np.zeros((len(weights), len(self.levels)))
        masks = [np.packbits(each) if each.dtype == np.bool_ else None for each in weights]
        for code in range(len(self.levels)):
            bits = self.bits_of(code)
            for row, (each, mask) in enumerate(zip(weights, masks, strict=True)):
                counted = each[_unpacked(bits, len(each)).nonzero()] if mask is None else np.bitwise_count(bits & mask)
                totals[row, code] = counted.sum()
        return totals


def _unpacked(bits: NDArray[np.uint8], size: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits, count=size).view(np.bool_)


def fields_of(cases: Sequence[Case]) -> dict[str, Field]:
    """Metadata as `metadata.KEY`, the expected label, the input's length, the group and the id's rank.

    Free text and fields with more than MAX_LEVELS values are left out: they cannot group cases.
    """
    found = chain(
        fields_in("expected", [case.expected for case in cases], 1),
        fields_in("metadata", [case.metadata for case in cases], _MAX_NESTING),
    )
    fields = dict(islice(found, MAX_FIELDS))
    inputs = [case.input for case in cases]
    if any(value is not None for value in inputs):
        lengths = [len(value if isinstance(value, str) else to_json(value)) for value in inputs]
        fields[INPUT_LENGTH] = Field("number", np.array(lengths, np.float64))
    if any(case.group_id is not None for case in cases):
        fields[GROUP] = _category([case.group_id for case in cases])
    ranks = np.empty(len(cases), np.int32)
    ranks[sorted(range(len(cases)), key=[case.id for case in cases].__getitem__)] = np.arange(len(cases))
    return fields | {ID_RANK: Field("category", ranks)}


def fields_in(name: str, values: list[Json], nesting: int) -> Iterator[tuple[str, Field]]:
    """The fields in one value per case, looking this many levels into mappings."""
    types = set(map(type, values)) - {NoneType}
    if dict in types:
        mappings = values if types == {dict} and None not in values else [_mapping(each) for each in values]
        keys = dict.fromkeys(chain.from_iterable(mappings)) if nesting else {}
        for key in islice(keys, MAX_FIELDS):
            yield from fields_in(f"{name}.{key}", [each.get(key) for each in mappings], nesting - 1)
    elif types and (field := _field(values, types)):
        yield name, field


def _mapping(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def _field(values: list[Json], types: set[type]) -> Field | None:
    if types <= {int, float}:
        try:
            return Field("number", np.array(values, np.float64))
        except OverflowError:
            return None
    if list in types:
        return _tags([each if isinstance(each, list) else [each] for each in values])
    labels = values if types == {str} else [None if each is None else as_label(each) for each in values]
    return _category(labels) if _can_group(set(labels)) else None


def _can_group(labels: set[str | None]) -> bool:
    return len(labels) <= MAX_LEVELS and all(len(label or "") <= MAX_LEVEL_LENGTH for label in labels)


def _category(labels: Sequence[str | None]) -> Field:
    levels = sorted(label for label in set(labels) if label is not None)
    codes: dict[str | None, int] = {None: -1, **{level: code for code, level in enumerate(levels)}}
    return Field("category", np.fromiter(map(codes.__getitem__, labels), np.int32, len(labels)), tuple(levels))


def _tags(lists: list[list[Json]]) -> Field | None:
    if any(isinstance(tag, dict | list) for tags in lists for tag in tags):
        return None
    distinct = [{as_label(tag) for tag in tags if tag is not None} for tags in lists]
    labels = [label for tags in distinct for label in sorted(tags)]
    if not labels or not _can_group(set(labels)):
        return None
    coded = _category(labels)
    positions = np.repeat(np.arange(len(lists), dtype=np.int32), [len(tags) for tags in distinct])
    return Field("tags", np.stack([positions, coded.data]), coded.levels)
