"""YAML files as mappings that know their lines, so that every mistake reads `file:line: cause. remedy`."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from workbench.project.text import Encoding
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, preview, storable

MAX_BYTES = 500_000
MAX_NESTING = 50
MAX_VALUES = 200_000
"""With every alias written out."""

Options = TypeVar("Options", bound=msgspec.Struct)

_REQUIRED: Any = msgspec.NODEFAULT
_TAG = "tag:yaml.org,2002:"
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_NOUNS: dict[type, str] = {
    types.BoolType: "true or false",
    types.IntType: "a whole number",
    types.FloatType: "a number",
    types.StrType: "text",
    types.DictType: "a mapping of keys to values",
    types.StructType: "a mapping of keys to values",
}


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not known: the nearest one, or else all of them."""
    names = {each.lower(): each for each in known}
    for close in get_close_matches(name.lower(), names, 1):
        return f'Did you mean "{names[close]}"?'
    return f"Choose from: {', '.join(list(names.values())[:40])}." if names else "Remove it."


def shown_path(path: Path) -> str:
    """The path as a user in the current folder would type it."""
    here = Path.cwd()
    return os.fspath(path.relative_to(here) if path.is_relative_to(here) else path)


@dataclass(frozen=True)
class Section:
    """A mapping of a YAML file. `Section(values, "Name")` wraps one that came from Python and has no lines."""

    values: Mapping[str, Json]
    source: str
    folder: Path = field(default_factory=Path.cwd)
    """Paths in the mapping start here."""
    node: MappingNode | None = None

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def where(self, key: str | None = None) -> str:
        """`file:line` of the key, or of the mapping."""
        if self.node is None:
            return self.source
        entry = self._entry(key)
        return f"{self.source}:{(entry[0] if entry else self.node).start_mark.line + 1}"

    def error(self, message: str, key: str | None = None) -> UsageError:
        return UsageError(f"{self.where(key)}: {message}")

    def allow(self, known: Iterable[str], *, lacking: Iterable[str] = ()) -> None:
        """Refuse every other key. `lacking` names the published engine's features, refused unless switched off."""
        known, lacking = list(known), set(lacking)
        for key, value in self.values.items():
            if key in lacking and value:
                raise self.lacks(f'"{key}"', key)
            if key not in known and key not in lacking:
                raise self.error(f'unknown key "{key}". {did_you_mean(key, known)}', key)

    def lacks(self, feature: str, key: str | None = None) -> UsageError:
        return self.error(
            f"{feature} is a feature of the published engine that the workbench does not have. "
            "Remove it, or run this project with that engine and open its results here.",
            key,
        )

    def get(self, key: str, kind: Any, default: Any = _REQUIRED) -> Any:
        """The value as `kind`, any type that msgspec converts to. An empty value is an absent one."""
        if key not in self:
            if default is _REQUIRED:
                raise self.error(f'"{key}" is missing. Add it, as {_wanted(types.type_info(kind))}.', key)
            return default
        info = types.type_info(kind)
        entry = self._entry(key)
        try:
            return msgspec.convert(_as_meant(self.values[key], entry[1] if entry else None, info), kind)
        except msgspec.ValidationError:
            found = preview([self.values[key]])[1:].removesuffix("]")
            raise self.error(f'"{key}" is {found}. Write {_wanted(info)}.', key) from None

    def read(self, kind: type[Options], *, also: Iterable[str] = (), lacking: Iterable[str] = ()) -> Options:
        """The mapping as a Struct. Keys other than its fields and `also` are refused.

        A ValueError from the Struct's `__post_init__` is reported at this mapping's line.
        """
        fields = msgspec.structs.fields(kind)
        self.allow([*(each.encode_name for each in fields), *also], lacking=lacking)
        given = [each for each in fields if each.required or each.encode_name in self]
        try:
            return kind(**{each.name: self.get(each.encode_name, each.type) for each in given})
        except ValueError as error:
            raise self.error(str(error)) from None

    def file(self, key: str) -> Path:
        """The existing file that the key names."""
        path: Path = self.folder / self.get(key, str)
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
            raise self.error(f'there is no file "{self.values[key]}". Paths start from {self.folder}.', key)
        return path

    def encoding(self, key: str) -> Encoding:
        """Of the file that the key names, as `KEY_encoding` gives it."""
        return Encoding(self.get(f"{key}_encoding", str, None), f"with `{key}_encoding: NAME` beside `{key}:`")

    def section(self, key: str, *, required: bool = False) -> "Section":
        """The mapping under the key; an empty one if there is none."""
        entry = self._entry(key)
        return self._child(self.get(key, dict[str, Any], _REQUIRED if required else {}), entry and entry[1])

    def sections(self, key: str) -> list["Section"]:
        """The mappings listed under the key."""
        items = self.get(key, list[dict[str, Any]], [])
        entry = self._entry(key)
        nodes = entry[1].value if entry and isinstance(entry[1], SequenceNode) else [None] * len(items)
        return [self._child(item, node) for item, node in zip(items, nodes, strict=True)]

    def _child(self, values: Mapping[str, Json], node: object) -> "Section":
        if isinstance(node, MappingNode):
            return Section(values, self.source, self.folder, node)
        return Section(values, self.where(), self.folder)

    def _entry(self, key: str | None) -> tuple[Node, Node] | None:
        entries = self.node.value if self.node else ()
        return next((entry for entry in entries if entry[0].value == key), None)


