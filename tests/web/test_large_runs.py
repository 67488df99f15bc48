"""Runs so large that their slow pages are worked out ahead of time. Here, that is any of over 100 cases."""

import io
import json
import threading
import time
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.support.browser import client_for
from tests.support.commands import oloproof
from tests.support.projects import Project
from tests.support.runs import store_run
from workbench.actions import memo, preparing
from workbench.actions.importing import import_files
from workbench.cli.main import cli
from workbench.records.cases import Case
from workbench.records.gates import Comparison
from workbench.store.attached import read_attached
from workbench.store.runs import find_run

NAVIGATING = {"Sec-Fetch-Mode": "navigate"}
WAITING = 'data-revision="waiting"'
DIAGNOSIS, COMPARE = "/runs/latest/diagnosis", "/compare?candidate=latest&baseline=latest~1"


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(memo, "LARGE_CASES", 100)


def shown_after_restart(root, path):
    memo._memory.clear()
    response = client_for(root).get(path, headers=NAVIGATING)
    assert response.status_code == 200
    return response.text


def test_an_import_prepares_its_diagnosis_and_its_comparison(store, tmp_path):
    for name, broken in (("old", 0), ("new", 40)):
        rows = [
            {"id": n, "input": f"{'refund' if n < 50 else 'parcel'} {n}", "ok": n >= broken, "polite": n % 9 > 0}
            for n in range(200)
        ]
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        import_files(store, [tmp_path / f"{name}.jsonl"])
    root = store.paths.root
    diagnosis, comparison = (shown_after_restart(root, path) for path in (DIAGNOSIS, COMPARE))
    assert WAITING not in diagnosis + comparison + shown_after_restart(root, f"{DIAGNOSIS}?criterion=polite")
    assert "field=input_word&amp;value=refund" in diagnosis
    assert client_for(root).get(f"/api{COMPARE}").json["differences"][0]["estimate"] == -40 / 200
    assert client_for(root).get("/api/runs/latest/cases?field=input_word&value=refund").json["total"] == 50
    assert read_attached(store, Comparison) == []
    assert WAITING in shown_after_restart(root, "/compare?candidate=latest~1&baseline=latest")


def test_a_run_prepares_its_diagnosis(tmp_path):
    app = """
        from workbench.actions import memo
        memo.LARGE_CASES = 100
        def answer(n): return "yes" if n % 3 else "no"
    """
    Project(tmp_path, app, size=120)
    assert oloproof("run", cwd=tmp_path).returncode == 0
    assert WAITING not in shown_after_restart(tmp_path, DIAGNOSIS)


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, MemoryError, OSError])
def test_an_import_is_reported_and_gated_whatever_stops_the_preparing(tmp_path, monkeypatch, trouble):
    monkeypatch.setattr(preparing, "index_for_search", stopped := Mock(side_effect=trouble))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("id,ok\n" + "".join(f"{n},false\n" for n in range(200)))
    (tmp_path / "release.yaml").write_text("rules: [{id: floor, metric: ok, min: 0.5}]")
    done = CliRunner().invoke(cli, ["scores", "import", "a.csv", "--policy", "release.yaml", "--json"])
    assert (stopped.called, done.exit_code, len(json.loads(done.stdout)["runs"])) == (True, 1, 1)


def test_an_upload_is_prepared_by_another_process(store, monkeypatch):
    monkeypatch.setattr(preparing, "index_for_search", here := Mock())
    client = client_for(store.paths.root)
    rows = "id,input,ok\n" + "".join(f"{n},parcel {n},true\n" for n in range(40_000))
    preview = client.post("/import", data={"files": (io.BytesIO(rows.encode()), "a.csv")}).location
    assert client.post(preview).location.startswith("/runs/")
    deadline = time.monotonic() + 60
    while preparing.needs_preparing(store, find_run(store, "latest")):
        assert time.monotonic() < deadline and not here.called
        time.sleep(0.05)


@pytest.fixture
def unprepared(store):
    cases = [Case(f"c{n}", f"question {n}", "yes", {"topic": "billing" if n < 50 else "other"}) for n in range(200)]
    for broken in (0, 40):
        store_run(store, {"ok": [n >= broken for n in range(200)]}, cases=cases)
    return store.paths.root


@pytest.mark.parametrize("path", [DIAGNOSIS, COMPARE])
def test_only_the_first_visit_waits_and_it_shows_what_later_ones_do(unprepared, path):
    assert WAITING in shown_after_restart(unprepared, path)
    first = client_for(unprepared).get(f"/api{path}", headers=NAVIGATING).json
    assert WAITING not in shown_after_restart(unprepared, path)
    assert client_for(unprepared).get(f"/api{path}").json == first


def test_a_known_comparison_does_not_outlive_its_policy(unprepared):
    client = client_for(unprepared)
    assert client.get(f"/api{COMPARE}").json["gate"] is None
    (unprepared / "release.yaml").write_text("rules: [{id: no-worse, metric: ok, kind: non_inferiority, margin: 0.02}]")
    assert [each["state"] for each in client.get(f"/api{COMPARE}").json["gate"]["decisions"]] == ["FAIL"]


def test_the_waiting_page_fills_itself_in(unprepared, page):
    server = make_server("127.0.0.1", 0, client_for(unprepared).application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        assert WAITING in page.goto(f"http://127.0.0.1:{server.server_port}{DIAGNOSIS}").text()
        expect(page.locator("main")).to_contain_text("topic is billing")
    finally:
        page.close()
        server.shutdown()


def test_a_known_comparison_does_not_outlive_the_baselines_header(unprepared, store):
    client = client_for(unprepared)
    assert client.get(f"/api{COMPARE}").json["warnings"] == []
    baseline = find_run(store, "latest~1")
    store.writer.put_run(replace(baseline, evaluators=(replace(baseline.evaluators[0], digest="another"),)))
    assert "different evaluators" in client.get(f"/api{COMPARE}").json["warnings"][0]
