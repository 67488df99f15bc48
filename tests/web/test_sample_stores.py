"""The pages and documents of the published engine's real stores."""

import json

import pytest

from tests.support.browser import client_for, serving
from tests.support.crawling import crawl, text_of
from tests.support.published import SAMPLES, unpack
from workbench.actions.opening import open_project
from workbench.store.paths import Paths


@pytest.fixture
def sample(shared, tmp_path):
    def opened(name):
        root = unpack(shared, name, tmp_path)
        open_project(Paths(root)).close()
        return root

    return opened


@pytest.mark.parametrize("name", SAMPLES)
def test_documents_hold_the_stored_numbers_and_every_link_works(sample, shared, name):
    client = client_for(sample(name))
    expected = [
        run
        for run in json.loads((shared / "stores" / f"{name}.expected.json").read_text("utf-8"))["runs"]
        if not run["parent_run_id"]
    ]
    assert [run["run_id"] for run in client.get("/api/runs").json["runs"]] == [
        run["run_id"] for run in reversed(expected)
    ]
    for run in expected:
        shown = client.get(f"/api/runs/{run['run_id']}").json
        assert (shown["status"], shown["stored_cases"]) == (run["status"], run["stored_cases"])
        assert [(each["estimate"], each["interval"]["lower"], each["n_missing"]) for each in shown["metrics"]] == [
            (each["estimate"], each["lower"], each["n_missing"]) for each in run["metrics"]
        ]
    assert {address: each.status_code for address, each in crawl(client).items() if each.status_code != 200} == {}


@pytest.mark.parametrize("name", ["cancelled", "killed", "run-error"])
def test_an_unfinished_run_does_not_read_as_a_failure(sample, name):
    client = client_for(sample(name))
    (run,) = [each for each in client.get("/api/runs").json["runs"] if each["completeness"] == "PARTIAL"]
    shown = text_of(client.get(f"/runs/{run['run_id']}").text)
    assert run["states"]["FAIL"] == 0 and "Cannot ship" not in shown
    assert ("Nothing has been stored since" in shown) == (name == "killed")


def test_cases_without_the_violation_are_not_failures(sample):
    client = client_for(sample("four-states"))
    assert client.get("/api/runs/latest/cases?criterion=escalated&outcome=failed").json["total"] == 2


def test_a_browser_meets_no_error_on_any_store(shared, tmp_path, page):
    for name in SAMPLES:
        with serving(unpack(shared, name, tmp_path)) as served:
            page.goto(served.sign_in)
            page.click("tbody a.row-link >> nth=-1")
            page.wait_for_function("() => !document.querySelector('.chart') || document.querySelector('[data-drawn]')")
            page.click(".tabs >> text=Cases")
            page.click("tbody a.row-link >> nth=0")
            page.wait_for_selector("#panel")
            page.click(".tabs >> text=Diagnosis")
            page.wait_for_function("() => !document.querySelector('.chart') || document.querySelector('[data-drawn]')")
            page.goto("about:blank")
        assert (name, page.faults) == (name, [])
