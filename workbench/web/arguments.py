"""Query arguments, checked. Nonsense gets a 400 that names the argument."""

import math
import re
from collections.abc import Collection

from flask import request

from workbench.records.conditions import Condition
from workbench.records.errors import UsageError

MAX_TEXT_LENGTH = 2000
_MAX_CONDITIONS = 10


def text(name: str) -> str:
    value = request.args.get(name, "")
    if len(value) > MAX_TEXT_LENGTH:
        raise UsageError(f'"{name}" in the address is longer than {MAX_TEXT_LENGTH:,} characters. Shorten it.')
    return value


def case_id() -> str:
    """Of any length: ids are the dataset's to choose."""
    return request.args.get("case", "")


def choice(name: str, options: Collection[str], default: str = "") -> str:
    value = text(name)
    if value and value not in options:
        raise UsageError(f'"{name}" in the address is "{value}". Use one of: {", ".join(options) or "(none here)"}.')
    return value or default


def whole(name: str, default: int, *, least: int = 0, most: int = 10**9) -> int:
    value = text(name)
    if value and not (re.fullmatch("[0-9]{1,10}", value) and least <= int(value) <= most):
        raise UsageError(f'"{name}" in the address is "{value}". Use a whole number from {least:,} to {most:,}.')
    return int(value) if value else default


def number(name: str) -> float | None:
    if not (value := text(name)):
        return None
    try:
        parsed = float(value)
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise UsageError(f'"{name}" in the address is "{value}". Use a number.')
    return parsed


def conditions() -> tuple[Condition, ...]:
    """Repeated `field=…&value=…` pairs."""
    fields, values = request.args.getlist("field"), request.args.getlist("value")
    if len(fields) != len(values) or len(fields) > _MAX_CONDITIONS:
        raise UsageError(f'Each "field" in the address needs one "value", and {_MAX_CONDITIONS} pairs is the limit.')
    return tuple(map(Condition, fields, values, strict=True))
