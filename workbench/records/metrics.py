"""The inference link: what a metric is, and what was found for it."""

from typing import Literal

from msgspec import Struct

type Unit = Literal["rate", "score", "usd", "ms", "tokens", "count"]
type Direction = Literal["min", "max"]

GLOBAL = "global"

SOURCE_UNITS: dict[str, Unit] = {
    "latency_ms": "ms",
    "cost_usd": "usd",
    "input_tokens": "tokens",
    "output_tokens": "tokens",
    "agent_steps": "count",
    "agent_tool_calls": "count",
}


class MetricSpec(Struct, frozen=True, omit_defaults=True):
    id: str
    type: str
    """rate, mean, quantile, cost_per_accepted, every_replicate or every_criterion.

    A published run may name others (ranking), which are shown as stored and never recomputed.
    """
    criteria: tuple[str, ...] = ()
    """The criteria that it reads; empty when it reads a source alone."""
    source: str | None = None
    """One of SOURCE_UNITS."""
    range: tuple[float, float] | None = None
    cap: float | None = None
    """Of a mean: each value counts as at most this. Of cost_per_accepted: the declared ceiling."""
    quantile: float | None = None

    @property
    def unit(self) -> Unit:
        if self.type == "cost_per_accepted":
            return "usd"
        if self.source:
            return SOURCE_UNITS.get(self.source, "count")
        return "rate" if self.type in ("rate", "every_replicate", "every_criterion") else "score"


class Interval(Struct, frozen=True, gc=False):
    lower: float | None = None
    upper: float | None = None


class Metric(Struct, frozen=True, kw_only=True):
    """An estimate with its interval and denominator. A paired difference has the same shape.

    total = eligible + excluded, and eligible = observed + missing. The estimate uses observed cases
    alone, while the interval holds however the missing ones fell.
    """

    metric: str
    scope: str = GLOBAL
    """`global`, or `slice/NAME=VALUE`."""
    unit: Unit = "rate"
    estimate: float | None = None
    interval: Interval = Interval()
    confidence_level: float | None = None
    n_total: int = 0
    n_eligible: int = 0
    n_observed: int = 0
    n_missing: int = 0
    method: str = "unsupported"
    n_false: int | None = None
    """Of a rate: observed cases that did not pass (in every repeat)."""
    n_flaky: int = 0
    n_clusters: int | None = None
    approximate: bool = False
    unsupported_reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences that qualify the number: assumptions, exclusions, capped cases."""
    marked: bool | None = None
    """Of a slice: whether it differs from the rest, under false-discovery control."""
    p_value: float | None = None

    @property
    def n_excluded(self) -> int:
        return self.n_total - self.n_eligible
