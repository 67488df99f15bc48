"""Dotted paths into JSON values: `choices.0.text`."""

from workbench.records.jsontext import Json

ABSENT: Json = object()


def value_at(value: Json, path: str | None) -> Json:
    """The part of the value at the path, or ABSENT. No path means the whole value."""
    if not path:
        return value
    if type(value) is dict and "." not in path:
        return value.get(path, ABSENT)
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value
