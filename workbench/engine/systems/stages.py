"""How a staged system answers, as a series of calls for someone else to make or to find in the cache."""

from collections.abc import Callable, Generator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from workbench.engine.dotted import ABSENT, value_at
from workbench.engine.outputs import as_json, copied
from workbench.engine.recorder import Usage
from workbench.project.config import Positive
from workbench.records.artifacts import (
    CITATIONS,
    CONTEXT,
    RETRIEVAL,
    Context,
    ContextItem,
    DroppedItem,
    Passage,
    Retrieval,
)
from workbench.records.cases import Artifact, Case, Observation
from workbench.records.jsontext import Json

STAGES = "stages/v1"
RETRIEVE, RERANK, COUNT, GENERATE = "retrieve", "rerank", "count_tokens", "generate"


class Settings(Struct, frozen=True, omit_defaults=True):
    depth: Positive
    top_k: Positive
    token_budget: Positive | None = None
    index_version: str | None = None
    citations_path: str = "citations"


class Call(Struct, frozen=True):
    stage: str
    reads: Json
    """All that its result depends on, besides the system's identity."""
    make: Callable[[], object]
    keep: Callable[[object], Json]


class Outcome(Struct):
    """What one call gave, whether now or in an earlier run."""

    value: Json
    latency_ms: float
    usage: Usage | None = None
    artifacts: Sequence[Artifact] = ()


class _Note(Struct, omit_defaults=True):
    """What an observation must say of a stage, for that stage to be reused alone."""

    latency_ms: float
    usage: Usage | None = None
    artifacts: tuple[int, int] = (0, 0)
    """The span of the observation's artifacts that the stage's own code recorded."""
    tokens: list[int] | None = None


class Progress(Struct):
    """One answer in the making."""

    outcomes: dict[str, Outcome] = {}
    recorded: list[Artifact] = []

    def artifacts(self) -> list[Artifact]:
        own: list[Artifact] = []
        notes = {}
        for stage, outcome in self.outcomes.items():
            span = (len(own), len(own) + len(outcome.artifacts)) if outcome.artifacts else (0, 0)
            notes[stage] = _Note(outcome.latency_ms, outcome.usage, span, outcome.value if stage == COUNT else None)
            own += outcome.artifacts
        return [*own, *self.recorded, Artifact(STAGES, copied(notes))]


def outcome_in(observation: Observation, stage: str) -> Outcome:
    payloads = {each.kind: each.payload for each in observation.artifacts}
    note = msgspec.convert(payloads[STAGES][stage], _Note)
    value = {RETRIEVE: payloads[RETRIEVAL], COUNT: note.tokens, GENERATE: observation.output}[stage]
    return Outcome(value, note.latency_ms, note.usage, observation.artifacts[slice(*note.artifacts)])


type Calls = Generator[Call, Json, Any]


class Replay(Struct, frozen=True):
    """An experiment: retrieval is the earlier run's, every later call is made afresh, and none is kept for reuse."""

    earlier: Callable[[Case, int], Observation]
    """By case and repeat."""
    gold: Callable[[Case], Sequence[Passage]] | None = None
    rerank: Callable[[Json, list[Passage]], object] | None = None


class Stages(Struct, frozen=True):
    system: Any
    settings: Settings
    replay: Replay | None = None

    def calls(self, case: Case, progress: Progress) -> Calls:
        """Each call is answered with its value. This runs none of the user's code itself."""
        if self.replay and self.replay.gold:
            passages = self.replay.gold(case)
            items = tuple(_item(ContextItem, each, None, None, text=each.text) for each in passages)
            context = Context(items=items, source="gold")
        else:
            ranked = yield from self._ranked(case, progress)
            context = yield from self._assembled(ranked)
            passages = ranked[: len(context.items)]
        progress.recorded.append(Artifact(CONTEXT, copied(context)))
        output = yield Call(
            GENERATE,
            [case.input, passages],
            lambda: self.system.generate(copied(case.input), _copies(passages)),
            lambda output: as_json(output, "output"),
        )
        cited = value_at(output, self.settings.citations_path)
        if cited is not ABSENT and cited is not None:
            progress.recorded.append(Artifact(CITATIONS, {"ids": cited if isinstance(cited, list) else [cited]}))

    def _ranked(self, case: Case, progress: Progress) -> Calls:
        depth = self.settings.depth
        retrieval = yield Call(
            RETRIEVE,
            [case.input, depth, self.settings.index_version],
            lambda: self.system.retrieve(copied(case.input), depth),
            lambda found: _retrieval(found, depth, "retrieve()"),
        )
        if self.replay and (rerank := self.replay.rerank):
            before = msgspec.convert(retrieval, Retrieval).candidates
            retrieval = yield Call(
                RERANK,
                None,
                lambda: rerank(copied(case.input), _copies(before)),
                lambda found: _reranked(found, before, depth),
            )
        progress.recorded.append(Artifact(RETRIEVAL, retrieval))
        return msgspec.convert(retrieval, Retrieval).candidates

    def _assembled(self, ranked: Sequence[Passage]) -> Calls:
        """The first top_k, less as many from the end as it takes to fit the budget."""
        top, budget = ranked[: self.settings.top_k], self.settings.token_budget
        tokens, kept = [], len(top)
        if budget is not None and top:
            tokens = yield Call(COUNT, top, lambda: [self.system.count_tokens(each) for each in _copies(top)], _counts)
            while sum(tokens[:kept]) > budget:
                kept -= 1
        items, dropped = [], []
        for rank, passage in enumerate(ranked, 1):
            size = tokens[rank - 1] if rank <= len(tokens) else None
            if rank <= kept:
                items.append(_item(ContextItem, passage, rank, size, text=passage.text))
            else:
                reason = "token_budget" if rank <= len(top) else "top_k"
                dropped.append(_item(DroppedItem, passage, rank, size, reason=reason))
        return Context(items=tuple(items), dropped=tuple(dropped), token_budget=budget)


def _item(kind: Any, passage: Passage, rank: int | None, tokens: int | None, **more: Json) -> Any:
    return kind(doc_id=passage.doc_id, chunk_id=passage.chunk_id, position=rank, tokens=tokens, **more)


def _copies(passages: Sequence[Passage]) -> list[Passage]:
    return msgspec.json.decode(msgspec.json.encode(passages), type=list[Passage])


def _retrieval(found: object, depth: int, source: str) -> Json:
    plain = as_json(found, source)
    try:
        retrieval = msgspec.convert({"depth": depth, "candidates": plain} if type(plain) is list else plain, Retrieval)
    except msgspec.ValidationError as error:
        raise ValueError(f"{source} must return a Retrieval, or a list of passages: {error}.") from None
    return copied(retrieval)


def _reranked(found: object, before: Sequence[Passage], depth: int) -> Json:
    retrieval = _retrieval(found, depth, "The reranker")
    known = {(each.doc_id, each.chunk_id, each.text) for each in before}
    if any((each["doc_id"], each.get("chunk_id"), each.get("text")) not in known for each in retrieval["candidates"]):
        raise ValueError("The reranker returned a passage that it was not given. It may only order or drop them.")
    return retrieval


def _counts(found: object) -> Json:
    try:
        return msgspec.convert(as_json(found, "count_tokens()"), list[Annotated[int, Meta(ge=0)]])
    except msgspec.ValidationError:
        raise ValueError("count_tokens() must return a whole number, 0 or more.") from None
