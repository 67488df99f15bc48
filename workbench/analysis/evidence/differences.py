"""Finding the first place where what a bundle states is not what was recomputed."""

import math

import msgspec

from workbench.records.bundles import MismatchError
from workbench.records.jsontext import Json, preview, to_json

# Enough for the last bits in which two machines' mathematical libraries differ.
_RELATIVE, _ABSOLUTE = 1e-11, 1e-15
_ABSENT = object()
_NAMING_KEYS = ("rule_id", "name", "metric", "id", "criterion")


def require_same(place: str, stated: object, recomputed: object, source: str = "recomputing gives") -> None:
    """`place` is a file, a colon and the path to the value so far."""
    if found := _difference(place, _plain(stated), _plain(recomputed)):
        where, first, second = found
        raise MismatchError(f"{where.replace(': .', ': ')} is {_shown(first)}, but {source} {_shown(second)}.")


def same(stated: object, recomputed: object) -> bool:
    return _difference("", _plain(stated), _plain(recomputed)) is None


def _plain(value: object) -> Json:
    return msgspec.json.decode(to_json(value))


def _difference(place: str, first: Json, second: Json) -> tuple[str, Json, Json] | None:
    if isinstance(first, dict) and isinstance(second, dict):
        parts = [(f"{place}.{key}", first.get(key, _ABSENT), second.get(key, _ABSENT)) for key in first | second]
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        pairs = enumerate(zip(first, second, strict=True))
        parts = [(f"{place}[{_name(other, index)}]", one, other) for index, (one, other) in pairs]
    else:
        return None if _equal(first, second) else (place, first, second)
    return next(filter(None, (_difference(*part) for part in parts)), None)


def _equal(first: Json, second: Json) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def _name(item: Json, index: int) -> object:
    return next((item[key] for key in _NAMING_KEYS if key in item), index) if isinstance(item, dict) else index


def _shown(value: Json) -> str:
    return "nothing" if value is _ABSENT else preview(to_json(value))
