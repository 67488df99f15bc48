"""Cases, and the first two links of the chain: observations and measurements."""

from typing import Literal

from msgspec import Struct

from workbench.records.jsontext import Json

type ExecutionStatus = Literal["OK", "ERROR", "TIMEOUT"]
type MeasurementStatus = Literal["OK", "ERROR", "NOT_APPLICABLE"]


class Case(Struct, frozen=True, gc=False):
    id: str
    input: Json = None
    expected: Json = None
    metadata: dict[str, Json] = {}
    group_id: str | None = None


class Suite(Struct, frozen=True):
    name: str
    digest: str
    """Of ids, inputs, expected values and groups, in any order. Runs that share it can be compared."""
    layout: str
    """Also of the order and the metadata: the identity of the stored copy."""
    size: int
    clustered: bool = False
    time_ordered: bool = False


class Fault(Struct, frozen=True, omit_defaults=True, gc=False):
    type: str
    message: str
    detail: Json = None


class Artifact(Struct, frozen=True, gc=False):
    kind: str
    payload: Json


class Measurement(Struct, frozen=True, omit_defaults=True, gc=False):
    """What one evaluator made of one observation."""

    value: bool | float | None = None
    status: MeasurementStatus = "OK"
    rationale: str | None = None
    """Why this verdict; or why it does not apply; or what went wrong."""
    detail: dict[str, Json] | None = None
    cost_usd: float | None = None
    cached: bool = False


class Observation(Struct, frozen=True, gc=False):
    """What the system did on one repeat of one case. Unknown usage is None, never zero."""

    position: int
    """The case's place in its suite."""
    repeat: int = 0
    status: ExecutionStatus = "OK"
    output: Json = None
    error: Fault | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    cached: bool = False
    artifacts: tuple[Artifact, ...] = ()
    measurements: dict[str, Measurement] = {}
    """By criterion. An absent criterion was not measured."""
