import random
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.runs import CRASH, EXCLUDED, NOT_RUN, build, store_run
from workbench.records.cases import Case
from workbench.records.errors import NotFoundError, StoreError, UsageError
from workbench.records.suites import suite_of
from workbench.store.cases import all_observations, positions_of, read_cases, runs_with_case
from workbench.store.health import revision
from workbench.store.runs import find_run, list_runs, read_values
from workbench.store.store import Store


def test_batches_in_any_order_read_back_as_one_array(store):
    draw = random.Random(1)
    verdicts = [(draw.random() < 0.7, draw.random() < 0.7) for _ in range(1500)]
    run, cases, observations = build({"ok": verdicts})
    store.writer.put_suite(run.suite, cases)
    store.writer.put_run(run)
    shuffled = draw.sample(observations, len(observations))
    for start in range(0, len(shuffled), 700):
        store.writer.add_observations(run, shuffled[start : start + 700])
    store.writer.add_observations(run, shuffled[:10])

    assert read_values(store, run).value("ok").tolist() == [list(pair) for pair in verdicts]
    assert list(all_observations(store, run)) == observations
    assert find_run(store, "latest").stored_cases == 1500


def test_what_was_not_measured_is_not_zero(store):
    run = store_run(store, {"ok": [True, CRASH, NOT_RUN, EXCLUDED, False]}, usage={"cost_usd": [1, None, 3, 4, 0]})
    values = read_values(store, run)
    np.testing.assert_array_equal(values.value("ok")[:, 0], [1, np.nan, np.nan, np.nan, 0])
    np.testing.assert_array_equal(values.array("cost_usd")[:, 0], [1, np.nan, np.nan, 4, 0])


def test_a_suite_is_the_same_in_any_order_and_with_other_metadata():
    cases = [Case("a", "x", metadata={"k": 1}), Case("b", "y")]
    original = suite_of("s", cases)
    for same in (cases[::-1], [replace(cases[0], metadata={}), cases[1]]):
        assert suite_of("s", same).digest == original.digest
        assert suite_of("s", same).layout != original.layout
    assert suite_of("s", [replace(cases[0], input="z"), cases[1]]).digest != original.digest


def test_runs_are_named_by_id_start_end_or_age(store):
    old = store_run(store, {"ok": [True]}, run_id="run_01AAAX")
    new = store_run(store, {"ok": [True]}, run_id="run_01AABY")
    names = {"latest": new, "latest~1": old, "01aaa": old, "BY": new, "run_01AAAX": old}
    assert {name: find_run(store, name).run_id for name in names} == {n: run.run_id for n, run in names.items()}
    with pytest.raises(UsageError, match="fits 2 runs"):
        find_run(store, "01AA")
    with pytest.raises(NotFoundError):
        find_run(store, "latest~2")
    assert runs_with_case(store, "c000000", 5) == [(new.run_id, 0), (old.run_id, 0)]
    assert positions_of(store, new, ["c000000", "nope"]) == {"c000000": 0}


def test_a_run_without_its_process_is_interrupted(store):
    with store.running("run_1"):
        store_run(store, {"ok": [True, NOT_RUN]}, run_id="run_1", status="RUNNING", completeness="PARTIAL")
        alive = revision(store)
        assert find_run(store, "run_1").status == "RUNNING"
    assert find_run(store, "run_1").status == "INTERRUPTED"
    assert revision(store) != alive


def test_lists_carry_previews_and_odd_text_survives(store):
    run = store_run(store, {"ok": [True, True]}, outputs=["x" * 50_000, "a\0b\ud800"])
    short, odd = (record.observations[0].output for record in read_cases(store, run, [0, 1], previews=True))
    assert len(short) < 300
    assert odd == "a\0b\ufffd"
    assert next(read_cases(store, run, [0])).observations[0].output == "x" * 50_000


def test_a_newer_or_damaged_store_is_refused_and_left_untouched(store):
    store_run(store, {"ok": [True]})
    store.close()
    file = store.paths.evidence
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 99")
    for content, cause in ((file.read_bytes(), "Upgrade"), (b"not a database" * 100, "damaged")):
        file.write_bytes(content)
        for use in (list_runs, lambda opened: opened.writer):
            with Store(store.paths) as opened, pytest.raises(StoreError, match=cause):
                use(opened)
        assert file.read_bytes() == content
