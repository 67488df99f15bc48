"""The text that a diagnosis reads of many cases at once."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from workbench.records.jsontext import Json, to_json
from workbench.records.runs import Run
from workbench.records.values import Positions
from workbench.store.schema import row_key
from workbench.store.store import Store

_BATCH = 2000


def input_batches(store: Store, run: Run) -> Iterator[list[Json]]:
    """Every input of the suite, in order."""
    return map(_decoded, _input_rows(store, run))


def input_numbers(store: Store, run: Run) -> NDArray[np.int32]:
    """For each case in order, a number from 0 that only the cases with the same input share."""
    hashes = np.fromiter(map(hash, chain.from_iterable(_input_rows(store, run))), np.int64, run.suite.size)
    if np.diff(np.sort(hashes)).all():
        return np.arange(run.suite.size, dtype=np.int32)
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    # In order of first appearance, since hashes differ between processes.
    return np.argsort(np.argsort(first)).astype(np.int32)[kind]


def _input_rows(store: Store, run: Run) -> Iterator[list[tuple[str]]]:
    home = store.home(run.run_id)
    sql = "SELECT coalesce(input, 'null') FROM cases WHERE key >= ? AND key < ?"
    for start in range(0, run.suite.size, _BATCH):
        yield home.db.rows(sql, (row_key(home.suite_key, start), row_key(home.suite_key, start + _BATCH)))


def inputs_at(store: Store, run: Run, positions: Positions) -> list[Json]:
    home = store.home(run.run_id)
    sql = "SELECT coalesce(input, 'null') FROM json_each(?) AS wanted CROSS JOIN cases ON cases.key = ? + wanted.value"
    return _decoded(home.db.rows(sql, (to_json(positions.tolist()), row_key(home.suite_key, 0))))


def system_errors(store: Store, run: Run, slots: Positions) -> Iterator[tuple[int, str, str]]:
    """The case's position, the type and the message of the error in each of these slots."""
    columns = "coalesce(json_extract(error, '$.type'), status), coalesce(json_extract(error, '$.message'), '')"
    return _at_slots(store, run, slots, columns)


def evaluator_errors(store: Store, run: Run, slots: Positions, criterion: str) -> Iterator[tuple[int, str]]:
    """The case's position and the evaluator's message in each of these slots."""
    for position, text in _at_slots(store, run, slots, "measurements"):
        yield position, msgspec.json.decode(text).get(criterion, {}).get("rationale") or ""


def short_answers(store: Store, run: Run, slots: Positions, longest: int) -> Iterator[tuple[int, str, str]]:
    """The case's position, and the expected value and output as JSON text, where both may hold a label this short."""
    suite = row_key(store.home(run.run_id).suite_key, 0)
    rest = f"""CROSS JOIN cases ON cases.key = {suite} + wanted.value / {run.repeats}
               WHERE output_preview IS NULL AND expected_preview IS NULL AND output NOT NULL AND expected NOT NULL
               AND (output NOT LIKE '"%' OR length(json_extract(output, '$')) <= {longest})"""
    return _at_slots(store, run, slots, "expected, output", rest)


def _at_slots(store: Store, run: Run, slots: Positions, columns: str, rest: str = "") -> Iterator[Any]:
    home = store.home(run.run_id)
    sql = f"""SELECT wanted.value / {run.repeats}, {columns} FROM json_each(?) AS wanted
              CROSS JOIN observations ON observations.key = ? + wanted.value {rest}"""
    return home.db.stream(sql, (to_json(slots.tolist()), row_key(home.run_key, 0)))


def _decoded(rows: list[tuple[str]]) -> list[Json]:
    return msgspec.json.decode(f"[{','.join([text for (text,) in rows])}]", type=list)
