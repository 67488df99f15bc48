"""Chat messages as an artifact that the Case page shows as turns."""

from workbench.records.cases import Artifact
from workbench.records.jsontext import Json, as_label


def plain_messages(messages: Json) -> list[dict[str, Json]]:
    """Roles, text and tool calls, without the ids that differ on every run. Empty if these are not messages."""
    if not isinstance(messages, list) or not all(isinstance(each, dict) and "role" in each for each in messages):
        return []
    return [
        {"role": as_label(each["role"]), "content": text_of(each.get("content"))}
        | ({"tool_calls": each["tool_calls"]} if each.get("tool_calls") else {})
        for each in messages
    ]


def text_of(content: Json) -> str:
    """Parts that are not text, such as images, are named and left out."""
    if isinstance(content, list):
        return "\n".join(map(_part_text, content))
    return "" if content is None else as_label(content)


def _part_text(part: Json) -> str:
    if not isinstance(part, dict):
        return as_label(part)
    return text_of(part.get("text", part.get("reasoning", f"[{part.get('type', 'attachment')}]")))


def conversation_of(messages: Json) -> tuple[Artifact, ...]:
    plain = plain_messages(messages)
    if not plain:
        return (Artifact("messages", messages),) if messages else ()
    roles = [each["role"] for each in plain]
    if roles != ["user", "assistant"] * (len(plain) // 2) or any("tool_calls" in each for each in plain):
        return (Artifact("messages/v1", {"messages": plain}),)
    turns = [
        {"index": index, "asked": asked["content"], "answer": answer["content"], "metadata": {}}
        for index, (asked, answer) in enumerate(zip(plain[::2], plain[1::2], strict=True), 1)
    ]
    return (Artifact("conversation/v1", {"turns": turns, "declared_turns": len(turns), "truncated": False}),)
