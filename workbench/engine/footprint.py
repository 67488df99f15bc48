"""What a piece of the user's code has used so far: modules, packages, files, folders and environment variables.

It only grows, since whatever one call read may be remembered by the next. A result is stored with the
footprint as it stood when the result was ready, and is reused only while all of that still holds.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePath

from workbench.engine.imports import ANY_MODULE, imported_names, modules_beside
from workbench.engine.marks import NOT_A_FILE, Kind, Mark, World
from workbench.engine.packages import loaded_packages
from workbench.engine.secrets import credentials
from workbench.records.digests import digest

_FOLDERS_KEPT = 1000

WATCHED: list[Footprint] = []
"""Those of the run in progress."""
OWNERS: ContextVar[Iterable[Footprint]] = ContextVar("owners", default=WATCHED)
"""Whose code is running. A thread that we did not start may be anyone's, so it is everyone's."""


def is_watching() -> bool:
    return bool(WATCHED)


@contextmanager
def owned_by(*footprints: Footprint) -> Iterator[None]:
    """With none, what runs is ours and leaves no mark."""
    token = OWNERS.set(footprints)
    try:
        yield
    finally:
        OWNERS.reset(token)


class Footprint:
    def __init__(self, world: World) -> None:
        self.world = world
        self.live_state: str | None = None
        """Of a function that was loaded before we could watch: a digest of its code and values."""
        self.inherited: list[Mark] = []
        """What the same function used earlier in this process, and may still remember."""
        self._marks: dict[Mark, None] = {}
        self._taken = 0
        self._seen: dict[tuple[Kind, str], object] = {}
        self._written: dict[str, bool] = {}
        """By name: whether the code wrote it before it ever looked at it."""
        self._appended: set[str] = set()
        self._opened: set[str] = set()
        self._made: tuple[str, ...] = ()
        self._imported: set[str] = set()
        self._packages: set[str] = set()
        self._followed: set[Path] = set()
        self._entry: str | None = None
        self._credentials = credentials()
        self._lock = threading.RLock()

    def note_variable(self, name: str) -> None:
        if ("variable", name) not in self._seen:
            self._note("variable", name, None)

    def note_path(self, kind: Kind, path: str) -> None:
        """It was read or looked for. One that changes meanwhile gets two marks, which cannot both hold."""
        try:
            status = os.stat(path)  # noqa: PTH116 - called on every open
            version = status.st_mtime_ns, status.st_size
        except OSError, ValueError:
            version = None
        name = self._name(path)
        written = (
            kind == "file" and name in self._written and (name not in self._appended or (kind, name) in self._seen)
        )
        if written or self._seen.get((kind, name), ...) == version:
            return
        # Libraries test whether a key is the name of a file, and names are stored.
        if any(each in path for each in self._credentials):
            return
        if not (f"{name}/".startswith(self._made) and self.world.state(kind, name)):
            self._note(kind, name, version)

    def note_opened(self, path: str) -> None:
        self._opened.add(self._name(path))
        self.note_path("file", path)

    def note_written(self, path: str, *, appending: bool = False) -> None:
        name = self._name(path)
        with self._lock:
            self._written.setdefault(name, ("file", name) not in self._seen)
            if appending:
                self._appended.add(name)

    def note_made(self, path: str) -> None:
        """A folder is being made. If it is new, whatever appears in it is the code's own."""
        if not os.path.lexists(path):
            self.note_written(path)
            self._made = (*self._made[-_FOLDERS_KEPT:], f"{self._name(path)}/")

    def note_entry(self, path: str) -> None:
        """The file that holds the function, which may have been loaded for someone else."""
        self._entry = self._name(path)
        self.note_path("file", path)

    def note_imports(self, names: set[str]) -> None:
        with self._lock:
            self._imported |= names
            self._note_packages(names)

    def note_worker(self) -> None:
        """A worker process cannot be watched, so every module that the loaded ones may import counts."""
        root = self.world.root
        with self._lock:
            for module in {root / name for kind, name, _ in self._marks if kind == "named"} - self._followed:
                reached = modules_beside(module, root)
                self._followed |= {module, *reached}
                for file in reached:
                    self.note_path("file", os.path.abspath(file))  # noqa: PTH100 - links must stay unresolved

    def adopt(self, marks: Iterable[Mark]) -> None:
        with self._lock:
            self._marks.update(dict.fromkeys(marks))

    def take_new(self) -> list[Mark]:
        """The marks made since this was last called."""
        self._borrow()
        with self._lock:
            self.adopt(mark for mark in self.inherited if mark[:2] not in self._seen)
            self.inherited = []
            # Any package may import any other, unseen if that one is loaded already, so all that are loaded count.
            if ANY_MODULE in self._imported or any(kind == "package" for kind, _, _ in self._marks):
                self._note_packages(loaded_packages())
            marks = list(self._marks)[self._taken :]
            self._taken = len(self._marks)
            return marks

    def amendments(self, *, final: bool) -> dict[str, str | None]:
        """Files that the code both read and wrote: None to disregard one, or its state when the run ended."""
        with self._lock:
            written = {name: self._is_own(name) for name in self._written if ("file", name) in self._seen}
        if final:
            return {name: None if own else self.world.state("file", name) for name, own in written.items()}
        return {name: None for name, own in written.items() if own or self._seen["file", name] is None}

    def marks(self) -> list[Mark]:
        """Leaving out the files that the code wrote."""
        self._borrow()
        with self._lock:
            return [mark for mark in self._marks if mark[0] != "file" or mark[1] not in self._written]

    def digest(self, identity: object, reused: Iterable[Mark] = ()) -> str:
        """Of the identity and of all that was present, in this run or in those whose results it reuses.

        Packages are left out, or runs on either side of an upgrade could not be compared.
        """
        present = {
            mark for mark in (*self.marks(), *reused) if mark[2] not in (None, NOT_A_FILE) and mark[0] != "package"
        }
        return digest("code", [identity, self.live_state, sorted(present)])

    def _is_own(self, name: str) -> bool:
        """Whether a file that the code wrote is its log or scratch file, as against state that it reads back."""
        return name not in self._opened if name in self._appended else self._written[name]

    def _note(self, kind: Kind, name: str, version: object) -> None:
        with self._lock:
            self._marks[kind, name, self.world.state(kind, name)] = None
            if kind == "file" and name.endswith(".py") and version:
                self._marks["named", name, self.world.state("named", name)] = None
                self.note_imports(imported_names(self.world.root / name))
            self._seen[kind, name] = version

    def _note_packages(self, names: set[str]) -> None:
        """Those that are installed get a mark."""
        states = ((name, self.world.state("package", name)) for name in sorted(names - self._packages))
        self.adopt(("package", name, state) for name, state in states if state)
        self._packages |= names

    def _name(self, path: str) -> str:
        root = os.fspath(self.world.root) + os.sep
        if path.startswith(root):
            return path.removeprefix(root).replace(os.sep, "/")
        same_drive = PurePath(path).drive == self.world.root.drive
        return (os.path.relpath(path, root) if same_drive else path).replace(os.sep, "/")

    def _borrow(self) -> None:
        """A module loads once, so whoever imports it second sees nothing: it takes on the first one's marks."""
        for other in WATCHED:
            if other is self:
                continue
            theirs = list(other._marks)
            modules = {name for kind, name, _ in theirs if kind == "named"}
            shared = {name for name in modules if ("file", name) not in self._seen and self._may_import(name, other)}
            if shared or self._entry in modules:
                left_out = {None if other._entry in (*shared, self._entry) else other._entry, *list(other._written)}
                self.adopt(mark for mark in theirs if mark[1] not in left_out)

    def _may_import(self, name: str, loaded_by: Footprint) -> bool:
        path = PurePath(name)
        module = path.parent.name if path.stem == "__init__" else path.stem
        return module in self._imported or (ANY_MODULE in self._imported and name != loaded_by._entry)
