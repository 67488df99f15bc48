"""Which release of each package is installed, by the hashes that installers keep of its files."""

import hashlib
import re
import sys
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

_SDK = ("oloproof", "workbench")
# A line of a RECORD file, up to the end of its hash, and the top-level module that the line belongs to.
_ENTRY = re.compile(rb"(\n(\w+)[/.][^,\n]*,\w+=[^,\n]+)")


class Packages:
    """As Python's path stood before the user's code could add to it."""

    def __init__(self) -> None:
        self._folders = [Path(each).absolute() for each in sys.path]

    def digest(self, name: str) -> str | None:
        """Of a top-level module, or None if no installer put it there. A fresh install of that release repeats it."""
        if name in sys.stdlib_module_names or name in _SDK:
            return None
        # Most names are only words from an import statement, and reading every record is slow.
        if name not in self._names:
            return None
        entries = self._entries.get(name.encode())
        return hashlib.sha256(b"".join(sorted(entries))).hexdigest()[:32] if entries else None

    @cached_property
    def _names(self) -> set[str]:
        return {file.name.partition(".")[0] for folder in self._folders for file in folder.glob("*")}

    @cached_property
    def _entries(self) -> dict[bytes, list[bytes]]:
        return {name: entries for folder in reversed(self._folders) for name, entries in _entries_in(folder).items()}


def loaded_packages() -> set[str]:
    return {name for name in list(sys.modules) if "." not in name}


def _entries_in(folder: Path) -> dict[bytes, list[bytes]]:
    entries = defaultdict(list)
    for record in folder.glob("*.dist-info/RECORD"):
        with suppress(OSError):
            for entry, name in _ENTRY.findall(b"\n" + record.read_bytes()):
                entries[name].append(entry)
    return entries
