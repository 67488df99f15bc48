"""A small synthetic project with something for every command to do."""

import csv
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.forked import forked
from tests.support.labels import judged_run
from tests.support.projects import Project
from tests.support.published import PublishedStore
from workbench.store.paths import Paths

APP = 'def answer(n):\n    return "yes" if n % 10 else "no"\n'
POLICY = "rules: [{id: good, metric: right, min: 0.5}]\n"
READING = [
    ("runs",),
    ("inspect", "latest"),
    ("inspect", "latest", "--failures"),
    ("diagnose", "latest"),
    ("compare", "latest", "latest~1"),
    ("gate", "latest"),
    ("plan", "latest"),
    ("select", "select.yaml"),
    ("push", "latest", "--dry-run"),
]
WRITING = [
    ("run",),
    ("scores", "import", "new.csv"),
    ("labels", "import", "labels.csv"),
    ("select", "select.yaml", "--save"),
]


def write_results(path, size, every=10):
    rows = "".join(f"c{n},question {n},{n % every != 0}\n" for n in range(size))
    path.write_text(f"id,input,right\n{rows}", encoding="utf-8")


def fill_in(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"passed": "pass", "labelled_by": "synthetic"} for row in rows)


def write_selection(folder, runs):
    names = ", ".join(f"system_{index}: {run_id}" for index, run_id in enumerate(runs))
    text = f"select:\n  candidates: {{{names}}}\n  objective: {{metric: right, direction: maximize}}\n"
    (folder / "select.yaml").write_text(text, encoding="utf-8")


def stock(folder):
    """A judged run with a filled-in sheet, then two imported runs and their select file. Nothing is published."""
    project = Project(folder, APP, size=60)
    with project.store() as store:
        judged_run(store, [True] * 60)
    assert forked("labels", "export", "latest", cwd=folder).returncode == 0
    fill_in(folder / "labels.csv")
    project.write("release.yaml", POLICY)
    for name, every in (("a", 10), ("b", 5), ("new", 7)):
        write_results(folder / f"{name}.csv", 60, every)
    imported = forked("scores", "import", "a.csv", "b.csv", "--json", cwd=folder).document
    write_selection(folder, [each["run_id"] for each in imported["runs"]])
    return folder


def publish(folder, size=40):
    """Add a run of the published engine, older than the others."""
    theirs = PublishedStore(folder)
    run, _ = theirs.whole_run(size)
    theirs.put("runs", run | {"created_at": "2020-01-01T00:00:00Z"}, run["id"])
    theirs.db.close()


def leave_wal(folder):
    """As a killed writer does: one more commit, the removal of the judged run, is in the WAL alone."""
    evidence = Paths(folder).evidence
    with closing(sqlite3.connect(evidence, isolation_level=None)) as db:
        db.execute("DELETE FROM runs WHERE key = 1")
        left = {file: file.read_bytes() for file in evidence.parent.glob("evidence.sqlite*")}
    for file, content in left.items():
        file.write_bytes(content)


def snapshot(folder):
    """The store's files, but for those that SQLite's readers share."""
    files = (file for file in Paths(folder).evidence.parent.glob("evidence*") if not file.name.endswith("-shm"))
    return {file.name: content for file in files if (content := file.read_bytes())}


@pytest.fixture(scope="session")
def stocked_once(tmp_path_factory):
    return stock(tmp_path_factory.mktemp("stocked"))


@pytest.fixture
def stocked(stocked_once, tmp_path):
    return shutil.copytree(stocked_once, tmp_path / "project")
