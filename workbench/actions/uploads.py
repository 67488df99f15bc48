"""Uploaded result files, held outside the project while their preview is corrected."""

import re
import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from workbench.actions.import_reading import ColumnReading, Reading, readings_of
from workbench.project.text import EncodingError
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.jsontext import preview
from workbench.sources.results.assembly import read_drafts
from workbench.sources.results.formats import table_columns
from workbench.sources.results.options import ROLES, ImportOptions
from workbench.store.store import Store

MAX_UPLOAD_BYTES = 200 * 2**20
MAX_UPLOAD_FILES = 50
_KEPT_SECONDS = 24 * 3600
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]')


class PreviewRow(Struct, frozen=True):
    name: str
    """As options name it."""
    reading: ColumnReading
    examples: tuple[str, ...] = ()
    adjustable: bool = False
    """Whether it is a column of a table, whose role may be changed."""


class PreviewSystem(Struct, frozen=True):
    name: str
    file: str | None
    repeats: int


class Preview(Struct, frozen=True):
    files: list[str]
    columns: list[PreviewRow]
    systems: list[PreviewSystem]
    cases: int
    readings: list[Reading]
    problem: str | None = None
    asks_encoding: bool = False


def stage(store: Store, uploads: Sequence[tuple[str, IO[bytes]]]) -> str:
    """Keep the files under their own names, which name their systems. Returns the upload's id."""
    if not 1 <= len(uploads) <= MAX_UPLOAD_FILES:
        raise UsageError(f"Choose from 1 to {MAX_UPLOAD_FILES} files.")
    store.paths.create(_root(store))
    for old in _root(store).iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(old)
    upload = secrets.token_hex(16)
    for number, (name, stream) in enumerate(uploads, 1):
        folder = _root(store) / upload / str(number)
        folder.mkdir(parents=True)
        safe = _UNSAFE.sub("_", name).encode()[-200:].decode(errors="ignore").strip(". ") or "results"
        with (folder / safe).open("wb") as file:
            shutil.copyfileobj(stream, file)
    return upload


def files_of(store: Store, upload: str) -> list[Path]:
    folder = _root(store) / upload
    if not re.fullmatch("[0-9a-f]{32}", upload) or not folder.is_dir():
        raise NotFoundError("This upload is gone: it was imported or discarded, or is over a day old. Upload it again.")
    return sorted(folder.glob("*/*"), key=lambda path: int(path.parent.name))


def discard(store: Store, upload: str) -> None:
    files_of(store, upload)  # Refuses any name that is not an upload's.
    shutil.rmtree(_root(store) / upload)


def preview_upload(store: Store, upload: str, options: ImportOptions, problem: str | None = None) -> Preview:
    """What importing would store. If it cannot be read so, the columns still come, to be corrected."""
    paths = files_of(store, upload)
    asks_encoding = any(each.name for each in options.encodings.values())
    files = [path.name for path in paths]
    try:
        drafts = read_drafts(paths, options)
    except UsageError as error:
        # The user knows the files without the folder that holds them.
        problem = problem or re.sub(rf"{re.escape(str(_root(store) / upload))}[/\\]\d+[/\\]", "", str(error))
        asks_encoding |= isinstance(error, EncodingError)
    if problem:
        return Preview(files, _rows(paths, options, _plain_readings(paths, options)), [], 0, [], problem, asks_encoding)
    readings = readings_of(drafts)
    systems = [PreviewSystem(each.run.system.name, each.results.path.name, each.run.repeats) for each in drafts]
    return Preview(
        files, _rows(paths, options, readings), systems, drafts[0].run.suite.size, readings, None, asks_encoding
    )


def _plain_readings(paths: list[Path], options: ImportOptions) -> list[Reading]:
    """Of the files that are not tables, read with no options: their scores are there to be corrected too."""
    with suppress(UsageError):
        readings = readings_of(read_drafts(paths, ImportOptions(encodings=options.encodings)))
        return [each for each in readings if each.format != "table"]
    return []


def _rows(paths: list[Path], options: ImportOptions, readings: list[Reading]) -> list[PreviewRow]:
    read = {each.column: each for reading in readings for each in reading.columns}
    rows: dict[str, PreviewRow] = {}
    for path in paths:
        with suppress(UsageError):
            for column in table_columns(path, options):
                reading = read.pop(column.header, ColumnReading(column.header, column.role, ROLES[column.role]))
                examples = tuple(dict.fromkeys(preview(cell) for cell in column.cells[:50] if cell is not None))
                rows.setdefault(column.name, PreviewRow(column.name, reading, examples[:3], adjustable=True))
    for name, reading in read.items():
        rows.setdefault(name, PreviewRow(name, reading))
    return list(rows.values())


def _root(store: Store) -> Path:
    return store.paths.private / "uploads"
