"""A bundle's folder, written whole or not at all."""

import codecs
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from workbench.records.bundles import Files
from workbench.records.errors import UsageError

MAX_FILES = 10_000
MAX_BYTES = 4 * 2**30


def write_folder(folder: Path, files: Files) -> None:
    """Into a new or empty folder. Writing the same files there again is harmless."""
    if folder.exists() and not (folder.is_dir() and _is_empty(folder)):
        if folder.is_dir() and _names(folder, len(files) + 1) == sorted(files) and read_folder(folder) == files:
            return
        raise UsageError(f"{folder} already holds something else. Name a new or empty folder, or delete that one.")
    target = folder.resolve()
    # An empty folder may be someone's current directory, so it is filled rather than replaced.
    draft = (target if target.exists() else target.parent) / f".{secrets.token_hex(8)}.tmp"
    try:
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            _write(draft / name, text)
        if draft.parent == target:
            for entry in sorted(draft.iterdir(), reverse=True):
                entry.rename(target / entry.name)
        else:
            draft.rename(target)
    except OSError as error:
        raise _about(folder, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_file(file: Path, text: bytes) -> None:
    """In place of any that is there, and never half of it."""
    draft = file.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        _write(draft, text)
        draft.replace(file)
    except OSError as error:
        raise _about(file, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _about(path: Path, error: OSError) -> OSError:
    """Naming what the user asked for, and not its draft."""
    return OSError(error.errno, error.strerror, str(path))


def read_folder(folder: Path) -> Files:
    """Without hidden files, and without the marks and line ends that a copy on Windows may have gained."""
    names = _names(folder, MAX_FILES + 1)
    if len(names) > MAX_FILES or sum((folder / name).stat().st_size for name in names) > MAX_BYTES:
        raise UsageError(
            f"{folder} is past the limit of a bundle: {MAX_FILES:,} files and {MAX_BYTES >> 30} GiB. "
            "Move other files out of it, or export it without --include-content."
        )
    return {name: (folder / name).read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") for name in names}


def _names(folder: Path, limit: int | None = None) -> list[str]:
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = [Path(parent, name) for name in files if not name.startswith(".")]
        names += [path.relative_to(folder).as_posix() for path in paths if path.is_file()]
        if limit and len(names) >= limit:
            break
    return sorted(names)


def _is_empty(folder: Path) -> bool:
    return all(entry.name.startswith(".") for entry in folder.iterdir())


def _write(file: Path, text: bytes) -> None:
    with file.open("wb") as opened:
        opened.write(text)
        opened.flush()
        os.fsync(opened.fileno())
