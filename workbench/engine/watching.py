"""The hooks that tell a footprint what its code is using."""

import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, wraps
from importlib.machinery import SourceFileLoader
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import CodeType
from typing import Any

from workbench.engine.footprint import OWNERS, WATCHED, Footprint, owned_by
from workbench.engine.imports import modules_beside

_OURS = os.fspath(Path(__file__).parents[1]) + os.sep
_INSTALLED = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_NEVER = {"site-packages", "dist-packages", "__pycache__", ".oloproof"}
# Not all of /usr and /etc: containers keep an application in /usr/src, and its settings in /etc.
_SYSTEM = (
    *("/dev/", "/proc/", "/sys/", "/run/", "/System/", "/etc/ssl/", "/etc/pki/"),
    *(f"{prefix}/{name}/" for prefix in ("/usr", "/usr/local") for name in ("bin", "sbin", "lib", "lib64", "share")),
    os.fspath(Path.home() / ".cache") + os.sep,
)
# Libraries read these for their own needs, and they differ between shells. They count if the code names them.
_AMBIENT = frozenset(
    "_ COLORTERM COLUMNS HOME LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES LINES LOGNAME OLDPWD PATH PWD "  # noqa: SIM905
    "PYTEST_CURRENT_TEST SHELL SHLVL TEMP TERM TMP TMPDIR USER USERNAME VIRTUAL_ENV".split()
)
_WRITES_ONLY = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


@lru_cache(maxsize=4096)
def is_users(path: str, root: Path) -> bool:
    """Whether an absolute path is the user's, and not Python's, a library's, the machine's or ours."""
    if not _NEVER.isdisjoint(path.split(os.sep)) or (path + os.sep).startswith(_INSTALLED):  # noqa: PTH206
        return False
    if path.endswith(".pyc"):
        return False
    return Path(path).is_relative_to(root) or not (path + os.sep).startswith((_OURS, *_SYSTEM))


@contextmanager
def watching(root: Path) -> Iterator[None]:
    """While this lasts, footprints added to WATCHED are kept, and the user's modules are never read from .pyc files."""
    _install_audit_hook()
    environment = type(os.environ)
    missed = _MissedImports(root)
    with ExitStack() as undo, owned_by():
        patches: tuple[tuple[Any, str, Any], ...] = (
            (environment, "__getitem__", _noting_variable),
            (environment, "__iter__", _listing_variables),
            (SourceFileLoader, "get_code", lambda original: _from_source(original, root)),
            (BaseProcess, "start", _noting_worker),
            *((os, name, _noting_file) for name in ("stat", "access")),
            # On Windows these do not go through os.stat.
            *((os.path, name, _noting_file) for name in ("exists", "isfile", "isdir") if os.name == "nt"),
        )
        for owner, name, wrap in patches:
            original = getattr(owner, name)
            setattr(owner, name, wraps(original)(wrap(original)))
            undo.callback(setattr, owner, name, original)
        sys.meta_path.append(missed)
        undo.callback(sys.meta_path.remove, missed)
        undo.callback(WATCHED.clear)
        yield


def _tell(target: object, note: Callable[[Footprint, str], None]) -> None:
    owners = OWNERS.get()
    if not owners or not isinstance(target, str | bytes | os.PathLike):
        return
    path = os.path.abspath(os.fsdecode(target))  # noqa: PTH100 - links must stay unresolved
    with owned_by():
        for footprint in owners:
            if is_users(path, footprint.world.root):
                note(footprint, path)


def _read(target: object) -> None:
    _tell(target, lambda footprint, path: footprint.note_path("file", path))


def _opened(target: object, mode: object, flags: int) -> None:
    if not flags & _WRITES_ONLY:
        _tell(target, Footprint.note_opened)
    if flags & (_WRITES_ONLY | os.O_APPEND):
        _tell(target, lambda footprint, path: footprint.note_written(path, appending=bool(flags & os.O_APPEND)))


