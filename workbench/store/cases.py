"""Reading cases and observations: whole, or as the previews that lists carry."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from workbench.records.cases import Artifact, Case, Fault, Measurement, Observation
from workbench.records.jsontext import Json
from workbench.records.runs import Run
from workbench.store.schema import row_key
from workbench.store.store import Store

_decode = msgspec.json.Decoder().decode
_decode_fault = msgspec.json.Decoder(Fault).decode
_decode_measurements = msgspec.json.Decoder(dict[str, Measurement]).decode
_decode_artifacts = msgspec.json.Decoder(tuple[Artifact, ...]).decode

_CASE = "case_id, input, expected, metadata, group_id"
_CASE_PREVIEW = "case_id, coalesce(input_preview, input), coalesce(expected_preview, expected), NULL, group_id"
_NARROW = "key, status, error, latency_ms, cost_usd, input_tokens, output_tokens, cached, measurements"
OBSERVATION_COLUMNS = f"{_NARROW}, output, artifacts"
_OBSERVATION_PREVIEW = f"{_NARROW}, coalesce(output_preview, output), NULL"


class CaseRecord(Struct, frozen=True):
    """A case with what the system did on it: an observation per repeat that ran."""

    position: int
    case: Case
    observations: tuple[Observation, ...]


def read_cases(store: Store, run: Run, positions: Iterable[int], *, previews: bool = False) -> Iterator[CaseRecord]:
    """In the order asked for. With `previews`, long bodies are cut, and metadata and artifacts left out."""
    home = store.home(run.run_id)
    case_sql = f"SELECT {_CASE_PREVIEW if previews else _CASE} FROM cases WHERE key = ?"
    columns = _OBSERVATION_PREVIEW if previews else OBSERVATION_COLUMNS
    observation_sql = f"SELECT {columns} FROM observations WHERE key >= ? AND key < ?"
    for position in map(int, positions):
        (row,) = home.db.rows(case_sql, (row_key(home.suite_key, position),))
        first = row_key(home.run_key, position * run.repeats)
        rows = home.db.rows(observation_sql, (first, first + run.repeats))
        yield CaseRecord(position, _case(*row), tuple(observation_from(each, run.repeats) for each in rows))


def all_cases(store: Store, run: Run, *, bodies: bool = True) -> Iterator[Case]:
    """The run's suite, in order. Without `bodies`, only the ids and groups."""
    if bodies:
        return (_case(*row) for row in _suite_rows(store, run, _CASE))
    return (Case(case_id, group_id=group_id) for case_id, group_id in _suite_rows(store, run, "case_id, group_id"))


def all_observations(store: Store, run: Run, *, bodies: bool = True) -> Iterator[Observation]:
    """In the order of cases, then of repeats. Without `bodies`, outputs and artifacts are left out."""
    home = store.home(run.run_id)
    columns = OBSERVATION_COLUMNS if bodies else f"{_NARROW}, NULL, NULL"
    rows = home.db.stream(f"SELECT {columns} FROM observations WHERE key >= ? AND key < ?", key_range(home.run_key))
    return (observation_from(row, run.repeats) for row in rows)


def case_ids(store: Store, run: Run) -> list[str]:
    """In suite order."""
    return [case_id for (case_id,) in _suite_rows(store, run, "case_id")]


def positions_of(store: Store, run: Run, ids: Sequence[str]) -> dict[str, int]:
    """The position of each of these ids that the run's suite has."""
    home = store.home(run.run_id)
    sql = "SELECT key & 0xFFFFFFFF FROM cases WHERE key >> 32 = ? AND case_id = ?"
    found = ((case_id, home.db.scalar(sql, (home.suite_key, case_id))) for case_id in ids)
    return {case_id: position for case_id, position in found if position is not None}


def runs_with_case(store: Store, case_id: str, limit: int) -> list[tuple[str, int]]:
    """The newest runs whose suite has a case of this id, each with the case's position there."""
    rows = store.rows(
        """SELECT created_at, run_id, cases.key & 0xFFFFFFFF
           FROM runs CROSS JOIN cases ON cases.key >> 32 = +suite_key AND case_id = ?
           WHERE parent_run_id IS NULL ORDER BY created_at DESC LIMIT ?""",
        (case_id, limit),
    )
    return [(run_id, position) for _, run_id, position in sorted(rows, reverse=True)[:limit]]


def key_range(owner_key: int) -> tuple[int, int]:
    return row_key(owner_key, 0), row_key(owner_key + 1, 0)


def observation_from(row: Sequence[Any], repeats: int) -> Observation:
    """From a row of OBSERVATION_COLUMNS."""
    key, status, error, latency, cost, tokens_in, tokens_out, cached, measurements, output, artifacts = row
    position, repeat = divmod(key & 0xFFFFFFFF, repeats)
    return Observation(
        position,
        repeat,
        status,
        _value(output),
        error and _decode_fault(error),
        latency,
        cost,
        tokens_in,
        tokens_out,
        bool(cached),
        _decode_artifacts(artifacts) if artifacts else (),
        _decode_measurements(measurements),
    )


def _suite_rows(store: Store, run: Run, columns: str) -> Iterator[Any]:
    home = store.home(run.run_id)
    return home.db.stream(f"SELECT {columns} FROM cases WHERE key >= ? AND key < ?", key_range(home.suite_key))


def _case(case_id: str, given: str | None, expected: str | None, metadata: str | None, group_id: str | None) -> Case:
    return Case(case_id, _value(given), _value(expected), _value(metadata) or {}, group_id)


def _value(text: str | None) -> Json:
    return None if text is None else _decode(text)
