"""Finding the first place where what a bundle states is not what was recomputed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from workbench.records.bundles import MismatchError
from workbench.records.jsontext import Json, preview, to_json

# Enough for the last bits in which two machines' mathematical libraries differ.
_RELATIVE, _ABSOLUTE = 1e-11, 1e-15
_ABSENT = object()
_NAMING_KEYS = ("rule_id", "name", "metric", "id", "criterion")
_SENTENCES = {"answer", "level_reason", "next_step", "notes", "obstacle", "remedy", "sentences", "summary", "why"}
_RECOMPUTING = "recomputing gives"


class _Difference(NamedTuple):
    place: str
    stated: Json
    recomputed: Json
    in_sentence: bool

    def text(self, source: str = _RECOMPUTING) -> str:
        return f"{self.place.replace(': .', ': ')} is {_shown(self.stated)}, but {source} {_shown(self.recomputed)}."


def require_same(place: str, stated: object, recomputed: object, source: str = _RECOMPUTING) -> None:
    """`place` is a file, a colon and the path to the value so far."""
    for found in _differences(place, _plain(stated), _plain(recomputed)):
        raise MismatchError(found.text(source))


def require_same_figures(place: str, stated: object, recomputed: object) -> list[str]:
    """As `require_same`, but the sentences that differ are returned, as another version may have worded them."""
    found = list(_differences(place, _plain(stated), _plain(recomputed)))
    if figure := next((each for each in found if not each.in_sentence), None):
        raise MismatchError(figure.text())
    return [each.text() for each in found]


def same_figures(stated: object, recomputed: object) -> bool:
    return all(each.in_sentence for each in _differences("", _plain(stated), _plain(recomputed)))


def _plain(value: object) -> Json:
    return msgspec.json.decode(to_json(value))


def _differences(place: str, first: Json, second: Json, in_sentence: bool = False) -> Iterator[_Difference]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            one, other = first.get(key, _ABSENT), second.get(key, _ABSENT)
            # A header's `reasons` are sentences by rule; a decision's are a list of codes.
            worded = key in _SENTENCES or (key == "reasons" and isinstance(other, dict))
            yield from _differences(f"{place}.{key}", one, other, in_sentence or worded)
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, (one, other) in enumerate(zip(first, second, strict=True)):
            yield from _differences(f"{place}[{_name(other, index)}]", one, other, in_sentence)
    elif not _equal(first, second):
        yield _Difference(place, first, second, in_sentence)


def _equal(first: Json, second: Json) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def _name(item: Json, index: int) -> object:
    return next((item[key] for key in _NAMING_KEYS if key in item), index) if isinstance(item, dict) else index


def _shown(value: Json) -> str:
    return "nothing" if value is _ABSENT else preview(to_json(value))
