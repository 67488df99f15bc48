"""All access to the published engine's files. Nothing here can write to them."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from workbench.records.jsontext import Json, to_json
from workbench.sources.published import shapes
from workbench.sources.published.decoding import UNREADABLE, decode
from workbench.store.database import connect_read_only
from workbench.store.paths import Paths

VERSION = 4
# Keys of hosted workspaces, whose rows are no part of the local project.
_LOCAL = "key NOT GLOB 'ws:*'"
_PAYLOAD = "CAST(payload AS BLOB)"
_AS_ARRAYS = "json_group_array(key), CAST('[' || group_concat(payload) || ']' AS BLOB)"
_LAST_EVENT_BYTES = 1 << 16


class UnknownVersionError(Exception):
    pass


class Mark(NamedTuple):
    """A table's last row. Every write, even of an old key, takes a higher rowid."""

    rowid: int
    key: str


class Source:
    """Raises sqlite3.Error when the file cannot be read. A record that cannot be is noted in `problems`."""

    def __init__(self, paths: Paths) -> None:
        self.problems: dict[tuple[str, str], str] = {}
        self._folder = paths.folder
        stat = paths.published.stat()
        self.inode = stat.st_ino
        # The engine does not wait for readers while it sets up a new file, so an empty one is left alone.
        self._db = connect_read_only(paths.published) if stat.st_size else sqlite3.connect(":memory:")
        try:
            with self.snapshot():
                self._tables = {name for (name,) in self._all("SELECT name FROM sqlite_master")}
                version = self._one("PRAGMA user_version")
                self.size: int = self._one("PRAGMA page_count") * self._one("PRAGMA page_size")
            # A store has version 0 while its tables are being made.
            if version not in (0, VERSION):
                raise UnknownVersionError(version)
            self._db.execute("PRAGMA cache_size = -16000")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """One view of the store. Keep it short: it holds back the engine's checkpoints."""
        self._db.execute("BEGIN")
        try:
            yield
        finally:
            self._db.rollback()

    def mark(self, table: str) -> Mark:
        rows = self._select("rowid, key", table, "1 ORDER BY rowid DESC LIMIT 1")
        return Mark(*rows[0]) if rows else Mark(0, "")

    def still_has(self, table: str, mark: Mark) -> bool:
        """False when this is no longer the store, or the history, in which the mark was taken."""
        return not mark.rowid or bool(self._select("1", table, "key = ? AND rowid >= ?", mark.key, mark.rowid))

    def keys_after(self, table: str, rowid: int) -> list[str]:
        """In the order of writing."""
        return [key for (key,) in self._select("key", table, f"rowid > ? AND {_LOCAL} ORDER BY rowid", rowid)]

    def payload(self, table: str, key: str) -> bytes | None:
        rows = self._select(_PAYLOAD, table, "key = ?", key)
        return rows[0][0] if rows else None

    def get[Shape](self, table: str, key: str, shape: type[Shape]) -> Shape | None:
        """A record that should be there."""
        try:
            payload = self.payload(table, key)
            if payload is not None:
                return decode(payload, shape)
            self.note(table, key, "another record refers to it, but it is not in the store")
        except UNREADABLE as error:
            self.note(table, key, error)
        except sqlite3.DatabaseError as error:
            self._note_damage(table, key, error)
        return None

    def get_many[Shape](self, table: str, wanted: Sequence[str], shape: type[Shape]) -> dict[str, Shape]:
        """Those of the records that can be read, and perhaps others. Quickest when asked in the order of writing."""
        found: dict[str, Shape] = {}
        missing = set(wanted)
        if not missing:
            return found
        # Each way is slower than the one before, and is asked only for what that one missed.
        with suppress(sqlite3.DatabaseError):
            ends = self._select("rowid", table, "key IN (?, ?) ORDER BY rowid", wanted[0], wanted[-1])
            if ends and ends[-1][0] - ends[0][0] < 2 * len(missing):
                found = self._decoded(table, shape, "rowid BETWEEN ? AND ?", ends[0][0], ends[-1][0])
            if missing := missing.difference(found):
                found |= self._decoded(table, shape, "key IN (SELECT value FROM json_each(?))", to_json(list(missing)))
        for key in missing.difference(found):
            if (record := self.get(table, key, shape)) is not None:
                found[key] = record
        return found

    def links(self, after: int, last: int) -> list[shapes.Link]:
        """The cases of runs, in a range of rowids."""
        try:
            rows = self._select(
                f"rowid, {_PAYLOAD}", "run_cases", f"rowid > ? AND rowid <= ? AND {_LOCAL}", after, last
            )
        except sqlite3.DatabaseError as error:
            if last - after > 1:
                middle = (after + last) // 2
                return self.links(after, middle) + self.links(middle, last)
            self._note_damage("run_cases", f"row {last}", error)
            return []
        links = []
        for rowid, payload in rows:
            try:
                links.append(decode(payload, shapes.Link))
            except UNREADABLE as error:
                ((key,),) = self._select("CAST(key AS BLOB)", "run_cases", "rowid = ?", rowid)
                self.note("run_cases", key.decode(errors="replace"), error)
        return links

    def repeats(self, run_id: str) -> int | None:
        """As the run's first readable case has them."""
        with suppress(sqlite3.DatabaseError):
            rows = self._select(_PAYLOAD, "run_cases", "key >= ? AND key < ? LIMIT 10", f"{run_id}:", f"{run_id};")
            for (payload,) in rows:
                with suppress(*UNREADABLE):
                    return 1 + len(decode(payload, shapes.Link).extra)
        return None

    def runs_on(self, suite_digest: str) -> list[str]:
        """Newest first."""
        return [key for (key,) in self._select("key", "runs", "instr(payload, ?) ORDER BY key DESC", suite_digest)]

    def blob(self, key: str) -> Json:
        """The body of a large artifact. Raises ValueError or OSError if it is not a file under blobs/."""
        digest = re.fullmatch(r"sha256:([0-9a-f]{64})", key)
        blobs = self._folder.resolve() / "blobs"
        path = digest and (blobs / "sha256" / digest[1][:2] / digest[1]).resolve()
        if not path or not path.is_relative_to(blobs) or not path.is_file():
            raise ValueError("its body is not a file under blobs/")
        return decode(path.read_bytes(), object)

    def last_event(self, run_id: str) -> datetime | None:
        """When the engine last reported on a run, if it kept the events."""
        path = self._folder / "live" / f"{run_id}.jsonl"
        with suppress(OSError, IndexError, *UNREADABLE):
            if re.fullmatch(r"\w+", run_id) and path.is_file():
                with path.open("rb") as file:
                    file.seek(max(0, file.seek(0, os.SEEK_END) - _LAST_EVENT_BYTES))
                    # What follows the last newline is still being written.
                    return decode(file.read().split(b"\n")[-2], shapes.Event).timestamp
        return None

    def note(self, table: str, key: str, cause: object) -> None:
        self.problems[table, key] = f"It could not be read: {str(cause)[:300]}."

    def _decoded[Shape](self, table: str, shape: type[Shape], where: str, *parameters: object) -> dict[str, Shape]:
        """The rows as two arrays, which is much quicker than row by row. If any of them is amiss, none."""
        with suppress(*UNREADABLE):
            ((keys, payloads),) = self._select(_AS_ARRAYS, table, where, *parameters)
            records = msgspec.json.decode(payloads, type=list[shape])  # type: ignore[valid-type]
            return dict(zip(msgspec.json.decode(keys), records, strict=True))
        return {}

    def _note_damage(self, table: str, key: str, error: sqlite3.DatabaseError) -> None:
        # Anything else, such as a lock, passes, so the record must not be given up on.
        if not getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            raise error
        self.note(table, key, error)

    def _select(self, columns: str, table: str, where: str, *parameters: object) -> list[Any]:
        return self._all(f"SELECT {columns} FROM {table} WHERE {where}", parameters) if table in self._tables else []

    def _all(self, sql: str, parameters: tuple[object, ...] = ()) -> list[Any]:
        return self._db.execute(sql, parameters).fetchall()

    def _one(self, sql: str) -> Any:
        return self._all(sql)[0][0]
