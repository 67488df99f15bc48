"""A function of the user's as an evaluator."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from workbench.engine.evaluators.registry import SHARED_KEYS, Answer, Check, Setup, Unmeasurable, entry
from workbench.engine.loading import DECLARED
from workbench.engine.outputs import as_json
from workbench.project.config import Seconds
from workbench.records.cases import Case, Measurement
from workbench.records.jsontext import Json, preview, storable


class Python(Struct, kw_only=True):
    callable: Any
    """`module:function`, or the function itself."""
    deterministic: bool = False
    cacheable: bool | None = None
    """By default a judge's verdicts are reused, and deterministic ones are computed again."""
    version: str | None = None
    value_type: Literal["binary", "score"] | None = None
    score_range: tuple[float, float] | None = None
    timeout_s: Seconds = 60


class Subject:
    """The one argument of the function. It is a copy, so the function cannot alter the evidence."""

    def __init__(self, answer: Answer) -> None:
        self._answer = msgspec.json.decode(msgspec.json.encode(answer), type=Answer)
        self.scenario: Case = self._answer.case
        self.input: Json = self.scenario.input
        self.expected: Json = self.scenario.expected
        self.metadata: dict[str, Json] = self.scenario.metadata
        self.output: Json = self._answer.output

    def artifacts(self, kind: str) -> list[Json]:
        """The payloads of this kind, in the order in which they were recorded."""
        return [each.payload for each in self._answer.artifacts if kind in (each.kind, each.kind.partition("/")[0])]


@entry("python", Python)
def python(options: Python, setup: Setup) -> Check:
    """Calls a function that returns a verdict or a score, alone or with a reason."""
    section = setup.section
    function: Callable[[Subject], object] = _not_loaded
    footprint = None
    if setup.loader:
        function, footprint = setup.loader.function(section, "callable")
        section = section.with_defaults(getattr(function, DECLARED, {}))
        options = section.read(Python, also=SHARED_KEYS)
    limits = options.score_range
    if (options.value_type == "score" and not limits) or (limits and limits[0] >= limits[1]):
        raise section.error("a score needs its range. Add `score_range: [LOW, HIGH]`, with LOW below HIGH.")
    if options.value_type == "binary" and limits:
        raise section.error("a binary evaluator has no score_range. Remove one of the two.", "score_range")

    async def awaited(result: Awaitable[object]) -> Measurement:
        return _measurement(await result, limits)

    def measure(answer: Answer) -> Measurement | Awaitable[Measurement]:
        result = function(Subject(answer))
        return awaited(result) if inspect.isawaitable(result) else _measurement(result, limits)

    cacheable = not options.deterministic if options.cacheable is None else options.cacheable
    return Check(
        measure,
        criterion=section.get("criterion", str, None),
        score_range=limits,
        judge=not options.deterministic,
        settings={"callable": _name(options.callable), "version": options.version},
        timeout_s=options.timeout_s,
        cache_on=(lambda answer: answer) if cacheable else None,
        footprint=footprint,
    )


def _name(function: object) -> str:
    return function if isinstance(function, str) else getattr(function, "__qualname__", type(function).__name__)


def _not_loaded(subject: Subject) -> object:
    raise Unmeasurable("The project was only checked, so its code was not loaded.")


def _measurement(result: object, limits: tuple[float, float] | None) -> Measurement:
    value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
    value = as_json(value, "the result")
    rationale = None if reason is None else storable(str(reason))
    if limits is None and isinstance(value, bool):
        return Measurement(value, rationale=rationale)
    if limits and isinstance(value, int | float) and limits[0] <= value <= limits[1]:
        return Measurement(float(value), rationale=rationale)
    wanted = f"a number from {limits[0]:g} to {limits[1]:g}" if limits else "True or False; a score needs score_range"
    raise Unmeasurable(f"The function returned {preview(repr(value))}. It must return {wanted}.")
