"""Reading what the retrieval and agent checks need: a recorded artifact, and a part of a case's `expected`."""

from collections.abc import Callable
from typing import Any

import msgspec

from workbench.engine.dotted import ABSENT, value_at
from workbench.engine.evaluators.registry import Answer, Setup, Unmeasurable
from workbench.records.cases import Case


def artifact_reader[Typed](setup: Setup, kind: str, shape: type[Typed]) -> Callable[[Answer], Typed]:
    """Refuses a system that does not say that it records the kind, as every case would be missing."""
    if setup.loader and kind not in setup.records:
        raise setup.section.error(
            f"this evaluator reads {kind}, which the system does not say that it records. "
            f"Record it, and add it to the system's `records` (for an HTTP system, `artifacts`).",
            "type",
        )

    def read(answer: Answer) -> Typed:
        payload = answer.artifact(kind)
        if payload is None:
            raise Unmeasurable(f"The system recorded no {kind}.")
        try:
            return msgspec.convert(payload, shape)
        except msgspec.ValidationError as error:
            raise Unmeasurable(f"The recorded {kind} is malformed: {error}.") from None

    return read


def expected_by_case(setup: Setup, key: str, shape: Any, example: str) -> dict[str, Any]:
    """`expected.KEY` by case id, for the cases that have it. A malformed one is refused before anything runs."""
    found = {}
    for case in setup.cases:
        try:
            if (value := _expected(case, key)) is not None:
                found[case.id] = msgspec.convert(value, shape)
        except msgspec.ValidationError as error:
            raise setup.section.error(
                f'in case "{case.id}", expected.{key} is malformed ({error}). Write it like {example}.'
            ) from None
    return found


def _expected(case: Case, key: str) -> Any:
    value = value_at(case.expected, key)
    return None if value is ABSENT else value
