"""The typed artifacts of retrieval and of agents, as systems record them and evaluators read them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from workbench.records.jsontext import Json

RETRIEVAL = "retrieval/v1"
CONTEXT = "context/v1"
CITATIONS = "citations/v1"
AGENT_TRAJECTORY = "agent_trajectory/v1"
CONVERSATION = "conversation/v1"

type Id = str | int
"""7 and "7" name the same document."""
type StepKind = Literal["message", "tool_call", "tool_result", "observation", "decision", "final", "handoff"]


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A misspelt key is refused, since leaving it out could change a verdict."""


class Passage(_Part, frozen=True, kw_only=True):
    doc_id: Id
    chunk_id: Id | None = None
    score: float | None = None
    text: str | None = None
    metadata: dict[str, Json] = {}


class Retrieval(_Part, frozen=True, kw_only=True):
    query: Json = None
    depth: Annotated[int, Meta(ge=1)]
    """How many were asked for. Fewer may have been found."""
    candidates: tuple[Passage, ...]
    """Best first."""


class ContextItem(_Part, frozen=True, kw_only=True):
    doc_id: Id
    chunk_id: Id | None = None
    position: int | None = None
    """Its rank in the retrieval, from 1."""
    tokens: Annotated[int, Meta(ge=0)] | None = None
    text: str | None = None


class DroppedItem(ContextItem, frozen=True, kw_only=True):
    reason: Literal["top_k", "token_budget"]


class Context(_Part, frozen=True, kw_only=True):
    items: tuple[ContextItem, ...]
    dropped: tuple[DroppedItem, ...] = ()
    token_budget: int | None = None
    source: str | None = None


class Citations(_Part, frozen=True, kw_only=True):
    ids: tuple[Id, ...]


class AgentStep(_Part, frozen=True, kw_only=True):
    index: int
    """From 1."""
    kind: StepKind
    tool_name: str | None = None
    call_id: str | None = None
    arguments: Json = None
    result: Json = None
    error: Json = None
    latency_ms: float | None = None
    metadata: dict[str, Json] = {}
    agent: str | None = None
    to_agent: str | None = None

    def __post_init__(self) -> None:
        if self.kind == "tool_call" and not self.tool_name:
            raise ValueError("A tool_call step needs its tool_name")
        if self.kind == "handoff" and not self.to_agent:
            raise ValueError("A handoff step needs its to_agent")


class AgentConstraintCheck(_Part, frozen=True, kw_only=True):
    name: str
    passed: bool
    detail: Json = None
    step_index: int | None = None


class AgentCheckpoint(_Part, frozen=True, kw_only=True):
    checkpoint_id: str
    kind: str
    step_index: int | None = None
    description: str | None = None
    payload: Json = None


class AgentTrajectory(_Part, frozen=True, kw_only=True):
    steps: tuple[AgentStep, ...]
    terminal_status: Literal["success", "failure", "unknown"] = "unknown"
    truncated: bool = False
    """Whether the agent would have gone on, or did, after the last step here."""
    step_limit: int | None = None
    constraints: tuple[AgentConstraintCheck, ...] = ()
    checkpoints: tuple[AgentCheckpoint, ...] = ()
