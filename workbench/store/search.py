"""Full-text search within a run: any part of a word, in any script, whatever its letter case.

It scans. An index that finds parts of words would triple the store and slow every run to speed up a
search that takes a tenth of a second at 100,000 cases.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from workbench.records.jsontext import to_json
from workbench.records.runs import Run
from workbench.records.values import Mask, Positions
from workbench.store.database import Database
from workbench.store.schema import row_key
from workbench.store.store import Store

# SQLite scans without the interpreter's lock, so parts of a large run are scanned side by side.
_PART_ROWS = 25_000
_THREADS = 4


def search(store: Store, run: Run, text: str) -> Mask:
    """The cases whose id, input, expected value, output or error holds the text."""
    home = store.home(run.run_id)
    # Bodies are stored as JSON, where quotes and line breaks are escaped.
    operator, in_json = _matcher(to_json(text)[1:-1])
    _, in_id = _matcher(text.replace("\0", "\ufffd"))
    tables = (
        ("cases", home.suite_key, 1, {"case_id": in_id, "input": in_json, "expected": in_json}),
        ("observations", home.run_key, run.repeats, {"output": in_json, "error": in_json}),
    )
    found = np.zeros(run.suite.size, np.bool_)
    with ThreadPoolExecutor(_THREADS) as pool:
        scans = []
        for table, owner, per_case, patterns in tables:
            matches = " OR ".join(f"{column} {operator}" for column in patterns)
            sql = f"SELECT group_concat(key & 0xFFFFFFFF) FROM {table} WHERE key >= ? AND key < ? AND ({matches})"
            for start in range(0, run.suite.size * per_case, _PART_ROWS):
                keys = row_key(owner, start), row_key(owner, start + _PART_ROWS)
                scans.append((per_case, pool.submit(_scan, home.db.path, sql, (*keys, *patterns.values()))))
        for per_case, scan in scans:
            found[scan.result() // per_case] = True
    return found


def _scan(path: Path, sql: str, parameters: tuple[object, ...]) -> Positions:
    with closing(Database(path)) as db:
        return np.fromstring(db.scalar(sql, parameters) or "", np.intp, sep=",")


def _matcher(text: str) -> tuple[str, str]:
    # LIKE is the quicker, but ignores case only in ASCII.
    if all(letter.isascii() or len(_cases_of(letter)) == 1 for letter in text):
        return r"LIKE ? ESCAPE '\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%"
    classes = (f"[{cases}]" if len(cases := _cases_of(each)) > 1 or each in "*?[" else each for each in text)
    return "GLOB ?", "*" + "".join(classes) + "*"


def _cases_of(letter: str) -> str:
    forms = {letter, letter.lower(), letter.upper(), letter.upper().lower()}
    if "σ" in forms:
        forms.add("ς")
    return "".join(sorted(form for form in forms if len(form) == 1))
