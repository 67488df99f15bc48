"""Decorators that note a function's settings on it, and leave it as it was."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, overload

from workbench.engine.loading import DECLARED


@overload
def system[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def system[Function: Callable[..., Any]](
    *,
    name: str | None = None,
    version: str | None = None,
    config: Mapping[str, Any] | None = None,
    timeout_s: float | None = None,
    records: Sequence[str] | None = None,
) -> Callable[[Function], Function]: ...
def system[Function: Callable[..., Any]](
    function: Function | None = None, /, **settings: Any
) -> Function | Callable[[Function], Function]:
    """Mark the function under evaluation. A project file's settings win, but for a `version` that it leaves out."""
    if unknown := settings.keys() - {"name", "version", "config", "timeout_s", "records"}:
        raise TypeError(f"system() got an unexpected keyword argument {min(unknown)!r}")
    if settings.get("version") is not None:
        settings["version"] = str(settings["version"])
    return _declaring(settings) if function is None else _declaring(settings)(function)


def rag_system[Function: Callable[..., Any]](
    *,
    name: str | None = None,
    version: str | None = None,
    config: Mapping[str, Any] | None = None,
    depth: int | None = None,
    top_k: int | None = None,
    token_budget: int | None = None,
    index_version: str | None = None,
    citations_path: str | None = None,
) -> Callable[[Function], Function]:
    """Mark a class with `retrieve` and `generate` as a staged system. A project file's settings win."""
    stages = {
        "depth": depth,
        "top_k": top_k,
        "token_budget": token_budget,
        "index_version": index_version,
        "citations_path": citations_path,
    }
    return _declaring({"name": name, "version": version and str(version), "config": config, "rag": stages})


def evaluator[Function: Callable[..., Any]](
    *,
    criterion: str | None = None,
    deterministic: bool | None = None,
    cacheable: bool | None = None,
    version: str | None = None,
    value_type: Literal["binary", "score"] | None = None,
    score_range: tuple[float, float] | None = None,
    reads: Sequence[str] = (),
) -> Callable[[Function], Function]:
    """Mark a function as an evaluator. `reads` changes nothing: a verdict is reused only for the very same answer."""
    return _declaring(
        {
            "criterion": criterion,
            "deterministic": deterministic,
            "cacheable": cacheable,
            "version": version,
            "value_type": value_type,
            "score_range": score_range,
        }
    )


def _declaring[Function: Callable[..., Any]](settings: Mapping[str, Any]) -> Callable[[Function], Function]:
    def declare(function: Function) -> Function:
        setattr(function, DECLARED, {name: value for name, value in settings.items() if value is not None})
        return function

    return declare
