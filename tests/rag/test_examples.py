import pytest

from tests.support.agreement import assert_slices_find_their_cases
from tests.support.browser import client_for
from tests.support.commands import oloproof
from tests.support.crawling import crawl, text_of
from tests.support.published import unpack
from tests.support.staged import edit
from workbench.actions.diagnosing import diagnose_run
from workbench.actions.intervening import Change, intervene
from workbench.actions.opening import open_project
from workbench.actions.running import read_request
from workbench.actions.starting import start_project
from workbench.records.conditions import Condition
from workbench.store.paths import Paths
from workbench.store.runs import list_runs


def test_the_rag_example_shows_every_label_and_can_be_improved(store, tmp_path, run_project):
    start_project(tmp_path, "rag")
    run, change = run_project(), Change("reranker", "app:by_last_sentence")
    gold, reranked = intervene(store, read_request(tmp_path / "oloproof.yaml"), run, "right_answer", change)
    assert min(gold.counts.values()) >= 5
    assert reranked.confirmed
    assert [each.id for each in diagnose_run(store, run).interventions] == [gold.id, reranked.id]
    assert_slices_find_their_cases(store, run)
    pages = crawl(client_for(tmp_path), f"/runs/{run.run_id}/diagnosis")
    assert {each.status_code for each in pages.values()} == {200}
    assert f"/runs/{gold.child_run_ids[0]}" in pages
    assert "Context assembly loss" in text_of(pages[f"/runs/{run.run_id}/diagnosis"].text)
    edit(tmp_path / "app.py", "SKIP_SMALL_TALK = False", "SKIP_SMALL_TALK = True")
    assert run_project().metrics[0].estimate > run.metrics[0].estimate + 0.08


def test_the_agent_example_has_weak_spots_that_diagnosis_finds(store, tmp_path, run_project):
    start_project(tmp_path, "agent")
    run = run_project()
    for criterion, key, value in (("right_tools", "plan", "monthly"), ("no_loop", "carrier", "harbour-post")):
        assert (
            Condition(f"metadata.{key}", value) in diagnose_run(store, run, criterion).diagnosis.factors[0].conditions
        )
    edit(tmp_path / "app.py", '("subscription",)', '("subscription", "monthly box", "deliveries")')
    assert run_project().metrics[0].estimate > run.metrics[0].estimate + 0.05


@pytest.mark.parametrize("sample", ["support-agent", "support-rag", "a1-support-rag"])
def test_a_published_run_s_slices_find_their_cases(shared, tmp_path, sample):
    with open_project(Paths(unpack(shared, sample, tmp_path))) as store:
        assert_slices_find_their_cases(store, list_runs(store)[-1])


def test_a_script_for_the_published_package_is_explained(tmp_path):
    script = "from oloproof import evaluate, diagnose\nfrom oloproof.evaluators import HitRate, Cascade\n"
    (tmp_path / "check.py").write_text(script, encoding="utf-8")
    done = oloproof("run", cwd=tmp_path)
    assert done.returncode == 2
    assert "check.py is a script" in done.stderr
    assert "does not have diagnose and Cascade" in done.stderr
