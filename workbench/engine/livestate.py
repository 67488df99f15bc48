"""The identity of a function that is already in memory, where its files no longer say what it does."""

import dis
import gc
import hashlib
import os
import pickle
import secrets
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from workbench.engine.watching import is_users

_LAZY_IMPORT: Any = getattr(types, "LazyImportType", ())
"""What `lazy import` binds until the name is first used, from Python 3.15."""


def live_digest(function: object, root: Path) -> tuple[str, set[str]]:
    """Of its code and every value that it can reach, with the libraries that it leads to.

    What cannot be read gets a digest that never recurs.
    """
    hashed = hashlib.sha256()
    describer = _Describer(SimpleNamespace(write=hashed.update), root)
    try:
        describer.dump(function)
    except Exception:
        return secrets.token_hex(), set()
    return hashed.hexdigest(), describer.libraries


class _Describer(pickle.Pickler):
    """Writes out the user's functions, classes and modules by content, and libraries' by name. Never read back."""

    def __init__(self, sink: Any, root: Path) -> None:
        super().__init__(sink, protocol=5)
        self._root = root
        self.libraries: set[str] = set()

    def persistent_id(self, value: object) -> object:
        # Sets have no order, and equal strings are shared or not by chance.
        if type(value) in (set, frozenset):
            return ascii(sorted(map(ascii, value)))  # type: ignore[call-overload]
        return value.encode(errors="backslashreplace").hex().encode() if type(value) is str else None

    def reducer_override(self, value: Any) -> Any:
        if value is list:
            return NotImplemented
        description = self._describe(value)
        # As state, which pickle writes after it has remembered the object, so that cycles end.
        return (list, (), description) if description is not None else _reduced(value)

    def _describe(self, value: Any) -> object:
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, CellType):
            return [] if value == CellType() else [value.cell_contents]
        if isinstance(value, _LAZY_IMPORT):
            return self._lazily_imported(value)
        if isinstance(value, ModuleType):
            return _public(vars(value)) if self._is_users(value.__name__) else value.__name__
        if isinstance(value, type):
            if not self._is_users(value.__module__):
                return value.__module__, value.__qualname__
            members = {name: item for name, item in vars(value).items() if isinstance(item, FunctionType)}
            return value.__bases__, _public(vars(value)) | members
        if isinstance(value, FunctionType):
            own = self._is_users(value.__globals__.get("__name__", ""))
            names = sorted(set(_names(value.__code__)) & value.__globals__.keys()) if own else []
            used = [value.__globals__[name] for name in names] + (self._imported_by(value) if own else [])
            return value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value), used
        if isinstance(value, property):
            return [value.fget]
        # Such as a static method, or a function under lru_cache.
        wrapped = isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ())
        if wrapped and hasattr(value, "cache_info") and self._is_users(value.__module__):
            # What it remembers stands for the files that it read before we could watch.
            return [value.__wrapped__, gc.get_referents(value) if value.cache_info().currsize else None]
        return [value.__wrapped__] if wrapped else None

    def _lazily_imported(self, pending: Any) -> object:
        """What is loaded already will not be read, so it counts by content. The rest is watched as it loads."""
        name = repr(pending).split("'")[1]
        package = name.partition(".")[0]
        self.libraries.add(package)
        return [pending.resolve()] if package in sys.modules else name

    def _imported_by(self, function: FunctionType) -> list[ModuleType]:
        """The user's modules that it imports when called, where they are loaded already and so will not be read."""
        words = set(_imports(function.__code__))
        modules = sorted(name for name in list(sys.modules) if words and name.rpartition(".")[2] in words)
        loaded = (sys.modules[name] for name in modules if getattr(sys.modules[name], "__file__", None))
        self.libraries |= words
        return [module for module in loaded if self._is_users_file(module.__file__ or "")]

    def _is_users(self, module: str) -> bool:
        package = module.partition(".")[0]
        self.libraries.add(package)
        file = getattr(sys.modules.get(module), "__file__", None)
        return package not in sys.stdlib_module_names if file is None else self._is_users_file(file)

    def _is_users_file(self, file: str) -> bool:
        return is_users(os.path.abspath(file), self._root)  # noqa: PTH100


def _reduced(value: Any) -> Any:
    """Its parts as pickle would keep them; only its type for a lock, a socket or the like."""
    try:
        parts = value.__reduce_ex__(4)
    except TypeError, RuntimeError, pickle.PicklingError:
        return list, (), type(value).__qualname__
    return list, (), parts if isinstance(parts, str) else [list(p) if isinstance(p, Iterator) else p for p in parts]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _imports(code: CodeType) -> Iterator[str]:
    """The words of its imports; where it imports by a computed name, those of its strings."""
    computed = not {"import_module", "__import__"}.isdisjoint(code.co_names)
    for instruction in dis.get_instructions(code):
        value = instruction.argval
        if isinstance(value, CodeType):
            yield from _imports(value)
        elif instruction.opname.startswith("IMPORT_") or (computed and instruction.opname == "LOAD_CONST"):
            yield from str(value).split(".")


def _public(members: Any) -> dict[str, object]:
    return {name: item for name, item in members.items() if not name.startswith(("__", "@"))}
