"""The Evidence tab, and reports opened from a file."""

import pytest

from tests.support.browser import client_for
from tests.support.commands import oloproof_json
from tests.support.crawling import text_of
from tests.support.decided import decided_run, floor
from tests.support.runs import NOT_RUN, store_run
from workbench.actions import reporting
from workbench.actions.reporting import report_of, save_report
from workbench.records.cases import Case
from workbench.records.errors import UsageError
from workbench.records.runs import CacheCounts, Provenance
from workbench.store.gates import newest_gate
from workbench.store.paths import Paths
from workbench.store.store import Store
from workbench.web.offline import report_page

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_the_evidence_tab_shows_what_the_decision_rests_on(store):
    source = Provenance("0.9.1", "c0ffee" * 6, git_clean=False)
    run = decided_run(
        store, {"correct": [True] * 30}, floor("correct", 0.5), provenance=source, cache=CacheCounts(7, 23)
    )
    gate, client = newest_gate(store, run.run_id), client_for(store.paths.root)
    text = text_of(client.get("/runs/latest/evidence").text)
    digests = (run.suite.digest, run.system.digest, run.evaluators[0].digest, gate.policy_digest)
    words = ("Clopper-Pearson", "independent draws", "0.9.1", "uncommitted changes", "23 made in this run, 7 reused")
    assert [each for each in (*digests, *words, source.git_commit) if each not in text] == []
    assert client.get("/api/runs/latest/evidence").json["policy_digest"] == gate.policy_digest


@pytest.mark.parametrize("subject", ["run", "selection"])
def test_a_report_draws_its_plots_from_one_file(project, page, tmp_path, subject):
    name, file = project.selection.id if subject == "selection" else "latest", tmp_path / "new" / "report.html"
    oloproof_json("report", name, "--html", file, cwd=project.root)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(file.as_uri())
    page.locator(".chart[data-drawn] .main-svg").first.wait_for()
    assert page.locator(".chart").count() == 2
    assert page.locator("a[href], form").count() == 0
    assert fetched == [file.as_uri()]
    expected = project.selection.answer if subject == "selection" else "Cannot ship: success-floor fails."
    assert expected in page.get_by_role("heading", level=1).inner_text()


def test_users_text_stays_text_and_failures_come_first(store, page, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "MAX_CASES", 2)
    cases = [Case(f"{MARKUP}{index}", MARKUP) for index in range(3)]
    decided_run(store, {MARKUP: [True, True, False]}, floor(MARKUP, 0.5), name=MARKUP, cases=cases)
    save_report(tmp_path / "r.html", report_page(report_of(store, "latest", include_content=True)))
    page.goto((tmp_path / "r.html").as_uri())
    page.locator(".chart[data-drawn]").wait_for()
    assert page.locator("img").count() == 0
    assert page.locator(".reported-case summary code").all_inner_texts() == [f"{MARKUP}2", f"{MARKUP}0"]
    assert page.get_by_text("The first 2 of 3").count() == 1


def test_an_unfinished_run_reports_no_result(store):
    store_run(store, {"correct": [True, NOT_RUN]}, status="CANCELLED", completeness="PARTIAL")
    assert "no result to ship on" in text_of(report_page(report_of(store, "latest")))
    assert "no conclusion to check" in client_for(store.paths.root).get("/runs/latest/evidence").text


def test_a_selection_reports_without_its_runs(project, tmp_path):
    (tmp_path / "bare" / ".oloproof").mkdir(parents=True)
    project.store.paths.bundles.rename(tmp_path / "bare" / ".oloproof" / "bundles")
    with Store(Paths(tmp_path / "bare")) as store:
        assert project.selection.answer in text_of(report_page(report_of(store, project.selection.id)))


def test_a_report_replaces_no_other_kind_of_file(tmp_path):
    (cases := tmp_path / "cases.jsonl").write_text("{}")
    with pytest.raises(UsageError, match="not an HTML file"):
        save_report(cases, "<html>")
    assert cases.read_text() == "{}"
