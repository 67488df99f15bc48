"""A run or a selection as it leaves a project. Exports, pushes and the workspace all use this one form."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from workbench.records.cases import Artifact, ExecutionStatus, Fault, Measurement
from workbench.records.errors import UsageError
from workbench.records.gates import Gate
from workbench.records.jsontext import Json
from workbench.records.runs import Run
from workbench.records.selection import Selection

FORMAT = 1

type Files = dict[str, bytes]
"""A bundle's files, by their paths within it."""


class MismatchError(UsageError):
    """The first place where a bundle is not what its measurements give."""

    exit_code = 1
    kind = "mismatch"


class OtherWordingError(UsageError):
    """All figures follow from the measurements, but another version wrote sentences that this one would not."""

    kind = "other_wording"


class SharedMeasurement(Measurement, frozen=True, forbid_unknown_fields=True):
    pass


class SharedFault(Fault, frozen=True, forbid_unknown_fields=True):
    pass


class SharedArtifact(Artifact, frozen=True, forbid_unknown_fields=True):
    pass


class SharedObservation(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    status: ExecutionStatus
    repeat: Annotated[int, Meta(ge=0)] = 0
    measurements: dict[str, SharedMeasurement] = {}
    latency_ms: float | None = None
    cost_usd: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    cached: bool = False

    # What metrics read off a trajectory, so that they can be recomputed without it.
    agent_steps: float | None = None
    agent_tool_calls: float | None = None
    trajectory_truncated: bool = False

    output: Json = None
    error: SharedFault | None = None
    artifacts: tuple[SharedArtifact, ...] = ()


class SharedCase(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    id: str
    group_id: str | None = None
    observations: list[SharedObservation] = []
    input: Json = None
    expected: Json = None
    metadata: dict[str, Json] = {}


class RunHeader(Struct, frozen=True):
    answer: str
    reasons: dict[str, str]
    """By rule: why it has its state, and what would settle it."""
    gate: Gate | None
    run: Run


class SharedRun(Struct, frozen=True):
    header: RunHeader
    measurements: bytes
    """A SharedCase on each line. As records, they would take several times the memory."""


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: Literal["run", "selection"]
    id: str
    workbench_version: str
    includes: tuple[str, ...]
    """The egress categories whose content it holds."""
    files: dict[str, str]
    """The SHA-256 of every other file."""
    digest: str = ""


class Bundle(Struct, frozen=True):
    runs: list[SharedRun]
    selection: Selection | None = None