def distinct(sections: Iterable[Section], key: str, noun: str) -> Iterator[Section]:
    """The sections, refusing one that repeats another's value of the key."""
    seen: dict[str, Section] = {}
    for section in sections:
        name = section.get(key, str)
        if seen.setdefault(name, section) is not section:
            raise section.error(f'{noun} "{name}" is already at {seen[name].where(key)}. Rename one of them.', key)
        yield section


def read_yaml(path: Path) -> Section:
    """The file's top mapping."""
    source = shown_path(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{source}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{source} is over {MAX_BYTES // 1000} KB. Move long schemas and rubrics to their own files.")
    return parse_yaml(content, source, path.absolute().parent)


def parse_yaml(content: bytes, source: str, folder: Path) -> Section:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = 2 * MAX_NESTING
    try:
        node = yaml.compose(content)
        if not isinstance(node, MappingNode):
            raise UsageError(f"{source}:1: it holds no `key: value` lines. `oloproof init` writes files to start from.")
        return Section(_Reader(yaml, source).value(node, 0), source, folder, node)
    except MaxDepthExceededError:
        raise UsageError(f"{source} is nested more than {MAX_NESTING} levels deep. Flatten it.") from None
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise UsageError(
            f"{source}:{mark.line + 1}: this is not valid YAML ({error.problem or error.context}). "
            "Indent with spaces, close every bracket, and quote text that holds a colon or a backslash."
        ) from None
    except (YAMLError, ValueError, AssertionError):
        raise UsageError(f"{source} is not YAML in UTF-8. Save it as plain UTF-8 text.") from None


@dataclass
class _Reader:
    """Nodes to plain JSON values, within the limits."""

    yaml: YAML
    source: str
    count: int = 0

    def value(self, node: Node, depth: int) -> Json:
        self.count += 1
        if depth > MAX_NESTING:
            raise self._error(node, f"this is nested more than {MAX_NESTING} levels deep. Flatten it.")
        if self.count > MAX_VALUES:
            raise self._error(node, f"its aliases expand to more than {MAX_VALUES:,} values. Use fewer of them.")
        tag = str(node.tag).removeprefix(_TAG)
        if isinstance(node, MappingNode) and tag == "map":
            return self._mapping(node, depth)
        if isinstance(node, SequenceNode) and tag == "seq":
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node, ScalarNode) and tag in ("str", "timestamp", "value"):
            return storable(node.value)
        if isinstance(node, ScalarNode) and tag in ("null", "bool", "int", "float"):
            with suppress(ValueError, KeyError, IndexError):
                value = self.yaml.constructor.construct_object(node)
                if not isinstance(value, float) or math.isfinite(value):
                    return value
            raise self._error(node, f"{preview(node.value)} is not a finite number. Write one, or quote it as text.")
        raise self._error(node, f"the tag {tag} is not supported. Write a plain value, or quote this one.")

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Json]:
        merged: dict[str, Json] = {}
        values: dict[str, Json] = {}
        for key, item in node.value:
            value = self.value(item, depth + 1)
            if not isinstance(key, ScalarNode):
                raise self._error(key, "a key must be a name. Quote text that starts with a brace or bracket.")
            if key.value in values:
                raise self._error(key, f'"{key.value}" is given twice. Keep one.')
            if key.tag != f"{_TAG}merge":
                values[storable(key.value)] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self._error(key, "`<<` merges mappings only. Point it at one.")
                merged = base | merged
        return merged | values

    def _error(self, node: Node, message: str) -> UsageError:
        return UsageError(f"{self.source}:{node.start_mark.line + 1}: {message}")


def _choices(info: types.Type) -> tuple[object, ...]:
    if isinstance(info, types.EnumType):
        return tuple(each.value for each in info.cls)
    return info.values if isinstance(info, types.LiteralType) else ()


def _without_none(info: types.Type) -> list[types.Type]:
    options = info.types if isinstance(info, types.UnionType) else (info,)
    return [each for each in options if not isinstance(each, types.NoneType)]


def _as_meant(value: Json, node: Node | None, info: types.Type) -> Json:
    """What YAML leaves open, settled by the type wanted: `1.10` as text, `no` as false, `fail` as FAIL."""
    info, *others = _without_none(info)
    if others:
        return value
    if isinstance(info, types.StrType) and isinstance(node, ScalarNode) and not isinstance(value, str):
        return node.value
    if isinstance(info, types.VarTupleType | types.ListType) and isinstance(value, list):
        nodes = node.value if isinstance(node, SequenceNode) else [None] * len(value)
        return [_as_meant(item, each, info.item_type) for item, each in zip(value, nodes, strict=True)]
    if not isinstance(value, str):
        return value
    spellings = _SWITCHES if isinstance(info, types.BoolType) else {str(c).lower(): c for c in _choices(info)}
    return spellings.get(value.lower(), value)


def _wanted(info: types.Type) -> str:
    info, *others = _without_none(info)
    if others:
        return " or ".join(map(_wanted, (info, *others)))
    if choices := _choices(info):
        return f"one of {', '.join(map(str, choices))}" if len(choices) > 1 else str(choices[0])
    if isinstance(info, types.VarTupleType | types.ListType):
        least = f" of {info.min_length} or more" if info.min_length else ""
        return f"a list{least}, each item {_wanted(info.item_type)}"
    if isinstance(info, types.TupleType):
        return f"a list of {len(info.item_types)}, each item {_wanted(info.item_types[0])}"
    limits = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
    within = [
        f"{words} {limit:,g}" for name, words in limits.items() if (limit := getattr(info, name, None)) is not None
    ]
    return ", ".join([_NOUNS.get(type(info), "a value"), *([" and ".join(within)] if within else [])])
