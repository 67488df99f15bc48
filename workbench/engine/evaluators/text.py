"""Checks on a value or its text."""

import re
from contextlib import suppress
from typing import Literal

from workbench.engine.evaluators.fields import BothFields, OutputField
from workbench.engine.evaluators.registry import PASSED, Answer, Check, Setup, entry
from workbench.engine.evaluators.runaway import time_limited
from workbench.records.cases import Case, Measurement
from workbench.records.jsontext import Json, to_json

_QUOTED_LENGTH = 80


class ExactMatch(BothFields, kw_only=True):
    strip: bool = True
    casefold: bool = False


class Regex(OutputField, kw_only=True):
    pattern: str
    pass_if: Literal["match", "no_match"] = "match"


@entry("exact_match", ExactMatch)
def exact_match(options: ExactMatch, setup: Setup) -> Check:
    """Passes when the output equals the expected value."""

    def normal(value: Json) -> Json:
        if not isinstance(value, str):
            return value
        value = value.strip() if options.strip else value
        return value.casefold() if options.casefold else value

    def measure(answer: Answer) -> Measurement:
        found, expected = options.output_of(answer), options.expected_of(answer.case)
        if found == expected or normal(found) == normal(expected):
            return PASSED
        if setup.text_cells and _is_written_as(found, expected):
            return PASSED
        return Measurement(False, rationale=f"Expected {_quoted(expected)}, got {_quoted(found)}.")

    return Check(measure, excludes=options.lacks_expected)


@entry("contains", BothFields)
def contains(options: BothFields, setup: Setup) -> Check:
    """Passes when the expected text occurs in the output."""

    def measure(answer: Answer) -> Measurement:
        expected = _text(options.expected_of(answer.case))
        if expected in _text(options.output_of(answer)):
            return PASSED
        return Measurement(False, rationale=f"The output does not contain {_quoted(expected)}.")

    def excludes(case: Case) -> str | None:
        blank = options.expected_of(case) in (None, "")
        return "The expected text is empty, and any output contains that." if blank else options.lacks_expected(case)

    return Check(measure, excludes=excludes)


@entry("regex", Regex)
def regex(options: Regex, setup: Setup) -> Check:
    """Passes when the pattern occurs in the output or, with `no_match`, when it does not."""
    try:
        pattern = re.compile(options.pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise setup.section.error(
            f"the pattern is not a regular expression ({error}). Correct it.", "pattern"
        ) from None
    if "\b" in options.pattern:
        raise setup.section.error(
            r"in double quotes \b is a backspace, not a word's edge. Put the pattern in single quotes.", "pattern"
        )

    def measure(answer: Answer) -> Measurement:
        match = pattern.search(_text(options.output_of(answer)))
        if bool(match) == (options.pass_if == "match"):
            return PASSED
        return Measurement(False, rationale=f"Found {_quoted(match[0])}." if match else "The pattern was not found.")

    return Check(time_limited(measure, setup.section, "pattern"))


def _is_written_as(value: Json, cell: Json) -> bool:
    """Whether a cell could be this value, where one of the two is text and the other a number or a truth value."""
    if isinstance(value, str):
        value, cell = cell, value
    if not isinstance(value, int | float) or not isinstance(cell, str):
        return False
    with suppress(ValueError):
        return float(cell) == value
    return cell.strip().lower() == to_json(value)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else _printed(value)


def _printed(value: Json) -> str:
    """As Python prints it, but with no escapes, which would hide a word that follows a line break."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"'{key}': {_printed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_printed, value))}]"
    return f"'{value}'" if isinstance(value, str) else str(value)


def _quoted(value: Json) -> str:
    text = to_json(value)
    return text if len(text) <= _QUOTED_LENGTH else f"{text[:_QUOTED_LENGTH]}…"
