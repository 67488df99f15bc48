"""Marks: what something that code used looked like, in a form that can be compared later."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from workbench.engine.packages import Packages
from workbench.engine.secrets import slow_hash

type Kind = Literal["file", "folder", "variable", "named", "package"]
"""`named` stands for all the environment variables that a source file names."""
type Mark = tuple[Kind, str, str | None]
"""A kind, a name and a state, which is None for what is absent or an empty folder. Paths start from the project."""

NOT_A_FILE = "not a file"
_HASHED_BYTES = 64 * 1024 * 1024
_WORD = re.compile(r"[A-Za-z_]\w+")


class World:
    """The project's files as they are now, and the environment as it was before any of its code ran."""

    def __init__(self, root: Path, salt: bytes) -> None:
        self.root = root
        self.salt = salt
        self._environment: Mapping[str, str] = dict(os.environ)
        self._packages = Packages()
        self._states: dict[tuple[Kind, str], str | None] = {}

    def state(self, kind: Kind, name: str) -> str | None:
        if kind == "variable":
            return self.conceal(self._environment.get(name))
        if kind == "package":
            return self._packages.digest(name)
        path = self.root / name
        try:
            if kind == "folder":
                return _listing(path)
            return self._named(path) if kind == "named" else self._content(path)
        except OSError, ValueError:
            return None

    def holds(self, mark: Mark) -> bool:
        """Whether it is still so. Each thing is looked at once, however many runs used it."""
        kind, name, state = mark
        if (kind, name) not in self._states:
            self._states[kind, name] = self.state(kind, name)
        return self._states[kind, name] == state

    def conceal(self, value: str | None) -> str | None:
        return None if value is None else slow_hash(value.encode(errors="backslashreplace"), self.salt)

    def _content(self, path: Path) -> str:
        status = path.stat()
        if not path.is_file():
            return NOT_A_FILE
        if status.st_size > _HASHED_BYTES:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        # A file of settings may hold little but a password.
        return slow_hash(content.encode(), self.salt) if ".env" in path.name else content

    def _named(self, path: Path) -> str | None:
        """Catches variables that are read in bulk, by a child process, or by a settings library."""
        words = set(_WORD.findall(path.read_text(encoding="utf-8", errors="replace")))
        prefixes = tuple(word for word in words if len(word) > 2 and word.isupper() and word.endswith("_"))
        named = sorted(
            (name, value)
            for name, value in self._environment.items()
            if name in words or ("_" in name and name.lower() in words) or name.startswith(prefixes)
        )
        return self.conceal(ascii(named)) if named else None


def _listing(folder: Path) -> str | None:
    names = sorted(each.name for each in folder.iterdir() if each.name not in (".oloproof", "__pycache__"))
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:32] if names else None
