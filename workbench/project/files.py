"""Opening the data files that users hand us, within limits of size."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.records.errors import UsageError

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_BYTES = 2**30
"""Of a file, and of an archive once unpacked."""
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1000
MAX_CELLS = 100_000_000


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


def row_word(path: Path) -> str:
    return {".xlsx": "row", ".json": "item"}.get(path.suffix.lower(), "line")


def no_rows(path: Path) -> UsageError:
    return UsageError(f"{path} has no rows of data. Check that the export finished.")


def check_table_size(path: Path, rows: int, columns: int) -> None:
    if not rows or not columns:
        raise no_rows(path)
    if rows > MAX_ROWS:
        raise UsageError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    if columns > MAX_COLUMNS:
        raise UsageError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Leave some out.")
    if rows * columns > MAX_CELLS:
        raise UsageError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Leave out columns, or split it.")


@contextmanager
def open_archive(path: Path) -> Iterator[ZipFile]:
    """A zip file, Zstandard included, that does not unpack to more than the limit."""
    # Only archives need these, and Python can be built without Zstandard.
    import zipfile
    from compression.zstd import ZstdError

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
