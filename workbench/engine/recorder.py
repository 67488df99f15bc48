"""`current_case()`: how a system reports its usage and artifacts from inside a call."""

import math
import re
from collections.abc import Iterable
from contextvars import ContextVar
from decimal import Decimal
from numbers import Real

from workbench.engine.footprint import is_watching
from workbench.engine.outputs import as_json
from workbench.records.cases import Artifact

_KIND = re.compile(r"[a-z][a-z0-9_.-]*(/v[0-9]+)?")

type Usage = tuple[float | None, float | None, float | None]
"""Cost in dollars, input tokens and output tokens."""


class Recorder:
    def __init__(self, replicate: int = 0) -> None:
        self.replicate = replicate
        """Which repeat of the case this is, from 0."""
        self.usages: list[Usage] = []
        self.recorded: list[Artifact] = []

    def usage(
        self, *, input_tokens: float | None = None, output_tokens: float | None = None, cost_usd: float | None = None
    ) -> None:
        """Report one model call. Several add up, and a figure that one of them lacks is unknown for the case."""
        self.usages.append(
            (
                _amount("cost_usd", cost_usd),
                _amount("input_tokens", input_tokens),
                _amount("output_tokens", output_tokens),
            )
        )

    def artifact(self, kind: str, payload: object) -> None:
        """Keep any JSON value beside the output, for evaluators and diagnosis."""
        if not is_artifact_kind(kind):
            raise ValueError(f"{kind!r} is not an artifact kind. Use a lower-case name, such as notes or notes/v1.")
        self.recorded.append(Artifact(kind, as_json(payload, kind)))

    def retrieval(self, retrieval: object) -> None:
        self.artifact("retrieval/v1", retrieval)

    def context(self, context: object) -> None:
        self.artifact("context/v1", context)

    def citations(self, ids: Iterable[str]) -> None:
        self.artifact("citations/v1", {"ids": [ids] if isinstance(ids, str) else list(ids)})

    def agent_trajectory(self, trajectory: object) -> None:
        self.artifact("agent_trajectory/v1", trajectory)

    def total(self) -> Usage:
        if len(self.usages) <= 1:
            return self.usages[0] if self.usages else (None, None, None)
        cost, read, written = (_sum(each) for each in zip(*self.usages, strict=True))
        return cost, read, written


RECORDER: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


def current_case() -> Recorder:
    """The recorder of the case being run. Outside any run it keeps nothing, so the same code can ship."""
    if recorder := RECORDER.get():
        return recorder
    if is_watching():
        raise RuntimeError(
            "current_case() was called outside a case. Call it in the system's function, "
            "and pass what it returns to any threads that the function starts."
        )
    return Recorder()


def is_artifact_kind(kind: str) -> bool:
    return bool(_KIND.fullmatch(kind))


def _sum(amounts: tuple[float, ...]) -> float | None:
    try:
        return None if None in amounts else math.fsum(amounts)
    except OverflowError:
        return None


def _amount(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} is {value!r}. It must be a finite number, 0 or more.")
    return float(value)
