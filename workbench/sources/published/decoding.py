"""A row's JSON as one of the shapes, including what Python's own JSON writer allows and strict JSON does not."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from workbench.records.jsontext import MAX_DEPTH, Json, storable

UNREADABLE = (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError)
"""What a malformed record can raise."""

# A user's value lies at most this far down in a row.
_ENVELOPE_DEPTH = 3
_type_of: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def decode[Shape](payload: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(payload, type=shape)
    except UNREADABLE:
        return convert(loads(payload), shape)


def loads(payload: bytes) -> Json:
    return storable(json.loads(payload.decode(errors="replace")), MAX_DEPTH + _ENVELOPE_DEPTH)


def convert[Shape](value: Json, shape: type[Shape]) -> Shape:
    return msgspec.convert(_without_nulls(value, _type_of(shape)), shape)


def _without_nulls(value: Json, kind: inspect.Type) -> Json:
    """The format treats a null field as an absent one. Nulls inside users' values stay."""
    if isinstance(kind, inspect.UnionType):
        return _without_nulls(value, kind.types[0])
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        present = (field for field in kind.fields if value.get(field.name) is not None)
        return {field.name: _without_nulls(value[field.name], field.type) for field in present}
    if isinstance(kind, inspect.CollectionType) and isinstance(value, list):
        return [_without_nulls(item, kind.item_type) for item in value]
    return value
