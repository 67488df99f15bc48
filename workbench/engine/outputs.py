"""What users' code hands back, as the plain JSON that is stored: a fresh output is judged as a reused one is."""

import dataclasses
import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec

from workbench.records.jsontext import MAX_DEPTH, Json, storable

_LARGEST_INTEGER = 10**300
_PLAIN_TYPES: tuple[tuple[Any, Any], ...] = ((int, int), (float, float), (Mapping, dict), (list | tuple, list))
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


class NotJsonError(ValueError):
    pass


def as_json(value: object, name: str) -> Json:
    """A copy of the value. Dataclasses, Structs, pydantic models and numpy values become their plain forms."""
    try:
        return _plain(value, MAX_DEPTH)
    except NotJsonError as error:
        cause, *steps = error.args
        path = ".".join([name, *map(str, steps[::-1][:12])])
        raise NotJsonError(f"{path} is {cause}, which JSON cannot hold.") from None


def copied(value: Json) -> Json:
    """A quick plain copy of what is known to be JSON, so that code that changes its argument changes no record."""
    return value if type(value) is str else _decode(_encode(value))


def _plain(value: Any, depth: int) -> Json:
    kind = type(value)
    if kind is str:
        return value if value.isascii() else storable(value)
    if value is None or kind is bool or (kind is float and math.isfinite(value)):
        return value
    if kind is int and abs(value) < _LARGEST_INTEGER:
        return value
    if depth == 0:
        raise NotJsonError(f"nested more than {MAX_DEPTH} levels deep")
    step = None
    try:
        if kind is dict:
            mapping = {}
            for step, item in value.items():
                mapping[_key(step)] = _plain(item, depth - 1)
            return mapping
        if kind is list:
            items = []
            for step, item in enumerate(value):  # noqa: B007 - the handler below reads it
                items.append(_plain(item, depth - 1))
            return items
    except NotJsonError as error:
        raise NotJsonError(*error.args, step) from None
    return _plain(_unwrapped(value), depth - 1)


def _key(key: object) -> str:
    plain = _plain(key, 2) if isinstance(key, str | int | Enum) else None
    if not isinstance(plain, str | int):
        raise NotJsonError(f"under a key of type {type(key).__name__}")
    return str(plain)


def _unwrapped(value: Any) -> object:
    if type(value) in (int, float):
        raise NotJsonError(str(value) if isinstance(value, float) else "an enormous number")
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    for kinds, plain in _PLAIN_TYPES:
        if isinstance(value, kinds):
            return plain(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value, enc_hook=_unwrapped)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise NotJsonError(f"of type {type(value).__name__}")
