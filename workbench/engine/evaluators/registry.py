"""What an evaluator is. An entry turns its typed options into a Check:

    class Length(Struct):
        limit: int

    @entry("short", Length)
    def short(options: Length, setup: Setup) -> Check:
        return Check(lambda answer: Measurement(len(answer.output) <= options.limit))

That alone gives `type: short` in the project file and `oloproof.evaluators.Short` in Python.
"""

import pkgutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from workbench.engine.footprint import Footprint
from workbench.engine.loading import Loader
from workbench.project.config import Price
from workbench.project.yamlfile import Section, did_you_mean
from workbench.records.cases import Artifact, Case, Measurement
from workbench.records.digests import digest
from workbench.records.jsontext import Json
from workbench.records.runs import Evaluator

PASSED = Measurement(True)
SHARED_KEYS = ("type", "criterion", "on_execution_error")
"""What every evaluator takes, besides its own options."""

_PUBLISHED_TYPES = (
    *("predictive_", "conversation_", "groundedness_judge", "citation_support_judge", "probability_judge"),
    *("cascade", "model_classifier", "canary_absent", "state_", "fault_recovery", "metamorphic_relation"),
    *("episode_", "media_check", "image_matches_reference", "every_turn", "goal_reached", "turns_to_goal"),
)


class NotApplicable(Exception):
    """Raised by a check that has nothing to say of this case, which is then excluded from its metric."""


class Unmeasurable(Exception):
    """Raised by a check that should have measured this case and could not, which is then missing."""


class Answer(Struct, frozen=True, gc=False):
    """What a check is given: a case, and what the system made of it."""

    case: Case
    output: Json
    artifacts: tuple[Artifact, ...] = ()

    def artifact(self, kind: str) -> Json:
        """The last payload of this kind, or None."""
        return next((each.payload for each in reversed(self.artifacts) if each.kind == kind), None)


class Check(Struct, frozen=True):
    measure: Callable[[Answer], Measurement | Awaitable[Measurement]]
    """Any exception makes the case missing, but a WorkbenchError, which ends the run."""
    criterion: str | None = None
    """Its name when the file gives none."""
    excludes: Callable[[Case], str | None] | None = None
    """Why a case does not count, where that is known before the system answers."""
    score_range: tuple[float, float] | None = None
    """None for pass or fail."""
    judge: bool = False
    model: str | None = None
    identity: Json = None
    """What its verdicts depend on besides its options, such as the text of a file that they name."""
    settings: dict[str, Json] | None = None
    """Stands for its options in its record and digest, where some of them have no bearing on verdicts."""
    timeout_s: float | None = None
    """Of one attempt. With one, it runs among the judges' workers, where it may be async and raise TransientError.

    There, `current_case().usage(...)` charges the budget, and its cost becomes the measurement's.
    """
    cache_on: Callable[[Answer], Json] | None = None
    """All that it reads of an answer. With this and a timeout, its measurements are reused."""
    footprint: Footprint | None = None
    """Of the user's code that it calls."""


class Setup(Struct, frozen=True):
    """What an entry may look at. Raise `section.error(...)` for a mistake in its options."""

    section: Section
    cases: Sequence[Case]
    records: tuple[str, ...]
    """The artifact kinds that the system says it records."""
    prices: Mapping[str, Price]
    """By model."""
    loader: Loader | None
    """None while a project is only being checked, when no code of the user's may run."""
    text_cells: bool = False
    """Whether the cases came from a table, where 4 and "4" are written alike."""


type Builder[Options: Struct] = Callable[[Options, Setup], Check]


class Entry(Struct, frozen=True):
    type: str
    options: Any
    build: Builder[Any]


class Criterion(Struct, frozen=True):
    """A check, with the record that a run keeps of it."""

    record: Evaluator
    check: Check


_ENTRIES: dict[str, Entry] = {}


def entry[Options: Struct](name: str, options: type[Options]) -> Callable[[Builder[Options]], Builder[Options]]:
    def register(build: Builder[Options]) -> Builder[Options]:
        _ENTRIES[name] = Entry(name, options, build)
        return build

    return register


@cache
def entries() -> dict[str, Entry]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return _ENTRIES


def build_criterion(setup: Setup) -> Criterion:
    section = setup.section
    found = _entry_for(section)
    options = section.read(found.options, also=SHARED_KEYS)
    check = found.build(options, setup)
    name = section.get("criterion", str, check.criterion)
    if not name:
        raise section.error('"criterion" is missing. Add it: it names the metric that this evaluator yields.')
    errors_fail = section.get("on_execution_error", Literal["missing", "fail"], "missing") == "fail"
    if errors_fail and check.score_range:
        raise section.error(f'"{name}" is a score, so it cannot fail. Remove this line.', "on_execution_error")
    config = check.settings or msgspec.to_builtins(options)
    record = Evaluator(
        criterion=name,
        type=found.type,
        digest=digest("evaluator", [name, found.type, config, errors_fail, check.score_range, check.identity]),
        value_type="score" if check.score_range else "binary",
        score_range=check.score_range,
        judge=check.judge,
        errors_fail=errors_fail,
        model=check.model,
        config={key: value for key, value in config.items() if value is not None},
    )
    return Criterion(record, check)


def _entry_for(section: Section) -> Entry:
    name = section.get("type", str)
    if found := entries().get(name.lower()):
        return found
    if name.startswith(_PUBLISHED_TYPES) or "off_policy" in name:
        raise section.lacks(f'the evaluator "{name}"', "type")
    raise section.error(f'there is no evaluator of type "{name}". {did_you_mean(name, entries())}', "type")
