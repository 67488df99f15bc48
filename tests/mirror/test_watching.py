"""The mirror follows their store while pages are served."""

import shutil
import subprocess
import time

import pytest

from tests.support.mirrored import problems, progress, wait_until
from tests.support.peer import start_peer, write_peer_project
from tests.support.published import PublishedStore, scenarios
from workbench.actions.opening import open_project
from workbench.actions.watching import keep_current, report_damage
from workbench.sources import watch
from workbench.sources.published import mirroring
from workbench.store.cases import all_observations
from workbench.store.database import DamagedStoreError
from workbench.store.gates import newest_gate
from workbench.store.paths import Paths
from workbench.store.runs import find_run, list_runs, read_values
from workbench.store.search import is_indexed, search
from workbench.store.store import Store


def wait_for(paths, expected):
    wait_until(lambda: progress(paths) == expected)


def test_a_store_that_appears_grows_vanishes_and_returns(tmp_path):
    paths = Paths(tmp_path)
    with keep_current(paths):
        with PublishedStore(tmp_path) as published:
            run = published.start(published.suite(scenarios(3)))
            wait_for(paths, [("RUNNING", 0)])
            published.link(run, "c000000", published.answer({"correct": True}))
            wait_for(paths, [("RUNNING", 1)])
            published.finish(run, [published.rate("correct", 1, 3)])
        wait_for(paths, [("DECIDED", 1)])
        paths.folder.rename(tmp_path / "gone")
        with PublishedStore(tmp_path) as published:
            published.whole_run(4)
        wait_for(paths, [("DECIDED", 4)])
        shutil.rmtree(paths.mirror.parent, ignore_errors=True)
        wait_for(paths, [("DECIDED", 4)])
        paths.published.unlink()
        wait_for(paths, [])


def test_events_alone_are_enough(published, monkeypatch):
    monkeypatch.setattr(watch, "TICK_SECONDS", 3600)
    run = published.start(published.suite(scenarios(1)))
    with keep_current(published.paths):
        wait_for(published.paths, [("RUNNING", 0)])

        def finished():
            published.put("runs", run | {"status": "CANCELLED"}, run["id"])
            return progress(published.paths) == [("CANCELLED", 0)]

        wait_until(finished)


def test_the_tick_alone_is_enough_and_a_failure_does_not_end_the_watch(published, monkeypatch):
    failures, catch_up = [RuntimeError("once")], mirroring.catch_up

    def failing_once(paths):
        if failures:
            raise failures.pop()
        catch_up(paths)

    monkeypatch.setattr(watch.Watch, "on_any_event", lambda *_: None)
    monkeypatch.setattr(mirroring, "catch_up", failing_once)
    with keep_current(published.paths):
        wait_for(published.paths, [])
        wait_until(lambda: not failures)
        published.whole_run(2)
        wait_for(published.paths, [("DECIDED", 2)])


def test_a_large_backlog_is_left_to_a_child_and_a_few_cases_are_not(published, monkeypatch):
    children, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *given, **named: children.append(1) or popen(*given, **named))
    published.whole_run(4000)
    run = published.start(published.suite(scenarios(2)))
    with keep_current(published.paths):
        wait_for(published.paths, [("RUNNING", 0), ("DECIDED", 4000)])
        published.link(run, "c000000", published.answer({"correct": True}))
        wait_for(published.paths, [("RUNNING", 1), ("DECIDED", 4000)])
    assert len(children) == 1


def test_damage_that_a_page_meets_is_repaired(published):
    paths = published.paths
    published.whole_run(20)
    mirroring.catch_up(paths)
    with paths.mirror.open("r+b") as file:
        file.seek(file.read().index(b'"answer"') // 16384 * 16384)
        file.write(b"\xff" * 99)

    def observations():
        with Store(paths) as store:
            return [each for run in list_runs(store) for each in all_observations(store, run)]

    with keep_current(paths):
        with pytest.raises(DamagedStoreError) as caught:
            observations()
        assert not report_damage(paths, DamagedStoreError("ours to keep", paths.evidence))
        assert report_damage(paths, caught.value)
        assert len(wait_until(observations)) == 20


def test_the_published_engine_runs_undisturbed_while_we_read_without_rest(peer, tmp_path):
    paths = Paths(write_peer_project(tmp_path / "project", 60, pause=0.02))
    seen = set()
    with start_peer(peer, "run", cwd=paths.root, home=tmp_path / "home") as engine:
        while engine.poll() is None:
            mirroring.catch_up(paths)
            seen.update(progress(paths))
            time.sleep(0.005)
        assert engine.returncode == 0, engine.stdout.read()
    assert any(status == "RUNNING" and 0 < stored < 60 for status, stored in seen)
    assert all(stored == 60 for status, stored in seen if status == "DECIDED")
    with open_project(paths) as store:
        (run,) = list_runs(store)
        assert read_values(store, run).value("routed")[:, 0].tolist() == [n % 10 != 0 for n in range(60)]
        (decision,) = newest_gate(store, run.run_id).decisions
        assert (decision.state, decision.estimate, decision.threshold, problems(store)) == ("PASS", 0.9, 0.6, [])
    with start_peer(peer, "runs", cwd=paths.root, home=tmp_path / "home") as engine:
        assert run.run_id in engine.communicate()[0]


def test_a_large_run_is_indexed_for_search_once_it_is_read(published):
    published.whole_run(40_000)
    with keep_current(published.paths):
        wait_for(published.paths, [("DECIDED", 40_000)])
        with Store(published.paths) as store:
            run = find_run(store, "latest")
            wait_until(lambda: is_indexed(store, run))
            assert search(store, run, "C039999").nonzero()[0].tolist() == [39_999]
