"""People's labels, and the answers that they are about."""

from collections.abc import Iterator, Sequence

import msgspec

from workbench.records.cases import Case, Observation
from workbench.records.labels import Label
from workbench.records.runs import Run
from workbench.store.cases import OBSERVATION_COLUMNS, observation_from
from workbench.store.schema import row_key
from workbench.store.store import Store

_IDS_AT_ONCE = 500
_ANSWERS = f"""
    WITH wanted AS (
        SELECT case_id, input, expected, ? + (key & 0xFFFFFFFF) * ? AS first FROM cases
        WHERE key >> 32 = ? AND case_id IN ({{}})
    )
    SELECT case_id, input, expected, {OBSERVATION_COLUMNS}
    FROM wanted CROSS JOIN observations ON key >= first AND key < first + ? WHERE status = 'OK'"""


def put_labels(store: Store, labels: Sequence[Label]) -> None:
    """All or none, and on the disk before this returns: a person's verdict cannot be recomputed."""
    store.writer.db.rows("PRAGMA synchronous = FULL")
    with store.writer.transaction():
        for label in labels:
            store.writer.put(label)


def read_answers(store: Store, run: Run, case_ids: Sequence[str]) -> Iterator[tuple[Case, Observation]]:
    """Each repeat of these cases that the run answered. The cases come without their metadata and group."""
    home = store.home(run.run_id)
    for start in range(0, len(case_ids), _IDS_AT_ONCE):
        ids = case_ids[start : start + _IDS_AT_ONCE]
        parameters = (row_key(home.run_key, 0), run.repeats, home.suite_key, *ids, run.repeats)
        for case_id, given, expected, *row in home.db.stream(_ANSWERS.format(",".join("?" * len(ids))), parameters):
            case = Case(case_id, given and msgspec.json.decode(given), expected and msgspec.json.decode(expected))
            yield case, observation_from(row, run.repeats)
