"""YAML files as mappings that know their lines, so that every mistake reads `file:line: cause. remedy`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as types
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from workbench.project.text import Encoding
from workbench.project.yamlnodes import parse_yaml
from workbench.project.yamltypes import as_meant, wanted
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, preview

MAX_BYTES = 500_000

_REQUIRED: Any = msgspec.NODEFAULT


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


def misnamed_as(path: Path) -> Path | None:
    """A file beside this absent one, named as it is but for letter case, a plural, `.yml` or an editor's `.txt`."""
    pattern = re.compile(rf"{re.escape(path.stem)}s?\.ya?ml(\.txt)?", re.IGNORECASE)
    return next((each for each in sorted(path.parent.glob("*")) if pattern.fullmatch(each.name)), None)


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

    def with_defaults(self, defaults: Mapping[str, Json]) -> Section:
        return replace(self, values={**defaults, **{key: self.values[key] for key in self.values if key in self}})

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
                raise self.error(f'unknown key "{key}". {_key_remedy(key, known)}', key)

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
                raise self.error(f'"{key}" is missing. Add it, as {wanted(types.type_info(kind))}.', key)
            return default
        info = types.type_info(kind)
        entry = self._entry(key)
        try:
            return msgspec.convert(as_meant(self.values[key], entry[1] if entry else None, info), kind)
        except msgspec.ValidationError:
            found = preview([self.values[key]])[1:].removesuffix("]")
            raise self.error(f'"{key}" is {found}. Write {wanted(info)}.', key) from None

    def read[Options: msgspec.Struct](
        self, kind: type[Options], *, also: Iterable[str] = (), lacking: Iterable[str] = ()
    ) -> Options:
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

    def section(self, key: str, *, required: bool = False) -> Section:
        """The mapping under the key; an empty one if there is none."""
        entry = self._entry(key)
        return self._child(self.get(key, dict[str, Any], _REQUIRED if required else {}), entry and entry[1])

    def sections(self, key: str) -> list[Section]:
        """The mappings listed under the key."""
        items = self.get(key, list[dict[str, Any]], [])
        entry = self._entry(key)
        nodes = entry[1].value if entry and isinstance(entry[1], SequenceNode) else [None] * len(items)
        return [self._child(item, node) for item, node in zip(items, nodes, strict=True)]

    def _child(self, values: Mapping[str, Json], node: object) -> Section:
        if isinstance(node, MappingNode):
            return Section(values, self.source, self.folder, node)
        return Section(values, self.where(), self.folder)

    def _entry(self, key: str | None) -> tuple[Node, Node] | None:
        entries = self.node.value if self.node else ()
        return next((entry for entry in entries if entry[0].value == key), None)


def _key_remedy(key: str, known: Iterable[str]) -> str:
    """Between braces, YAML reads both `min:0.8` and the 8 of `min: 0,8` as keys."""
    if ":" in key:
        return "Put a space after the colon."
    return "Write a number with a point and no comma." if key.isdecimal() else did_you_mean(key, known)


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
    values, node = parse_yaml(content, source)
    return Section(values, source, path.absolute().parent, node)
