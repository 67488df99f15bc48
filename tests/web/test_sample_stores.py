"""The pages and documents of the published engine's real stores."""

import json
from contextlib import contextmanager
from threading import Thread

import pytest
from werkzeug.serving import make_server

from tests.support.browser import client_for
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


@contextmanager
def serving_in_turn(root):
    """One server, and a function that puts another project behind it."""
    app = client_for(root).application
    server = make_server("127.0.0.1", 0, app, threaded=True)
    Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}", lambda root: app.config.update(PATHS=Paths(root))
    finally:
        server.shutdown()


@pytest.mark.parametrize("name", SAMPLES)
def test_documents_hold_the_stored_numbers_and_every_link_works(sample, shared, name):
    client = client_for(sample(name))
    expected = [
        run
        for run in json.loads((shared / "stores" / f"{name}.expected.json").read_text("utf-8"))["runs"]
        if not run["parent_run_id"]
    ]
    listed = [run["run_id"] for run in client.get("/api/runs").json["runs"]]
    assert sorted(listed) == sorted(run["run_id"] for run in expected)
    # An id starts with its millisecond, and two runs may share one.
    assert [each[:14] for each in listed] == [run["run_id"][:14] for run in reversed(expected)]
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


# Follows a link in place, and waits until every chart near the view is drawn from the new page's figure.
_FOLLOW = """async (link) => {
    const shown = new Promise((resolve) => document.addEventListener("page:shown", resolve, { once: true }));
    link.dataset.quick = "";
    link.click();
    await shown;
    const waits = (chart) => chart.offsetParent && chart.getBoundingClientRect().top < innerHeight
        && !(chart.querySelector(".plot").drawn?.endsWith(chart.dataset.figure) && "drawn" in chart.dataset);
    for (let tries = 0; [...document.querySelectorAll(".chart")].some(waits); tries++) {
        if (tries > 2000) throw new Error(`A chart of ${link.href} was never drawn.`);
        await new Promise((resolve) => setTimeout(resolve, 20));
    }
}"""
_STEPS = [".brand", "tbody a.row-link", ".tabs >> text=Diagnosis", ".tabs >> text=Cases", "tbody a.row-link"]


def test_a_browser_meets_no_error_on_any_store(sample, tmp_path, page):
    """All in one document, since starting Plotly for each of eighty pages would take minutes."""
    with serving_in_turn(tmp_path) as (url, open_folder):
        page.route("**/revision", lambda route: route.abort())
        page.goto(url)
        for name in SAMPLES:
            open_folder(sample(name))
            for link in _STEPS:
                page.locator(link).first.evaluate(_FOLLOW)
            assert (name, page.inner_text(".project"), page.is_visible("#panel"), page.faults) == (name, name, True, [])


def test_a_classifiers_run_shows_its_confusion_and_names_its_slices_in_words(sample):
    shown = text_of(client_for(sample("churn-model")).get("/runs/latest").text)
    assert "Positive5212 Negative11125" in shown and "confidence is under 0.5" in shown
