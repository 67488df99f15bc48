"""A page of cases, as previews, and the same rows whole for export."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from msgspec import Struct

from workbench.actions.case_filters import CaseFilter, Matches, match_cases
from workbench.actions.paging import Paging
from workbench.actions.spreadsheets import csv_lines
from workbench.analysis.figures import figure
from workbench.analysis.outcomes import Outcome
from workbench.records.cases import Measurement, Observation
from workbench.records.jsontext import Json, preview, to_json
from workbench.records.runs import Run
from workbench.records.values import USAGE
from workbench.store.cases import CaseRecord, read_cases
from workbench.store.paths import Paths
from workbench.store.store import Store


class CaseRow(Struct, frozen=True):
    case_id: str
    position: int
    outcome: str
    input: str
    expected: str
    output: str
    why: str
    """What failed or went wrong, or else the scores."""
    latency_ms: float | None
    cost_usd: float | None


class CaseList(Struct, frozen=True):
    run_id: str
    total: int
    counts: dict[str, int]
    paging: Paging
    cases: list[CaseRow]


def list_cases(store: Store, matches: Matches, paging: Paging, criterion: str = "") -> CaseList:
    run, positions = matches.values.run, matches.window(paging.window)
    records = read_cases(store, run, positions, previews=True)
    rows = [_row(record, _outcome(matches, record), matches.events, criterion) for record in records]
    return CaseList(run.run_id, paging.total, matches.counts, paging, rows)


def export_cases(paths: Paths, run: Run, wanted: CaseFilter, form: str) -> Iterator[str]:
    """Exactly the filtered cases, in their order: a JSON line per case, or a CSV row per repeat.

    It opens a store of its own, because a download outlives the request that began it.
    """
    with closing(Store(paths)) as store:
        matches = match_cases(store, run, wanted)
        records = read_cases(store, run, matches.window(slice(0, len(matches.positions))))
        if form == "jsonl":
            yield from (to_json(_whole(record, _outcome(matches, record))) + "\n" for record in records)
            return
        criteria = [each.criterion for each in run.evaluators]
        header = ["case_id", "repeat", "outcome", "input", "expected", "output", "error", *criteria, *USAGE, "metadata"]
        yield from csv_lines(header, (row for record in records for row in _csv_rows(record, matches, criteria)))


def _outcome(matches: Matches, record: CaseRecord) -> str:
    return Outcome(matches.outcomes[record.position]).name.lower()


def _row(record: CaseRecord, outcome: str, events: frozenset[str], criterion: str) -> CaseRow:
    reasons = [(_faults(each, events, criterion), each) for each in record.observations]
    # Of several repeats, the row shows one that went wrong.
    why, shown = max(reasons, key=lambda pair: bool(pair[0]), default=("", None))
    if why and len(reasons) > 1:
        why = f"{sum(bool(text) for text, _ in reasons)} of {len(reasons)} repeats · {why}"
    return CaseRow(
        case_id=record.case.id,
        position=record.position,
        outcome=outcome,
        input=preview(record.case.input),
        expected=preview(record.case.expected),
        output=preview(shown.output) if shown else "",
        why=preview(why or (_remarks(shown, criterion) if shown else "")),
        latency_ms=_average(each.latency_ms for each in record.observations),
        cost_usd=_average(each.cost_usd for each in record.observations),
    )


def _average(numbers: Iterable[float | None]) -> float | None:
    known = [each for each in numbers if each is not None]
    return sum(known) / len(known) if known else None


def _measurements(observation: Observation, criterion: str) -> list[tuple[str, Measurement]]:
    return [(name, each) for name, each in observation.measurements.items() if criterion in ("", name)]


def _faults(observation: Observation, events: frozenset[str], criterion: str) -> str:
    if observation.status != "OK":
        return _error_text(observation) or observation.status.capitalize()
    measured = _measurements(observation, criterion)
    bad = [(name, each) for name, each in measured if each.status == "ERROR" or each.value is (name in events)]
    return " · ".join(_fault(name, each, len(bad) == 1) for name, each in bad)


def _fault(name: str, measurement: Measurement, alone: bool) -> str:
    because = f": {measurement.rationale}" if alone and measurement.rationale else ""
    if measurement.status != "OK":
        return f"{name} not measured{because}"
    # A bare name, such as "resolved", would read as the opposite of what happened.
    return name + (because or f" is {to_json(measurement.value)}")


def _remarks(observation: Observation, criterion: str) -> str:
    measured = _measurements(observation, criterion)
    scores = [f"{name} {figure(each.value, 'count')}" for name, each in measured if type(each.value) in (int, float)]
    return " · ".join(scores + [f"{name} does not apply" for name, each in measured if each.status == "NOT_APPLICABLE"])


def _error_text(observation: Observation) -> str:
    return ": ".join(filter(None, (observation.error.type, observation.error.message))) if observation.error else ""


def _whole(record: CaseRecord, outcome: str) -> dict[str, Json]:
    case = record.case
    return {
        "case_id": case.id,
        "outcome": outcome,
        "input": case.input,
        "expected": case.expected,
        "metadata": case.metadata,
        "group_id": case.group_id,
        "observations": record.observations,
    }


def _csv_rows(record: CaseRecord, matches: Matches, criteria: list[str]) -> Iterator[list[Json]]:
    case = record.case
    for each in record.observations or [Observation(record.position)]:
        yield [
            *(case.id, each.repeat, _outcome(matches, record), case.input, case.expected, each.output),
            _error_text(each),
            *(measured.value if (measured := each.measurements.get(name)) else None for name in criteria),
            *(getattr(each, source) for source in USAGE),
            case.metadata or None,
        ]
