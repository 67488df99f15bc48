"""What happened in an observation, read off its artifacts, as slices and factors name it."""

from itertools import pairwise
from typing import TypeAlias

from workbench.records.cases import Artifact
from workbench.records.jsontext import Json, as_label

Traits: TypeAlias = dict[str, str | float | list[str]]
"""A number becomes a series of that name; text, or each text of a list, becomes a level of a field."""


def traits_of(artifacts: tuple[Artifact, ...], expected: Json) -> Traits:
    payloads = {each.kind: each.payload for each in artifacts if isinstance(each.payload, dict)}
    traits: Traits = {}
    if context := payloads.get("context/v1"):
        cut = any(item.get("reason") == "token_budget" for item in objects(context, "dropped"))
        traits["context_truncated"] = as_label(cut)
    if (retrieval := payloads.get("retrieval/v1")) and (relevant := relevant_documents(expected)):
        traits["relevant_position"] = _relevant_position(relevant, retrieval, context)
    if trajectory := payloads.get("agent_trajectory/v1"):
        traits |= _trajectory_traits(trajectory)
    return traits


def objects(payload: Json, key: str) -> list[dict[str, Json]]:
    """The objects listed under a key of an artifact, whose shape is the user's to get wrong."""
    items = payload.get(key) if isinstance(payload, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def relevant_documents(expected: Json) -> set[str]:
    return {as_label(item.get("doc_id")) for item in objects(expected, "relevant") if item.get("grade") != 0}


def _relevant_position(relevant: set[str], retrieval: Json, context: Json) -> str:
    def any_relevant(items: list[dict[str, Json]]) -> bool:
        return any(as_label(item.get("doc_id")) in relevant for item in items)

    if not any_relevant(objects(retrieval, "candidates")):
        return "not_retrieved"
    if context is None:
        return "retrieved"
    over_budget = [item for item in objects(context, "dropped") if item.get("reason") != "top_k"]
    return "top_k" if any_relevant(objects(context, "items") + over_budget) else "below_top_k"


def _trajectory_traits(trajectory: Json) -> Traits:
    steps = objects(trajectory, "steps")
    calls = [(step.get("tool_name"), step.get("arguments")) for step in steps if step.get("kind") == "tool_call"]
    tools = [as_label(name) for name, _ in calls]
    repeated = any(first == second for first, second in pairwise(calls))
    truncated = bool(trajectory.get("truncated"))
    return {
        "agent_steps": float(len(steps)),
        "agent_tool_calls": float(len(calls)),
        "first_tool": tools[0] if tools else "none",
        "tool_called": sorted(set(tools)),
        # What was cut off may have held a repeat, so its absence is not known.
        "repeated_action": [] if truncated and not repeated else as_label(repeated),
        "trajectory_truncated": as_label(truncated),
    }
