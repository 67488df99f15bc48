"""Loading the user's code, watched, with our SDK answering to `import oloproof`."""

import inspect
import os
import re
import sys
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext, suppress
from importlib import import_module, invalidate_caches
from operator import attrgetter
from pathlib import Path
from typing import Any

from workbench.engine.faults import users_frames
from workbench.engine.footprint import WATCHED, Footprint, owned_by
from workbench.engine.livestate import live_digest
from workbench.engine.marks import Mark, World
from workbench.engine.secrets import environment_secrets, without_secrets
from workbench.engine.watching import is_users, watching
from workbench.project.yamlfile import Section, did_you_mean

DECLARED = "__oloproof_declared__"
"""The attribute in which the SDK's decorators keep what they were given."""

_TARGET = re.compile(r"[\w.-]+:[\w.]+")
_SDK = {"oloproof": "workbench.sdk", "oloproof.evaluators": "workbench.sdk.evaluators"}

# For functions in memory, by the digest that a run left them with: the one that it began with, and what it used.
# What a function changes in itself, such as a counter or a memo, is no reason to run it again.
_earlier: dict[str, tuple[str, list[Mark]]] = {}


class Loader:
    def __init__(self, world: World) -> None:
        self.world = world
        self._live: list[tuple[object, Footprint]] = []

    def footprint(self) -> Footprint:
        WATCHED.append(Footprint(self.world))
        return WATCHED[-1]

    def function(self, section: Section, key: str) -> tuple[Callable[[Any], Any], Footprint]:
        """The function of one argument that the key names."""
        function, footprint = self.attribute(section, key)
        if not accepts(function, 1):
            raise section.error(f"{section.values[key]} must be a function of one argument.", key)
        return function, footprint

    def attribute(self, section: Section, key: str) -> tuple[Any, Footprint]:
        """What the key names as `module:attribute`, or holds itself when the mapping came from Python."""
        target, footprint = section.values[key], self.footprint()
        if not isinstance(target, str):
            state, libraries = self._live_state(target)
            footprint.note_imports(libraries)
            footprint.live_state, footprint.inherited = _earlier.get(state, (state, []))
            self._live.append((target, footprint))
            return target, footprint
        module_name, attribute = split_target(section, key)
        try:
            with owned_by(footprint):
                module = import_module(module_name)
        except (Exception, SystemExit) as error:
            raise section.error(self._failure(module_name, error), key) from None
        if (file := getattr(module, "__file__", None)) and not Path(file).is_relative_to(self.world.root):
            self._refuse_shadowed(section, key, module_name)
        if file:
            footprint.note_entry(file)
        try:
            with owned_by(footprint):
                return attrgetter(attribute)(module), footprint
        except AttributeError:
            own = [name for name, each in vars(module).items() if inspect.isfunction(each) or inspect.isclass(each)]
            remedy = did_you_mean(attribute, own) if own else "Check the name."
            raise section.error(f'{module_name} has no "{attribute}". {remedy}', key) from None

    def remember(self) -> None:
        for function, footprint in self._live:
            _earlier[self._live_state(function)[0]] = footprint.live_state or "", footprint.marks()

    def _live_state(self, function: object) -> tuple[str, set[str]]:
        state, libraries = live_digest(function, self.world.root)
        # Concealed, since a client's key is among the values.
        return self.world.conceal(state) or "", libraries

    def _refuse_shadowed(self, section: Section, key: str, module: str) -> None:
        if (self.world.root / f"{module}.py").exists():
            raise section.error(f"{module}.py has the name of a module that Python has loaded. Rename it.", key)

    def _failure(self, module: str, error: BaseException) -> str:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            return f'there is no module "{module}". Put {module.replace(".", "/")}.py in {self.world.root}.'
        frames = users_frames(error, self.world.root)
        place = f" at {frames[-1]}" if frames else ""
        remedy = "Correct it, and run again."
        if isinstance(error, ImportError):
            remedy = "Run oloproof in the environment of your project."
            if (error.name or "").startswith(("oloproof", "workbench.sdk")):
                name = re.search(r"'(.+?)'", str(error))
                return (
                    f"the import{place} needs {name[1] if name else error.name}, which the workbench's SDK lacks. "
                    "Remove it, or run this project with the published engine and open its results here."
                )
        cause = without_secrets(f"{type(error).__name__}: {error}", environment_secrets())
        return f"importing {module} failed{place} with {cause.rstrip('.')}. {remedy}"


def split_target(section: Section, key: str) -> tuple[str, str]:
    target = section.get(key, str)
    if not _TARGET.fullmatch(target):
        remedy = "Write it as module:name, such as app:answer, or src.app:answer if it is in src/app.py."
        raise section.error(f'"{key}" is "{target}". {remedy}', key)
    module, _, attribute = target.partition(":")
    return module.removesuffix(".py"), attribute


def accepts(function: Any, count: int) -> bool:
    """Whether it can be called with this many arguments. One with no signature, as a built-in may be, is trusted."""
    try:
        with suppress(ValueError):
            inspect.signature(function, annotation_format=Format.FORWARDREF).bind(*[None] * count)
    except TypeError:
        return False
    return True


@contextmanager
def loading(root: Path, salt: bytes, *, enter: bool) -> Iterator[Loader]:
    """Code is watched for as long as this lasts. With `enter`, it is imported from, and run in, the project folder."""
    loader = Loader(World(root, salt))
    with _inside(root) if enter else nullcontext(), watching(root):
        try:
            yield loader
        finally:
            loader.remember()


def answer_to_oloproof() -> None:
    for alias, ours in _SDK.items():
        sys.modules[alias] = import_module(ours)


@contextmanager
def _inside(root: Path) -> Iterator[None]:
    answer_to_oloproof()
    loaded_before, path_before = set(sys.modules), list(sys.path)
    sys.path[:0] = os.fspath(root), os.fspath(Path(__file__).with_name("on_path"))
    invalidate_caches()
    try:
        with chdir(root):
            yield
    finally:
        # The next project in this process may have modules of the same names.
        for name in [name for name in set(sys.modules) - loaded_before if _is_users_module(name, root)]:
            del sys.modules[name]
        sys.path[:] = path_before


def _is_users_module(name: str, root: Path) -> bool:
    # Not by attribute, which would wake a lazy module. A folder without __init__.py has a path and no file.
    members = vars(sys.modules[name]) if inspect.ismodule(sys.modules[name]) else {}
    places = [members["__file__"]] if members.get("__file__") else getattr(members.get("__path__"), "_path", ())
    return any(Path(place).is_absolute() and is_users(place, root) for place in places)
