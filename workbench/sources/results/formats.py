"""Recognising a file's format, from its content."""

import hashlib
from pathlib import Path

from workbench.project.files import checked_size
from workbench.project.jsonfile import is_json, read_objects
from workbench.project.tables import TABLE_SUFFIXES, Table, read_table, table_of
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results import bundle, inspect_ai, lm_eval, long_table, promptfoo, promptfoo_csv
from workbench.sources.results import table as plain_table
from workbench.sources.results.columns import Column, columns_in
from workbench.sources.results.options import ImportOptions, same_name
from workbench.sources.results.shape import Results

RESULT_SUFFIXES = (*TABLE_SUFFIXES, ".eval")
_WRAPPERS = ("results", "rows", "cases", "samples", "records", "data")


def read_results(path: Path, options: ImportOptions) -> list[Results]:
    """One for each system that the file holds."""
    found = _read(path, options)
    if isinstance(found, Table):
        found = plain_table.read(found, options)
    for results in found:
        _group(results, options.group)
        if encoding := options.encoding_of(path).name:
            results.read_with["encoding"] = encoding.lower()
    return found


def table_columns(path: Path, options: ImportOptions) -> list[Column]:
    """The columns of a plain table with their roles, even if its cells cannot be read so. Empty for other formats."""
    found = _read(path, options)
    return columns_in(found, options) if isinstance(found, Table) else []


def file_digest(path: Path) -> str:
    """SHA-256 of the file; of a bundle, that of its cases."""
    with (path / "cases.jsonl" if path.is_dir() else path).open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path, options: ImportOptions) -> list[Results] | Table:
    if folder := bundle.folder_of(path):
        return [bundle.read(folder)]
    if (path / "bundle.json").is_file():
        raise UsageError(
            f"{path} was written by `oloproof export`, to be checked and not imported. Run `oloproof verify` on it, "
            "or `oloproof push` the run to a workspace."
        )
    checked_size(path)
    if path.suffix.lower() not in RESULT_SUFFIXES:
        raise UsageError(f"{path}: this kind of file is not read. Results end in {', '.join(RESULT_SUFFIXES)}.")
    if path.suffix.lower() == ".eval":
        return [inspect_ai.read_archive(path)]
    table = _read_json(path, options) if is_json(path) else read_table(path, options.encoding_of(path))
    if not isinstance(table, Table):
        return table
    if promptfoo_csv.recognises(table):
        return promptfoo_csv.read(table, options)
    return long_table.read(table, options) if long_table.recognises(table) else table


def _read_json(path: Path, options: ImportOptions) -> list[Results] | Table:
    objects, lines = read_objects(path, options.encoding_of(path))
    first = objects[0]
    if len(objects) == 1 and inspect_ai.recognises(first):
        return [inspect_ai.read_document(path, first)]
    if len(objects) == 1 and promptfoo.recognises(first):
        return promptfoo.read(path, first, options)
    if {"promptIdx", "testIdx", "success"} <= first.keys():
        return promptfoo.read(path, objects, options)
    if lm_eval.recognises(first):
        return [lm_eval.read(path, objects, lines)]
    if {"results", "configs"} <= first.keys():
        raise UsageError(f"{path} holds only totals. Run lm_eval with --log_samples, and import its samples_*.jsonl.")
    if path.name in bundle.FILES and ({"run", "evaluators"} <= first.keys() or {"scenario", "link"} <= first.keys()):
        raise UsageError(
            f"{path} is one file of a bundle. Import the bundle's folder: `oloproof scores import FOLDER`."
        )
    if len(objects) == 1 and path.suffix.lower() == ".json" and (rows := _rows_inside(first)):
        return table_of(path, rows, range(1, len(rows) + 1))
    return table_of(path, objects, lines)


def _rows_inside(document: dict[str, Json]) -> list[dict[str, Json]]:
    """Of a document that wraps its rows, or that is a data frame by columns, as pandas writes by default."""
    for rows in map(document.get, _WRAPPERS):
        if isinstance(rows, list) and set(map(type, rows)) == {dict}:
            return rows
    columns = {name: each for name, each in document.items() if isinstance(each, dict)}
    index = next(iter(columns.values()), {}).keys()
    framed = len(columns) == len(document) and all(each.keys() == index for each in columns.values())
    if not framed or not all(map(str.isdecimal, index)):
        return []
    return [{name: each[row] for name, each in columns.items()} for row in index]


def _group(results: Results, column: str | None) -> None:
    if column is None or any(same_name(header, column) for header in results.roles):
        return
    cells = next((cells for name, cells in results.metadata.items() if same_name(name, column)), None)
    if cells is None:
        known = ", ".join(results.metadata) or "none"
        raise UsageError(f'{results.path} has no "{column}" to group its cases by. Its metadata: {known}.')
    results.groups = [None if cell is None else as_label(cell) for cell in cells]
