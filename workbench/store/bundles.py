"""Saved selections: one readable, self-contained file each, which needs no run to be read."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from workbench.records.errors import NotFoundError, StoreError, UsageError
from workbench.records.runs import Run
from workbench.records.selection import FORMAT, SELECTION_FILE, SavedSelection, Selection, document_digest, id_for
from workbench.store.exports import write_file
from workbench.store.names import saved_selection_ids
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.store import Store

MAX_BYTES = 20 * 1024 * 1024
_NAMED = 5


class DamagedSelectionError(UsageError):
    """A selection.json that was edited, cut short, or written in a newer format."""


class Unreadable(Struct, frozen=True):
    id: str
    problem: str


class _Envelope(Struct, frozen=True):
    format: int
    saved_at: Annotated[datetime, Meta(tz=True)]


def encode_selection(saved: SavedSelection) -> bytes:
    """The text of a selection.json."""
    document = msgspec.to_builtins(saved.selection) | {"saved_at": saved.saved_at}
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def decode_selection(text: bytes, place: str) -> SavedSelection:
    """Read the text of a selection.json, and refuse it unless it is what its digest says."""
    remedy = "Save it again with `oloproof select FILE --save`, or delete its folder."
    try:
        document = msgspec.json.decode(text.decode("utf-8-sig"))
        envelope = msgspec.convert(document, _Envelope)
        if envelope.format > FORMAT:
            raise DamagedSelectionError(
                f"{place}: a newer workbench saved this. Upgrade oloproof-workbench to read it."
            )
        selection = msgspec.convert(document, Selection)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedSelectionError(f"{place}: this is not a readable selection ({error}). {remedy}") from error
    if document_digest(document) != selection.digest or selection.id != id_for(selection.digest):
        raise DamagedSelectionError(
            f"{place}: it was edited after it was saved, as its digest does not match. {remedy}"
        )
    return SavedSelection(selection, envelope.saved_at)


def selection_path(paths: Paths, selection_id: str) -> Path:
    return paths.bundles / selection_id / SELECTION_FILE


def save_selection(paths: Paths, selection: Selection) -> SavedSelection:
    """Write it atomically. One that is already saved whole stays as it is, with its first save time."""
    with suppress(DamagedSelectionError):
        return _read(paths, selection.id)
    saved = SavedSelection(selection, datetime.now(UTC))
    target = selection_path(paths, selection.id)
    try:
        paths.create(target.parent)
        write_file(target, encode_selection(saved))
    except OSError as error:
        raise StoreError(
            f"{target.parent}: cannot save the selection ({error.strerror}). Check the permissions and the free space."
        ) from error
    return saved


def list_selections(paths: Paths) -> tuple[list[SavedSelection], list[Unreadable]]:
    """Those that read, newest first, and those that do not."""
    saved, unreadable = [], []
    for selection_id in saved_selection_ids(paths):
        try:
            saved.append(_read(paths, selection_id))
        except DamagedSelectionError as error:
            unreadable.append(Unreadable(selection_id, str(error)))
    return sorted(saved, key=lambda each: each.saved_at, reverse=True), unreadable


def find_selection(paths: Paths, name: str) -> SavedSelection:
    """By its id, which is its folder's name, by its digest, or by the path of its folder or its file."""
    folder = Path(name.removesuffix(SELECTION_FILE))
    if folder.parent.parts[-2:] == paths.bundles.parts[-2:]:
        name = folder.name
    ids, digits = saved_selection_ids(paths), name.removeprefix("sha256:")
    if name in ids:
        return _read(paths, name)
    if id_for(digits) in ids:
        saved = _read(paths, id_for(digits))
        if saved.selection.digest.startswith(f"sha256:{digits}"):
            return saved
    remedy = "`oloproof select FILE --save` makes one."
    if ids:
        remedy = f"It has {', '.join(ids[:_NAMED])}{' and more' if ids[_NAMED:] else ''}."
    raise NotFoundError(f'This project has no saved selection "{name}". {remedy}')


def stored_runs(store: Store, selection: Selection, *, partly_read: bool = False) -> dict[str, Run]:
    """By candidate name, those of its runs that the project still has."""
    found = {}
    for candidate in selection.candidates:
        with suppress(NotFoundError):
            found[candidate.name] = find_run(store, candidate.run_id, partly_read=partly_read)
    return found


def _read(paths: Paths, selection_id: str) -> SavedSelection:
    file = selection_path(paths, selection_id)
    place = file.relative_to(paths.root).as_posix()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise DamagedSelectionError(f"{place}: no selection is over {MAX_BYTES >> 20} MB. Delete its folder.")
        saved = decode_selection(file.read_bytes(), place)
    except OSError as error:
        raise DamagedSelectionError(f"{place}: it cannot be read ({error.strerror}). Check its permissions.") from error
    if saved.selection.id != selection_id:
        raise DamagedSelectionError(f"{place}: it holds {saved.selection.id}. Give its folder that name, or delete it.")
    return saved
