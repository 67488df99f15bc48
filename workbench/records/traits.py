"""What happened in an observation, read off its artifacts, as slices and factors name it."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from workbench.records.artifacts import AGENT_TRAJECTORY, CONTEXT, RETRIEVAL
from workbench.records.cases import Artifact
from workbench.records.jsontext import Json, as_label

type Traits = dict[str, str | float | list[str]]
"""A number becomes a series of that name; text, or each text of a list, becomes a level of a field."""
type Reach = Literal["unlabelled", "other_unit", "not_retrieved", "retrieved", "beyond_top_k", "dropped", "in_context"]

_POSITIONS: dict[Reach, str] = {
    "not_retrieved": "not_retrieved",
    "retrieved": "retrieved",
    "beyond_top_k": "beyond_top_k",
    "dropped": "top_k",
    "in_context": "top_k",
}


class Relevance(NamedTuple):
    """How far the best relevant passage got. It is only `retrieved` when no context was recorded."""

    reach: Reach
    rank: int | None = None


def traits_of(artifacts: tuple[Artifact, ...], expected: Json) -> Traits:
    payloads = {each.kind: each.payload for each in artifacts if isinstance(each.payload, dict)}
    traits: Traits = {}
    if context := payloads.get(CONTEXT):
        traits["context_truncated"] = as_label(bool(_over_budget(context)))
    retrieval = payloads.get(RETRIEVAL)
    if retrieval and (position := _POSITIONS.get(relevance_of(expected, retrieval, context).reach)):
        traits["relevant_position"] = position
    if trajectory := payloads.get(AGENT_TRAJECTORY):
        traits |= _trajectory_traits(trajectory)
    return traits


def objects(payload: Json, key: str) -> list[dict[str, Json]]:
    """The objects listed under a key of an artifact, whose shape is the user's to get wrong."""
    items = payload.get(key) if isinstance(payload, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def relevant_documents(expected: Json) -> set[str]:
    return {document for document, _ in _relevant_units(expected)}


def relevance_of(expected: Json, retrieval: Json, context: Json) -> Relevance:
    """A label that names a chunk is met only by that chunk; one that does not, by any part of its document."""
    relevant, candidates = _relevant_units(expected), objects(retrieval, "candidates")

    def is_relevant(item: dict[str, Json]) -> bool:
        document, chunk = _unit(item)
        return (document, chunk) in relevant or (document, None) in relevant

    if not relevant:
        return Relevance("unlabelled")
    rank = next((rank for rank, item in enumerate(candidates, 1) if is_relevant(item)), None)
    if rank is None:
        unchunked = {document for document, chunk in map(_unit, candidates) if chunk is None}
        return Relevance("other_unit" if unchunked & relevant_documents(expected) else "not_retrieved")
    if context is None:
        return Relevance("retrieved", rank)
    if any(map(is_relevant, objects(context, "items"))):
        return Relevance("in_context", rank)
    return Relevance("dropped" if any(map(is_relevant, _over_budget(context))) else "beyond_top_k", rank)


def route_of(holders: Iterable[tuple[Json, Json]]) -> list[str]:
    """The agents that had control, in order, from each step's `agent` and `to_agent`."""
    return [name for name, _ in groupby(as_label(each) for pair in holders for each in pair if each is not None)]


def _unit(item: dict[str, Json]) -> tuple[str, str | None]:
    chunk = item.get("chunk_id")
    return as_label(item.get("doc_id")), None if chunk is None else as_label(chunk)


def _relevant_units(expected: Json) -> set[tuple[str, str | None]]:
    return {_unit(item) for item in objects(expected, "relevant") if item.get("grade") != 0}


def _over_budget(context: Json) -> list[dict[str, Json]]:
    return [item for item in objects(context, "dropped") if item.get("reason") == "token_budget"]


def _trajectory_traits(trajectory: Json) -> Traits:
    steps = objects(trajectory, "steps")
    calls = [(step.get("tool_name"), step.get("arguments")) for step in steps if step.get("kind") == "tool_call"]
    tools = [as_label(name) for name, _ in calls]
    repeated = any(first == second for first, second in pairwise(calls))
    truncated = bool(trajectory.get("truncated"))
    route = route_of((step.get("agent"), step.get("to_agent")) for step in steps)
    return {
        "agent_steps": float(len(steps)),
        "agent_tool_calls": float(len(calls)),
        "first_tool": tools[:1],
        "tool_called": sorted(set(tools)),
        # What was cut off may have held a repeat or another agent, so neither is known.
        "repeated_action": [] if truncated and not repeated else as_label(repeated),
        "route": ">".join(route) if route and not truncated else [],
        "trajectory_truncated": as_label(truncated),
    }
