"""Artifacts in the form that suits their kind: a ranked table, steps or turns."""

from dataclasses import dataclass

from workbench.records.cases import Artifact
from workbench.records.jsontext import Json, as_label, as_text
from workbench.records.traits import objects

_ITEMS_SHOWN = 200
_ITEM_CHARACTERS = 4000
_LISTS = {
    "retrieval/v1": "candidates",
    "agent_trajectory/v1": "steps",
    "conversation/v1": "turns",
    "messages/v1": "messages",
}
_TITLES = {
    "retrieval/v1": "Retrieved",
    "context/v1": "Context",
    "citations/v1": "Citations",
    "agent_trajectory/v1": "The agent's steps",
    "conversation/v1": "Conversation",
    "messages/v1": "Messages",
}


@dataclass(frozen=True)
class Passage:
    rank: int
    name: str
    score: str
    text: str
    relevant: bool
    fate: str


@dataclass(frozen=True)
class Step:
    """A step of a trajectory, or one side of a turn."""

    role: str
    title: str
    text: str
    error: str = ""


@dataclass(frozen=True)
class ShownArtifact:
    kind: str
    summary: str = ""
    passages: tuple[Passage, ...] = ()
    steps: tuple[Step, ...] = ()
    left_out: int = 0

    @property
    def title(self) -> str:
        return _TITLES.get(self.kind, self.kind)


def show_artifact(artifact: Artifact, artifacts: tuple[Artifact, ...], relevant: set[str]) -> ShownArtifact:
    """A kind that has no form of its own, or a payload of another shape, gets neither passages nor steps."""
    kind, payload = artifact.kind, artifact.payload
    items = objects(payload, _LISTS.get(kind, ""))
    shown, left_out = items[:_ITEMS_SHOWN], max(0, len(items) - _ITEMS_SHOWN)
    if not items:
        return ShownArtifact(kind)
    if kind == "retrieval/v1":
        return ShownArtifact(kind, _text(payload.get("query")), _passages(shown, artifacts, relevant), (), left_out)
    reader = {"agent_trajectory/v1": _agent_step, "conversation/v1": _turn, "messages/v1": _message}[kind]
    return ShownArtifact(kind, _ending(payload), (), tuple(step for item in shown for step in reader(item)), left_out)


def _text(value: Json) -> str:
    text = "" if value in (None, {}, []) else as_label(value)
    # Compact, unless that would turn a text's line breaks into escapes.
    text = as_text(value) if "\\n" in text else text
    return text if len(text) <= _ITEM_CHARACTERS else text[:_ITEM_CHARACTERS] + "…"


def _passage_name(item: dict[str, Json]) -> str:
    return "#".join(as_label(item[key]) for key in ("doc_id", "chunk_id") if item.get(key) is not None)


def _passages(items: list[dict[str, Json]], artifacts: tuple[Artifact, ...], relevant: set[str]) -> tuple[Passage, ...]:
    context = next((each.payload for each in artifacts if each.kind == "context/v1"), None)
    reasons = {"top_k": "below top k", "token_budget": "over the token budget"}
    fates = {
        _passage_name(item): reasons.get(as_label(item.get("reason")), "dropped")
        for item in objects(context, "dropped")
    }
    fates |= {_passage_name(item): "in context" for item in objects(context, "items")}
    return tuple(
        Passage(
            rank,
            _passage_name(item),
            f"{score:.4g}" if isinstance(score := item.get("score"), float) else _text(score),
            _text(item.get("text")),
            as_label(item.get("doc_id")) in relevant,
            fates.get(_passage_name(item), ""),
        )
        for rank, item in enumerate(items, 1)
    )


def _ending(payload: dict[str, Json]) -> str:
    checks = objects(payload, "constraints")
    facts = (
        [f"ended in {as_label(payload['terminal_status'])}"]
        if payload.get("terminal_status") in ("success", "failure")
        else []
    )
    facts += ["truncated"] if payload.get("truncated") else []
    facts += [f"{_text(each.get('name'))} {'held' if each.get('passed') else 'was broken'}" for each in checks]
    return "; ".join(facts)


def _agent_step(item: dict[str, Json]) -> list[Step]:
    role = ". ".join(filter(None, (_text(item.get("index")), _text(item.get("kind")).replace("_", " "))))
    title = " → ".join(filter(None, (_text(item.get(key)) for key in ("agent", "to_agent", "tool_name"))))
    text = "\n".join(filter(None, (_text(item.get(key)) for key in ("arguments", "result"))))
    return [Step(role, title, text, _text(item.get("error")))]


def _turn(item: dict[str, Json]) -> list[Step]:
    sides = (("user", item.get("asked")), ("assistant", item.get("answer")))
    return [Step(role, "", _text(said)) for role, said in sides if said is not None]


def _message(item: dict[str, Json]) -> list[Step]:
    text = "\n".join(filter(None, (_text(item.get(key)) for key in ("content", "tool_calls"))))
    return [Step(_text(item.get("role")), "", text)]
