"""SIGKILL at 100 seeded moments: what was acknowledged is kept, nothing is half there, and the store opens."""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from tests.support.forked import Forked, command, forked, posix
from tests.support.mirrored import contents, progress
from tests.support.projects import Project
from tests.support.stocked import publish, write_results
from workbench.actions.label_sheets import import_sheet
from workbench.actions.opening import open_project
from workbench.records.labels import Label
from workbench.store.bundles import list_selections
from workbench.store.cases import all_observations
from workbench.store.paths import Paths
from workbench.store.runs import find_run, list_runs
from workbench.store.store import Store

pytestmark = posix
KILLS = 20


def kills(folder, work, *, begun, seconds, before=lambda turn: None):
    """Kill `work` within `seconds` of when `begun` says that it writes. Yields its whole lines and the store."""
    draw = random.Random(seconds)
    for turn in range(KILLS):
        before(turn)
        child = Forked(*work, cwd=folder)
        while child.process.is_alive() and not begun(child):
            time.sleep(0.001)
        child.process.join(draw.uniform(0, seconds))
        child.process.kill()
        done = child.wait()
        assert "Error" not in done.stderr, done.stderr
        with Store(Paths(folder)) as store:
            assert all(db.scalar("PRAGMA integrity_check") == "ok" for db in store.databases)
            yield done.stdout.split("\n")[:-1], store


def has_printed(child):
    return child.printed


def without_store(folder):
    shutil.rmtree(Paths(folder).evidence.parent, ignore_errors=True)


def test_a_run(tmp_path):
    app = "import time\ndef answer(n):\n    time.sleep(0.002)\n    return f'answer {n}'\n"
    project, acknowledged, cut_short = Project(tmp_path, app, size=1000), 0, 0
    for lines, store in kills(tmp_path, (command, "run", "--json", "--no-cache"), begun=has_printed, seconds=0.35):
        events = [json.loads(line) for line in lines]
        # The run's own process ends a moment after the command's.
        while (run := find_run(store, events[0]["run_id"])).status == "RUNNING":
            time.sleep(0.005)
        stored = {each.position: each.output for each in all_observations(store, run)}
        said = {int(each["scenario_id"][1:]) for each in events if each["type"] == "case_executed"}
        assert said <= stored.keys()
        assert stored == {n: f"answer {n}" for n in stored}
        assert run.stored_cases == len(stored)
        assert run.status == "INTERRUPTED" or len(stored) == 1000
        assert run.status != "INTERRUPTED" or events[-1]["type"] != "run_finished"
        acknowledged, cut_short = acknowledged + len(said), cut_short + (run.status == "INTERRUPTED")
    assert acknowledged and cut_short
    assert forked("run", cwd=tmp_path).returncode == 0
    assert project.runs()[0].stored_cases == 1000


def test_an_import_into_a_new_or_a_used_store(tmp_path):
    def before(turn):
        if turn % 2 == 0:
            without_store(tmp_path)
        write_results(tmp_path / "a.csv", 3000 + turn)
        write_results(tmp_path / "b.csv", 3000 + turn, every=7)

    def begun(child):
        return Paths(tmp_path).evidence.exists()

    work, cut_short = (command, "scores", "import", "a.csv", "b.csv", "--json"), 0
    for lines, store in kills(tmp_path, work, begun=begun, seconds=0.25, before=before):
        runs = list_runs(store)
        assert len(runs) % 2 == 0
        assert all(run.stored_cases == run.suite.size == run.metrics[0].n_observed for run in runs)
        assert {each["run_id"] for line in lines for each in json.loads(line)["runs"]} <= {run.run_id for run in runs}
        cut_short += not lines
    assert cut_short
    assert forked(*work[1:], cwd=tmp_path).returncode == 0


def save_selections():
    """One after another, each under a policy of its own."""
    from workbench.cli.main import cli

    for threshold in count(len(list(Paths(Path.cwd()).bundles.glob("*"))) + 1000):
        Path("release.yaml").write_text(f"rules: [{{id: good, metric: right, min: 0.{threshold}}}]", encoding="utf-8")
        cli(["select", "--save", "--json"], standalone_mode=False)


def test_saving_selections(stocked):
    acknowledged = set()
    for lines, store in kills(stocked, (save_selections,), begun=has_printed, seconds=0.05):
        acknowledged |= {json.loads(line)["id"] for line in lines}
        saved, unreadable = list_selections(store.paths)
        assert not unreadable
        assert acknowledged <= {each.selection.id for each in saved}
    assert len(acknowledged) >= KILLS


def label_sheets():
    """The same sheet of 50 verdicts, under one name after another."""
    sheet = Path("labels.csv").read_text(encoding="utf-8")
    with Store(Paths(Path.cwd())) as store:
        for _ in count():
            name = f"synthetic-{time.time_ns()}"
            Path("next.csv").write_text(sheet.replace(",synthetic,", f",{name},"), encoding="utf-8")
            import_sheet(store, Path("next.csv"), name)
            print(name)


def test_labelling(stocked):
    acknowledged = set()
    sql = "SELECT json_extract(body, '$.labelled_by'), count(*) FROM records WHERE kind = ? GROUP BY 1"
    for lines, store in kills(stocked, (label_sheets,), begun=has_printed, seconds=0.05):
        acknowledged |= set(lines)
        with closing(sqlite3.connect(store.paths.evidence)) as db:
            labels = dict(db.execute(sql, (Label.KIND,)))
        assert acknowledged <= labels.keys()
        assert set(labels.values()) == {50}
    assert len(acknowledged) >= KILLS


def test_mirroring(tmp_path):
    paths = Paths(tmp_path)
    for _ in range(2):
        publish(tmp_path, 600)
    theirs = paths.published.read_bytes()
    with open_project(paths) as store:
        whole = contents(store)

    def before(turn):
        # Every other kill falls on the repair of the one before.
        if turn % 2 == 0:
            without_store(tmp_path)

    behind = 0
    found = kills(tmp_path, (command, "runs"), begun=lambda child: paths.mirror.exists(), seconds=0.08, before=before)
    for turn, _ in enumerate(found):
        behind += sum(stored for _, stored in progress(paths)) < 1200
        if turn % 2:
            with open_project(paths) as store:
                assert contents(store) == whole
    assert behind
    assert paths.published.read_bytes() == theirs
