"""select.yaml: the candidates, and what to choose among them by."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from ruamel.yaml import YAML

from workbench.project.text import UNICODE, Encoding
from workbench.project.yamlfile import Section, read_yaml
from workbench.records.selection import MAX_CANDIDATES, Objective, Selection

_PROJECT_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Literal["run", "project", "results"]
    written: str
    """A run's name, or a file's path from the folder of select.yaml."""
    path: Path
    place: str
    """`select.yaml:4`."""
    encoding: Encoding = UNICODE


@dataclass(frozen=True)
class SelectFile:
    entries: tuple[Entry, ...]
    objective: Objective
    source: str


class _WrittenObjective(Struct):
    metric: str
    direction: Literal["minimize", "maximize", "minimise", "maximise"]
    cap: float | None = None
    range: tuple[float, float] | None = None


def read_select_file(path: Path) -> SelectFile:
    top = read_yaml(path)
    if "select" not in top:
        raise top.error("it has no `select:` block. Put `candidates:` and `objective:` under one, indented.")
    top.allow(("select", "version"))
    top.get("version", Literal[1], 1)
    block = top.section("select")
    block.allow(("candidates", "objective", "encodings"))
    candidates = block.section("candidates", required=True)
    if not 1 <= len(candidates.values) <= MAX_CANDIDATES:
        raise block.error(f"give from 1 to {MAX_CANDIDATES} candidates, each as `name: RUN or FILE`.", "candidates")
    encodings = block.section("encodings")
    encodings.allow(tuple(candidates.values))
    entries = tuple(_entry(candidates, name, encodings) for name in candidates.values)
    _refuse_repeated_files(entries, candidates)
    written = block.section("objective", required=True).read(_WrittenObjective)
    direction: Literal["minimize", "maximize"] = "minimize" if written.direction.startswith("min") else "maximize"
    return SelectFile(entries, Objective(written.metric, direction, written.cap, written.range), top.source)


def select_file_text(selection: Selection) -> str:
    """The select.yaml that makes this selection again from its stored runs."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1000
    written: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(selection.objective))
    run_ids = {each.name: each.run_id for each in selection.candidates}
    yaml.dump({"select": {"candidates": run_ids, "objective": written}}, text)
    return text.getvalue()


def _entry(candidates: Section, name: str, encodings: Section) -> Entry:
    written = candidates.get(name, str).strip()
    # No run's name has a dot or a slash in it.
    if not any(mark in written for mark in "./\\"):
        return Entry(name, "run", written, Path(), candidates.where(name))
    path = candidates.file(name)
    is_project = path.suffix.lower() in _PROJECT_SUFFIXES
    encoding = Encoding(encodings.get(name, str, None), f"with `encodings: {{{name}: NAME}}` beside `candidates:`")
    return Entry(name, "project" if is_project else "results", written, path, candidates.where(name), encoding)


def _refuse_repeated_files(entries: tuple[Entry, ...], candidates: Section) -> None:
    names: dict[str, str] = {}
    for entry in entries:
        if entry.kind != "run" and (first := names.setdefault(os.path.realpath(entry.path), entry.name)) != entry.name:
            raise candidates.error(f'"{first}" and "{entry.name}" are the same file. Keep one of them.', entry.name)
