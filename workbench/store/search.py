"""Full-text search within a run: any part of a word, in any script, whatever its letter case."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.records.jsontext import to_json
from workbench.records.runs import Run
from workbench.records.values import Mask, Positions
from workbench.store.database import Database
from workbench.store.derived import keep_index, read_index
from workbench.store.schema import row_key
from workbench.store.store import Store
from workbench.store.trigrams import BLOCK_BYTES, TrigramIndex

# SQLite scans without the interpreter's lock, so parts of a large run are scanned side by side.
_PART_ROWS = 25_000
_THREADS = 4
_SAMPLED_ROWS = 500


class _Bodies(NamedTuple):
    """A suite's cases, or a run's observations."""

    path: Path
    table: str
    columns: tuple[str, ...]
    first_key: int
    rows: int
    rows_per_case: int
    index_id: str

    def in_blocks(self, block_rows: int) -> str:
        """SQL for the rows of the blocks that a JSON parameter lists."""
        start = f"{self.first_key} + block.value * {block_rows}"
        return f"""FROM json_each(?) AS block CROSS JOIN {self.table} AS body
                   ON body.key >= {start} AND body.key < {start} + {block_rows}"""


def search(store: Store, run: Run, text: str) -> Mask:
    """The cases whose id, input, expected value, output or error holds the text."""
    found = np.zeros(run.suite.size, np.bool_)
    with ThreadPoolExecutor(_THREADS) as pool:
        scans = []
        for bodies in _bodies_of(store, run):
            index = read_index(store, bodies.index_id)
            block_rows = index.block_rows if index else _PART_ROWS
            blocks = index.blocks_with(_pieces(text)) if index else np.arange(-(-bodies.rows // block_rows))
            step = max(1, _PART_ROWS // block_rows)
            parts = (blocks[start : start + step] for start in range(0, len(blocks), step))
            scans += [pool.submit(_scan, bodies, part, block_rows, text) for part in parts]
        for scan in scans:
            found[scan.result()] = True
    return found


def index_for_search(store: Store, run: Run) -> None:
    """Of a run that has ended. Without this, a search reads every row and finds the same."""
    lacking = [each for each in _bodies_of(store, run) if read_index(store, each.index_id) is None]
    with ThreadPoolExecutor(_THREADS) as pool:
        for bodies, index in zip(lacking, pool.map(_index_of, lacking), strict=True):
            keep_index(store, bodies.index_id, index)


def is_indexed(store: Store, run: Run) -> bool:
    return all(read_index(store, each.index_id) for each in _bodies_of(store, run))


def _bodies_of(store: Store, run: Run) -> list[_Bodies]:
    home = store.home(run.run_id)
    tables = (
        ("cases", ("case_id", "input", "expected"), home.suite_key, 1, run.suite.layout),
        ("observations", ("output", "error"), home.run_key, run.repeats, run.run_id),
    )
    path, size = home.db.path, run.suite.size
    return [
        _Bodies(path, table, columns, row_key(key, 0), size * per_case, per_case, f"{path.stem}/{owner}")
        for table, columns, key, per_case, owner in tables
    ]


def _scan(bodies: _Bodies, blocks: Positions, block_rows: int, text: str) -> Positions:
    # Bodies are stored as JSON, where quotes and line breaks are escaped.
    in_json, in_id = _tests(to_json(text)[1:-1]), _tests(text.replace("\0", "\ufffd"))
    tests = [(column, *test) for column in bodies.columns for test in (in_id if column == "case_id" else in_json)]
    matches = " OR ".join(f"{column} {operator}" for column, operator, _ in tests)
    sql = f"SELECT group_concat(body.key & 0xFFFFFFFF) {bodies.in_blocks(block_rows)} WHERE {matches}"
    with closing(Database(bodies.path)) as db:
        slots = db.scalar(sql, (to_json(blocks.tolist()), *(pattern for *_, pattern in tests)))
    return np.fromstring(slots or "", np.intp, sep=",") // bodies.rows_per_case


def _index_of(bodies: _Bodies) -> TrigramIndex:
    joined = ", ".join(f"group_concat({column}, '')" for column in bodies.columns)
    with closing(Database(bodies.path)) as db:

        def text_of(blocks: list[int], block_rows: int) -> str:
            (columns,) = db.rows(f"SELECT {joined} {bodies.in_blocks(block_rows)}", (str(blocks),))
            return "".join(filter(None, columns))

        sampled = list(range(0, bodies.rows, max(1, bodies.rows // _SAMPLED_ROWS)))
        row_bytes = len(text_of(sampled, 1).encode()) / len(sampled)
        block_rows = max(1, round(BLOCK_BYTES / max(row_bytes, 1)))
        blocks = range(-(-bodies.rows // block_rows))
        return TrigramIndex.of(block_rows, (text_of([block], block_rows) for block in blocks))


def _pieces(text: str) -> list[str]:
    """The stretches of the text that every match holds as they are, letter case aside."""

    def is_fixed(letter: str) -> bool:
        return to_json(letter)[1:-1] == letter and len({form.casefold() for form in _cases_of(letter)}) == 1

    return ["".join(letters) for fixed, letters in groupby(text, is_fixed) if fixed]


def _tests(text: str) -> list[tuple[str, str]]:
    """Operators and their patterns, of which a text that holds this one meets at least one."""
    # LIKE is the quicker, but ignores case only in ASCII.
    if all(letter.isascii() or len(_cases_of(letter)) == 1 for letter in text):
        return [(r"LIKE ? ESCAPE '\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%")]
    # GLOB finds a plain first letter several times sooner than one of a set.
    rest = "".join(map(_one_of, map(_cases_of, text[1:])))
    return [("GLOB ?", f"*{_one_of(first)}{rest}*") for first in _cases_of(text[0])]


def _one_of(letters: str) -> str:
    return f"[{letters}]" if len(letters) > 1 or letters in "*?[" else letters


def _cases_of(letter: str) -> str:
    forms = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    if "σ" in forms:
        forms.add("ς")
    return "".join(sorted(form for form in forms if len(form) == 1))
