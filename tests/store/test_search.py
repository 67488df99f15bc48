import random

import numpy as np
import pytest

from tests.support.runs import CRASH, store_run
from workbench.records.cases import Case
from workbench.store import search as searching
from workbench.store.search import index_for_search, search
from workbench.store.trigrams import TrigramIndex


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        *[("ПРИВЕТ", [0]), ("本語", [1]), ("100%", [2]), ('"hi"\nb', [3]), ("a_b", []), ("c000004", [4])],
        *[("É*", [5]), ("*é[", [5]), ("ΛΌΓΟΣ", [6]), ("ıSPARTA", [7]), ("STRAßE", [8]), ("boom", [9])],
    ],
)
def test_it_finds_exactly_the_text_in_any_script(store, query, expected, indexed):
    outputs = ["привет мир", "日本語です", "100% axb", {"k": 'say "Hi"\nbye'}, "1000", "café*É["]
    run = store_run(store, {"ok": [True] * 9 + [CRASH]}, outputs=[*outputs, "λόγος", "Isparta", "Straße", ""])
    if indexed:
        index_for_search(store, run)
    assert np.flatnonzero(search(store, run, query)).tolist() == expected


def test_the_index_loses_no_match(store, monkeypatch):
    monkeypatch.setattr(searching, "BLOCK_BYTES", 150)
    monkeypatch.setattr(searching, "_PART_ROWS", 40)
    draw = random.Random(4)

    def text():
        return "".join(draw.choices("ghGHжЖяЯ語 %_*[", k=draw.randint(0, 40)))

    cases = [Case(f"c{n}", text(), text()) for n in range(203)]
    outputs = [text() for _ in cases]
    run = store_run(store, {"ok": [(True, False)] * len(cases)}, cases=cases, outputs=outputs)
    index_for_search(store, run)
    texts = [(case.input, case.expected, output) for case, output in zip(cases, outputs, strict=True)]
    queries = [draw.choice(each)[-draw.randint(1, 9) :].swapcase() for each in texts]
    for query in filter(None, queries):
        expected = [any(query.lower() in part.lower() for part in each) for each in texts]
        assert search(store, run, query).tolist() == expected, query


def test_the_index_rules_out_blocks():
    blocks = ["a late parcel", "the Refund was sent", "возврат отправлен", "no refunds"]
    index = TrigramIndex.of(1, blocks)
    found = [index.blocks_with([query]).tolist() for query in ("REFUND", "Возврат", "invoice", "re")]
    assert found == [[1, 3], [2], [], [0, 1, 2, 3]]
