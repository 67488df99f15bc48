"""A class for every type of evaluator, taking the project file's keys: `exact_match` is `ExactMatch`."""

from functools import cache
from os import PathLike, fspath
from typing import Any, ClassVar

from workbench.engine.evaluators.registry import entries
from workbench.sdk.declaring import evaluator

__all__ = ["Configured", "evaluator"]


class Configured:
    """An evaluator with its options, which are checked when it is used."""

    type: ClassVar[str]

    def __init__(self, **options: Any) -> None:
        self.options = {name: fspath(each) if isinstance(each, PathLike) else each for name, each in options.items()}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.options.items())})"


@cache
def __getattr__(name: str) -> type[Configured]:
    for kind, entry in entries().items():
        if name[0].isupper() and kind.replace("_", "") == name.lower():
            return type(name, (Configured,), {"type": kind, "__doc__": entry.build.__doc__, "__module__": __name__})
    raise AttributeError(f"There is no evaluator {name}.")
