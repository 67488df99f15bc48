"""The identity of a function that is already in memory, where its files no longer say what it does."""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from workbench.engine.watching import is_users


def live_digest(function: object, root: Path) -> str:
    """Of its code and every value that it can reach. What cannot be read gets a digest that never recurs."""
    hashed = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=hashed.update), root).dump(function)
    except Exception:
        return secrets.token_hex()
    return hashed.hexdigest()


class _Describer(pickle.Pickler):
    """Writes out the user's functions, classes and modules by content, and libraries' by name. Never read back."""

    def __init__(self, sink: Any, root: Path) -> None:
        super().__init__(sink, protocol=5)
        self._root = root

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
            used = [value.__globals__[name] for name in names]
            return value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value), used
        if isinstance(value, property):
            return [value.fget]
        # Such as a static method, or a function under lru_cache.
        wrapped = isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ())
        return [value.__wrapped__] if wrapped else None

    def _is_users(self, module: str) -> bool:
        file = getattr(sys.modules.get(module), "__file__", None)
        if file is None:
            return module.partition(".")[0] not in sys.stdlib_module_names
        return is_users(os.path.abspath(file), self._root)  # noqa: PTH100


def _reduced(value: Any) -> Any:
    """Its parts as pickle would keep them; only its type for a lock, a socket or the like."""
    try:
        parts = value.__reduce_ex__(4)
    except (TypeError, RuntimeError, pickle.PicklingError):
        return list, (), type(value).__qualname__
    return list, (), parts if isinstance(parts, str) else [list(p) if isinstance(p, Iterator) else p for p in parts]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _public(members: Any) -> dict[str, object]:
    return {name: item for name, item in members.items() if not name.startswith(("__", "@"))}
