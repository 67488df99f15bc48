"""Opening the data files that users hand us, within limits of size."""

import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, storable

MAX_BYTES = 2**30
"""Of a file, and of an archive once unpacked."""
MAX_NESTING = 200

_decode = msgspec.json.Decoder().decode


def checked_size(path: Path) -> int:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Check the path.") from error
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file in it.")
    if size > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of 1 GiB. Leave out long text columns, or split it.")
    return size


def read_bytes(path: Path) -> bytes:
    checked_size(path)
    try:
        with path.open("rb") as file:
            # Asking for a number of bytes sets that much memory aside, which only a pipe or a device needs.
            return file.read() if path.is_file() else file.read(MAX_BYTES)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Check the file's permissions.") from error


def read_utf8(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8, which JSON requires. Save it as UTF-8.") from error


def parse_json(text: str | bytes, place: object, line: int = 1) -> Json:
    """JSON as Python programs write it: NaN and infinities read as null. `line` is where the text starts."""
    try:
        try:
            value = _decode(text)
        except msgspec.DecodeError:
            value = storable(json.loads(text), MAX_NESTING + 1)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{place}, line {line + error.lineno - 1}: this is not valid JSON ({error.msg}, at column {error.colno}). "
            "Correct it, or export the file again."
        ) from error
    except RecursionError as error:
        raise _too_deep(place, line) from error
    except ValueError as error:
        raise UsageError(f"{place}, line {line}: the JSON cannot be read ({error}). Export it again.") from error
    if len(text) > 2 * MAX_NESTING and _openings(text) > MAX_NESTING and _nesting(value) > MAX_NESTING:
        raise _too_deep(place, line)
    return value


def _openings(text: str | bytes) -> int:
    """A quick bound on the nesting, which spares nearly every line of a table the walk."""
    return text.count("[") + text.count("{") if isinstance(text, str) else len(text)


def _nesting(value: Json) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) is dict or type(each) is list]:
        depth += 1
        level = [item for each in level for item in (each.values() if type(each) is dict else each)]
    return depth


def _too_deep(place: object, line: int) -> UsageError:
    return UsageError(f"{place}, line {line}: the JSON is nested too deeply: over {MAX_NESTING} levels. Flatten it.")


@contextmanager
def open_archive(path: Path) -> Iterator[Any]:
    """A zip file, Zstandard included, that does not unpack to more than the limit."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    checked_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise UsageError(f"{path} unpacks to more than the limit of 1 GiB. Export less of it, or split it.")
            yield archive
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise UsageError(
            f"{path} cannot be unpacked ({error}). It may be cut short or have a password; save it again."
        ) from error
