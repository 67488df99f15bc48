"""Users' values as JSON text and as text for people."""

import json
import math
import re
from typing import Any

import msgspec

type Json = Any

MAX_DEPTH = 100
PREVIEW_LENGTH = 160
INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Characters that a browser would hide, or that would reorder the text around them."""
_INDENTED_DEPTH = 30

_encode = msgspec.json.Encoder().encode
_plain_json = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: object) -> str:
    """Compact JSON with every script left unescaped, so that stored text can be searched."""
    try:
        return _encode(value).decode()
    except UnicodeEncodeError, RecursionError:
        return _encode(storable(value)).decode()


def storable(value: Json, depth: int = MAX_DEPTH) -> Json:
    """The value without what JSON cannot hold: lone surrogates, NaN, infinities and endless nesting."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, msgspec.Struct):
        value = dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    if isinstance(value, dict | list | tuple) and depth == 0:
        return f"(nested more than {MAX_DEPTH} levels deep)"
    if isinstance(value, dict):
        return {storable(key): storable(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth - 1) for item in value]
    return value


def as_text(value: Json) -> str:
    """The whole value: a string as it is, anything else as indented JSON whose texts keep their lines."""
    return value if isinstance(value, str) else _indented(value, "\n")


def _indented(value: Json, margin: str) -> str:
    inner = margin + "  "
    if len(margin) > 2 * _INDENTED_DEPTH:
        return to_json(value)
    if isinstance(value, str) and "\n" in value.rstrip("\r\n"):
        return '"""' + inner + value.replace("\n", inner) + margin + '"""'
    if value and isinstance(value, dict):
        members = (f"{_plain_json(key)}: {_indented(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(members) + margin + "}"
    if value and isinstance(value, list | tuple):
        return "[" + inner + f",{inner}".join(_indented(item, inner) for item in value) + margin + "]"
    return _plain_json(value)


def as_label(value: Json) -> str:
    """The value on one line, as slices and table cells name it."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return value if isinstance(value, str) else to_json(value)


def spelled_out(text: str) -> str:
    return INVISIBLE.sub(lambda match: f"[U+{ord(match[0]):04X}]", text)


def preview(value: Json, *, named: bool = False) -> str:
    """The start of the value, for a row of a list. An object's only member goes without its key, unless `named`."""
    if value is None:
        return ""
    if isinstance(value, dict) and len(value) == 1 and not named:
        (value,) = value.values()
    if isinstance(value, dict):
        # Lists and objects go last: a history is long, and much the same from one row to the next.
        members = sorted(value.items(), key=lambda member: isinstance(member[1], dict | list))
        value = " · ".join(f"{key}: {as_label(item)[:PREVIEW_LENGTH]}" for key, item in members)
    text = as_label(value)
    return text if len(text) <= PREVIEW_LENGTH else text[: PREVIEW_LENGTH - 1] + "…"
