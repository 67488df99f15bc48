"""The parts of a structured input that are features, such as a number, a flag or a short label, and not prose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.records.fields import Field, fields_in
from workbench.records.jsontext import Json

PREFIX = "input."
SAMPLE_SIZE = 24
"""Inputs from which the shape is told."""

_MAX_PARTS = 50
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class InputShape:
    keys: tuple[str, ...]
    has_prose: bool
    """Whether anything else is in the inputs."""

    @property
    def field_names(self) -> list[str]:
        return [PREFIX + key for key in self.keys]


def shape_of(inputs: Sequence[Json]) -> InputShape:
    mappings = [each for each in inputs if isinstance(each, dict)]
    keys = dict.fromkeys(key for each in mappings for key in each)
    features = [key for key in keys if all(_is_feature(each.get(key)) for each in mappings)][:_MAX_PARTS]
    return InputShape(tuple(features), len(features) < len(keys) or len(mappings) < len(inputs))


def part_fields(batches: Iterable[Sequence[Json]], shape: InputShape) -> dict[str, Field]:
    """From all of a suite's inputs in order. A part that turns out not to group cases is absent from every case."""
    columns: dict[str, list[Json]] = {key: [] for key in shape.keys}
    for batch in batches:
        mappings = [each if isinstance(each, dict) else {} for each in batch]
        for key, column in columns.items():
            column += [each.get(key) for each in mappings]
    return {
        name: dict(fields_in(name, column, 0)).get(name) or Field("category", np.full(len(column), -1, np.int32))
        for name, column in zip(shape.field_names, columns.values(), strict=True)
    }


def _is_feature(value: Json) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_LABEL and value.isascii() and " " not in value
    return not isinstance(value, dict | list)