def _listed(target: object) -> None:
    # The import system lists every folder on sys.path, which says nothing of what the code reads.
    if "importlib" not in sys._getframe(2).f_code.co_filename:
        _tell(target or ".", lambda footprint, path: footprint.note_path("folder", path))


def _connected(database: Any) -> None:
    path = os.fsdecode(database).removeprefix("file:").partition("?")[0]
    if path not in ("", ":memory:"):
        _read(path)
        _read(f"{path}-wal")


def _spawned(program: object, arguments: Any, folder: Any, environment: object) -> None:
    """A child process cannot be watched, but the files on its command line can, and the modules that they import."""
    listed = [arguments] if isinstance(arguments, str | bytes | os.PathLike) else arguments
    words = {word for each in map(os.fsdecode, listed) for word in (each, *each.split()[:20])}
    names = words | {f"{word.replace('.', '/')}.py" for word in words if "-m" in words}
    with owned_by():
        paths = (Path(os.fsdecode(folder or "."), name) for name in names)
        files = {path for path in paths if os.path.isfile(path)}  # noqa: PTH113 - never raises
        files.update(*[modules_beside(file) for file in files if file.suffix == ".py"])
    for file in files:
        _read(file)


def _unpickled(module: str, name: str) -> None:
    for footprint in OWNERS.get():
        footprint.note_imports({module.partition(".")[0]})


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.mkdir": lambda path, *_: _tell(path, Footprint.note_made),
    "os.rename": lambda source, destination, *_: _tell(destination, Footprint.note_written),
    "os.system": lambda command: _spawned(None, command, None, None),
    "pickle.find_class": _unpickled,
    "sqlite3.connect": _connected,
    "subprocess.Popen": _spawned,
}


@cache
def _install_audit_hook() -> None:
    """Once, for a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and OWNERS.get():
            _EVENTS[event](*arguments)

    sys.addaudithook(hook)


_listed_names: dict[str, str] = {}


def _listing_variables(original: Any) -> Callable[[Any], Iterator[str]]:
    """Hands out names that can be told by identity, so that copying the environment is not reading all of it."""
    # Python has one object for each string of one letter, so those cannot be told apart, and always count.
    return lambda environment: (
        _listed_names.setdefault(name, name) if len(name) > 1 else name for name in original(environment)
    )


def _noting_variable(original: Any) -> Callable[[Any, Any], Any]:
    def getitem(environment: Any, name: Any) -> Any:
        if isinstance(name, str) and name not in _AMBIENT and _listed_names.get(name) is not name:
            for footprint in OWNERS.get():
                footprint.note_variable(name)
        return original(environment, name)

    return getitem


def _noting_file(original: Any) -> Callable[..., Any]:
    """A file that is only asked about counts as read: it may be a flag, or about to be opened by native code."""

    def ask(path: Any, *arguments: Any, **options: Any) -> Any:
        _read(path)
        return original(path, *arguments, **options)

    # shutil looks a function up in these to learn what it can do.
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if original in abilities:
            abilities.add(ask)
    return ask


def _noting_worker(original: Any) -> Callable[[BaseProcess], None]:
    def start(process: BaseProcess) -> None:
        owners = OWNERS.get()
        with owned_by():
            for footprint in owners:
                footprint.note_worker()
        original(process)

    return start


def _from_source(original: Any, root: Path) -> Callable[[SourceFileLoader, str], CodeType]:
    """A .pyc passes for current after an edit that keeps the size within the same second."""

    def get_code(loader: SourceFileLoader, name: str) -> CodeType:
        if is_users(os.path.abspath(loader.path), root):  # noqa: PTH100
            return loader.source_to_code(loader.get_data(loader.path), loader.path)
        code: CodeType = original(loader, name)
        return code

    return get_code


class _MissedImports:
    """Asked last, so only of modules that were not found, such as optional local settings."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def find_spec(self, name: str, path: Any = None, target: object = None) -> None:
        for folder in path or [self._root]:
            _read(Path(folder, f"{name.rpartition('.')[2]}.py"))
