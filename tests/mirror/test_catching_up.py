"""The mirror ends up right whatever happens to their store, to itself or to the process that writes it."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.support.commands import oloproof_json
from tests.support.mirrored import contents, problems, progress, wait_until
from tests.support.published import PublishedStore, scenarios
from workbench.actions.opening import open_project
from workbench.sources.published import copying
from workbench.sources.published.mirroring import Lag, catch_up, lag
from workbench.store.gates import read_gates
from workbench.store.health import read_health, revision
from workbench.store.paths import Paths
from workbench.store.runs import list_runs
from workbench.store.store import Store
from workbench.store.writer import Writer

WHOLE_STORE = [("store.sqlite", "")]
# In small batches, so that a kill can fall between any two steps.
MIRRORING = """
import sys
from pathlib import Path
import sqlite_utils
from workbench.sources.published import copying, mirroring
from workbench.store.paths import Paths
copying._BATCH_CASES = 16
print(flush=True)
mirroring.catch_up(Paths(Path(sys.argv[1])))
"""


def closed_store(root, *sizes):
    with PublishedStore(root) as published:
        for size in sizes:
            published.whole_run(size)
    return published.paths


def mirrored(paths):
    with open_project(paths) as store:
        return contents(store)


def rebuilt(paths):
    shutil.rmtree(paths.mirror.parent)
    return mirrored(paths)


def start_mirroring(paths):
    process = subprocess.Popen([sys.executable, "-c", MIRRORING, paths.root], stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def test_a_project_without_their_store_gets_no_files(tmp_path):
    assert mirrored(Paths(tmp_path)) == []
    assert list(tmp_path.iterdir()) == []


def test_step_by_step_gives_the_same_as_all_at_once_and_no_change_writes_nothing(published):
    cases = scenarios(40)
    runs = [published.start(published.suite(cases)) for _ in range(2)]
    draw = random.Random(1)
    work = [(run, case["id"]) for run in runs for case in cases]
    for run, case_id in draw.sample(work, len(work)):
        published.link(run, case_id, published.answer({"correct": draw.random() < 0.5}))
        if draw.random() < 0.2:
            catch_up(published.paths)
    for run in runs:
        published.finish(run, [published.rate("correct", 20, 40)])
    assert mirrored(published.paths) == rebuilt(published.paths)
    assert progress(published.paths) == [("DECIDED", 40)] * 2
    with open_project(published.paths) as first:
        before = revision(first)
    with open_project(published.paths) as second:
        assert (revision(second), lag(published.paths)) == (before, Lag.NONE)


def test_headers_and_gates_come_first_and_then_the_newest_run(tmp_path, monkeypatch):
    paths, seen, commit = closed_store(tmp_path, 64, 32), [], Writer.put_suite

    def look(*arguments):
        with Store(paths) as store:
            runs = [(run.stored_cases, len(read_gates(store, run.run_id))) for run in list_runs(store)]
            seen.append((runs, read_health(store).mirroring))
        commit(*arguments)

    monkeypatch.setattr(copying, "_BATCH_CASES", 16)
    monkeypatch.setattr(Writer, "put_suite", look)
    catch_up(paths)
    assert seen[-2:] == [([(0, 1), (0, 1)], (0, 96)), ([(32, 1), (0, 1)], (32, 96))]


@pytest.mark.parametrize("size", [3, 5, 9])
@pytest.mark.parametrize("replace", [shutil.copyfile, os.replace], ids=["same inode", "renamed over"])
def test_a_replaced_store_leaves_nothing_of_the_old_one(tmp_path, replace, size):
    paths, other = closed_store(tmp_path / "a", 5), closed_store(tmp_path / "b", size)
    expected = mirrored(other)
    catch_up(paths)
    replace(other.published, paths.published)
    assert mirrored(paths) == expected


def test_an_older_copy_restored_takes_the_newer_runs_away(tmp_path):
    paths = closed_store(tmp_path, 5)
    older = paths.published.read_bytes()
    catch_up(closed_store(tmp_path, 6))
    paths.published.write_bytes(older)
    assert [run.suite.size for run, *_ in mirrored(paths)] == [5]


def test_a_deleted_or_emptied_store_has_no_runs(tmp_path):
    paths = closed_store(tmp_path, 5)
    catch_up(paths)
    paths.published.write_bytes(b"")
    with open_project(paths) as store:
        assert (list_runs(store), problems(store), read_health(store).mirroring) == ([], [], None)
    assert len(mirrored(closed_store(tmp_path, 5))) == 1
    paths.published.unlink()
    assert (mirrored(paths), paths.mirror.exists()) == ([], False)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "malformed"),
        (lambda data: b"not a database " * 500, "not a database"),
        (lambda data: data[:63] + b"\x09" + data[64:], "format 9"),
    ],
)
def test_an_unreadable_store_is_reported_until_it_is_restored(tmp_path, spoil, cause):
    paths = closed_store(tmp_path, 50)
    good, expected = paths.published.read_bytes(), mirrored(paths)
    paths.published.write_bytes(spoil(good))
    with open_project(paths) as store:
        assert (problems(store), contents(store)) == (WHOLE_STORE, expected)
        assert cause in read_health(store).problems[0].message
    assert (paths.published.read_bytes(), lag(paths)) == (spoil(good), Lag.NONE)
    paths.published.write_bytes(good)
    with open_project(paths) as store:
        assert (problems(store), contents(store)) == ([], expected)


def test_a_damaged_page_of_their_store_costs_only_its_own_rows(tmp_path):
    paths = closed_store(tmp_path, 300)
    good = paths.published.read_bytes()
    overwrite(paths.published, good.index(b'"scenario_id":"c000150"') // 4096 * 4096, b"\xff" * 4096)
    with open_project(paths) as store:
        lost = 300 - list_runs(store)[0].stored_cases
        assert 0 < lost <= read_health(store).problem_count < 20


@pytest.mark.parametrize("damage", ["garbage", "truncated", "newer format", "no tables"])
def test_a_damaged_mirror_is_rebuilt(tmp_path, damage):
    paths = closed_store(tmp_path, 20)
    expected = mirrored(paths)
    if damage in ("garbage", "truncated"):
        paths.mirror.write_bytes(b"garbage " * 999 if damage == "garbage" else paths.mirror.read_bytes()[:40_000])
    else:
        with closing(sqlite3.connect(paths.mirror)) as db:
            db.execute("DROP TABLE meta" if damage == "no tables" else "PRAGMA user_version = 99")
    assert mirrored(paths) == expected


def test_a_command_recovers_from_damage_that_only_its_reading_meets(tmp_path):
    paths = closed_store(tmp_path, 20)
    expected = oloproof_json("runs", cwd=tmp_path)
    overwrite(
        paths.mirror,
        paths.mirror.read_bytes().index(b'"origin":"published","created_at"') // 16384 * 16384,
        b"\xff" * 99,
    )
    assert lag(paths) is Lag.NONE
    assert oloproof_json("runs", cwd=tmp_path) == expected


def test_a_read_only_project_is_mirrored_elsewhere(tmp_path, monkeypatch):
    paths = closed_store(tmp_path, 5)
    paths.folder.chmod(0o555)
    # The superuser may write anywhere, so it is told what others would find.
    monkeypatch.setattr(os, "access", lambda path, _: not path.is_relative_to(tmp_path))
    try:
        assert len(mirrored(paths)) == 1
    finally:
        paths.folder.chmod(0o755)
    assert paths.mirror.is_relative_to(paths.private)
    assert not paths.evidence.parent.exists()


def test_several_processes_at_once(tmp_path):
    paths = closed_store(tmp_path, 400, 400)
    processes = [start_mirroring(paths) for _ in range(3)]
    found = mirrored(paths)
    assert [(each.communicate(), each.returncode)[1] for each in processes] == [0, 0, 0]
    assert found == mirrored(paths) == rebuilt(paths)


def test_kills_at_random_moments_lose_and_repeat_nothing(tmp_path):
    paths = closed_store(tmp_path, 1500, 1500)
    draw, interrupted = random.Random(2), 0
    for _ in range(6):
        before = progress(paths)
        with start_mirroring(paths) as process:
            wait_until(lambda before=before: progress(paths) != before or process.poll() is not None)
            time.sleep(draw.uniform(0, 0.03))
            process.kill()
        interrupted += 0 < sum(stored for _, stored in progress(paths)) < 3000
    assert interrupted
    assert mirrored(paths) == rebuilt(paths)
