"""A YAML value beside the type that is wanted of it: what was meant, and how to ask for it."""

from contextlib import suppress

import msgspec
from msgspec import inspect as types
from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode

from workbench.records.jsontext import Json

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_NOUNS: dict[type, str] = {
    types.BoolType: "true or false",
    types.IntType: "a whole number",
    types.FloatType: "a number",
    types.StrType: "text",
    types.DictType: "a mapping of keys to values",
}


def _choices(info: types.Type) -> tuple[object, ...]:
    if isinstance(info, types.EnumType):
        return tuple(each.value for each in info.cls)
    return info.values if isinstance(info, types.LiteralType) else ()


def _without_none(info: types.Type) -> list[types.Type]:
    options = info.types if isinstance(info, types.UnionType) else (info,)
    return [each for each in options if not isinstance(each, types.NoneType)]


def as_meant(value: Json, node: Node | None, info: types.Type) -> Json:
    """What YAML leaves open, settled by the type wanted: `1.10` as text, `"0.9"` as a number, `no` as false."""
    info, *others = _without_none(info)
    if others:
        return value
    if isinstance(info, types.StrType) and isinstance(node, ScalarNode) and not isinstance(value, str):
        return node.value
    if isinstance(info, types.VarTupleType | types.ListType) and isinstance(value, list):
        nodes = node.value if isinstance(node, SequenceNode) else [None] * len(value)
        return [as_meant(item, each, info.item_type) for item, each in zip(value, nodes, strict=True)]
    if not isinstance(value, str):
        return value
    if isinstance(info, types.IntType | types.FloatType):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=int | float)
    spellings = _SWITCHES if isinstance(info, types.BoolType) else {str(c).lower(): c for c in _choices(info)}
    return spellings.get(value.lower(), value)


def wanted(info: types.Type) -> str:
    info, *others = _without_none(info)
    if others:
        return " or ".join(map(wanted, (info, *others)))
    if choices := _choices(info):
        return f"one of {', '.join(map(str, choices))}" if len(choices) > 1 else str(choices[0])
    if isinstance(info, types.VarTupleType | types.ListType):
        least = f" of {info.min_length} or more" if info.min_length else ""
        return f"a list{least} in brackets, each item {wanted(info.item_type)}"
    if isinstance(info, types.TupleType):
        return f"a list of {len(info.item_types)}, each item {wanted(info.item_types[0])}"
    limits = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
    within = [
        f"{words} {limit:,g}" for name, words in limits.items() if (limit := getattr(info, name, None)) is not None
    ]
    return ", ".join([_NOUNS.get(type(info), "a value"), *([" and ".join(within)] if within else [])])
