import re

import plotly.graph_objects
import pytest
from axe_playwright_python.sync_playwright import Axe
from flask import render_template_string
from playwright.sync_api import expect

from tests.support.browser import client_for, serving
from tests.support.commands import oloproof_json
from tests.support.runs import CRASH, NOT_RUN, make_values, store_run
from tests.support.selections import CHEAPEST, POLICY, RELEASE_YAML, in_memory, stored, worked_example
from workbench.actions.gating import conclude_run
from workbench.actions.selecting import select_runs
from workbench.analysis.selection.choice import select
from workbench.records.cases import Case
from workbench.records.policy import Policy, Rule
from workbench.records.selection import Objective
from workbench.store.bundles import list_selections, save_selection, selection_path
from workbench.web.selection_view import selection_view
from workbench.web.trade_off import trade_off_plot

LAX = Policy((Rule("works", "ok", threshold=0.5),))
PARTIAL = {"status": "CANCELLED", "completeness": "PARTIAL"}


def two_runs(store, names=("cheap", "dear")):
    """Of 100 cases the first fails 0-9 and the second 6-20, which it holds in reverse order."""
    cases = [Case(f"c{n:03}", f"question {n}") for n in range(100)]
    first = store_run(
        store, {"ok": [n > 9 for n in range(100)]}, name=names[0], cases=cases, usage={"cost_usd": [1.0] * 100}
    )
    verdicts = [not 6 <= n <= 20 for n in range(100)][::-1]
    second = store_run(store, {"ok": verdicts}, name=names[1], cases=cases[::-1], usage={"cost_usd": [3.0] * 100})
    return first, second


def address(runs, path="/candidates/new"):
    return f"{path}?" + "&".join(f"run={run.run_id}" for run in runs)


def unlinked(root, selection):
    template = '{% import "candidates/_selection.html" as parts %}{{ parts.answer(view) }}{{ parts.body(view) }}'
    with client_for(root).application.app_context():
        return render_template_string(template, view=selection_view(selection))


def test_ticked_runs_are_previewed_saved_and_downloaded(store, tmp_path, page):
    runs = two_runs(store)
    (tmp_path / "release.yaml").write_text("rules: [{id: works, metric: ok, min: 0.5}]")
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        for run in runs:
            page.check(f"#tick-{run.run_id}")
        page.get_by_role("button", name="Select among").click()
        expect(page.locator("h1")).to_contain_text("is not established")
        page.fill("input[name=cap]", "5")
        expect(page.locator("h1")).to_contain_text("its lead over dear on capped cost_per_task is established")
        page.select_option("#goal", "maximize:ok")
        expect(page.locator("h1")).to_contain_text("on ok is not established")
        page.go_back()
        expect(page.locator("input[name=cap]")).to_have_value("5")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download select.yaml").click()
        download.value.save_as(tmp_path / "select.yaml")
        assert list_selections(store.paths) == ([], [])
        page.get_by_role("button", name="Save selection").click()
        page.wait_for_selector("#record")
        page.wait_for_selector(".chart[data-drawn]")
        assert [each["id"] for each in Axe().run(page, options={"preload": False}).response["violations"]] == []
        assert page.url.endswith(oloproof_json("select", cwd=tmp_path)["id"])

        page.get_by_role("link", name="Candidates").click()
        expect(page.locator("tbody tr")).to_have_count(1)
        save_selection(store.paths, select(in_memory(worked_example(1000)), POLICY, CHEAPEST))
        expect(page.locator("h1")).to_contain_text("No candidate qualifies")


def test_the_page_lists_the_cases_that_differ_and_those_that_defeat_everyone(store, tmp_path):
    selection = select_runs(store, dict(zip(("cheap", "dear"), two_runs(store), strict=True)), LAX, CHEAPEST)
    save_selection(store.paths, selection)
    client = client_for(tmp_path)

    def listed(query):
        html = client.get(f"/candidates/{selection.id}?{query}").text
        return [int(number) for number in re.findall(r'class="clip">(?:<code>)?c(\d+)<', html)]

    assert listed("") + listed("page=2") == list(range(10, 21))
    assert listed("cases=runner_up_only") == list(range(6))
    assert listed("cases=nobody") == list(range(6, 10))
    assert client.get(f"/api/candidates/{selection.id}").json["digest"] == selection.digest


def test_a_selection_reads_without_its_runs_and_beside_a_damaged_one(store, tmp_path):
    client, runs = client_for(tmp_path), in_memory(worked_example(1000))
    assert "oloproof select select.yaml --save" in client.get("/candidates").text
    whole, damaged = (select(runs, POLICY, goal) for goal in (CHEAPEST, Objective("success", "maximize")))
    for selection in (whole, damaged):
        save_selection(store.paths, selection)
    selection_path(store.paths, damaged.id).write_text("{")
    listing = client.get("/candidates").text
    assert f"/candidates/{whole.id}" in listing
    assert f"{damaged.id}/selection.json: this is not a readable selection" in listing
    html = client.get(f"/candidates/{whole.id}").text
    assert "no longer in this project" in html
    assert "88.6% to 93.1%" in html
    assert "/runs/run_" not in html
    assert [client.get(f"/candidates/{name}").status_code for name in (damaged.id, "sel_none")] == [400, 404]


def test_with_no_policy_file_the_runs_own_policy_serves_if_they_share_one(store, tmp_path):
    runs, client = two_runs(store, ("agent", "agent")), client_for(tmp_path)
    conclude_run(store, runs[0], LAX)
    assert "metric: ok" in client.get(address(runs)).text
    assert client.post(address(runs)).status_code == 400
    conclude_run(store, runs[1], LAX)
    assert "all gated under" in client.get(address(runs)).text
    assert client.get(address(runs, "/api/candidates/new")).json["selected"] == f"agent 1 {runs[0].run_id[-8:]}"


def test_what_is_saved_is_what_was_previewed(store, tmp_path):
    runs, client = stored(store, worked_example(1000)).values(), client_for(tmp_path)
    (tmp_path / "release.yaml").write_text(RELEASE_YAML)
    previewed = client.get(address(runs, "/api/candidates/new")).json["digest"]
    (tmp_path / "release.yaml").write_text(RELEASE_YAML.replace("0.90", "0.80"))
    assert "changed since" in client.post(address(runs), data={"digest": previewed}).text
    assert list_selections(store.paths) == ([], [])


@pytest.mark.parametrize(
    ("query", "status", "message"),
    [
        ("&cap=-1", 200, "above 0"),
        ("&cap=nan", 400, "Use a number"),
        ("&cap=1e308", 200, "could reach"),
        ("&low=5&high=1", 200, "LOW below HIGH"),
        ("&goal=fastest", 400, "Use one of"),
        ("&cases=all", 400, "Use one of"),
        ("&against=nothing&page=99", 200, "cheap is selected"),
        ("&run=nothing", 404, "no run"),
    ],
)
def test_nonsense_in_the_address_gets_a_plain_answer(store, tmp_path, query, status, message):
    (tmp_path / "release.yaml").write_text("rules: [{id: works, metric: ok, min: 0.5}]")
    response = client_for(tmp_path).get(address(two_runs(store)) + query)
    assert (response.status_code, message in response.text) == (status, True)


def test_the_plot_shades_the_passing_side_and_joins_the_frontier():
    selection = select(in_memory(worked_example(1000)), POLICY, CHEAPEST)
    floor, ceiling = (
        plotly.graph_objects.Figure(_plain(trade_off_plot(selection, rule))) for rule in ("success", "safety")
    )
    assert (floor.layout.shapes[0].x0, ceiling.layout.shapes[0].x1) == (0.9, 0.01)
    assert (floor.data[0].y, ceiling.data[0].y) == ((30, 18, 12), (12,))
    assert {"agent_a", "agent_b", "agent_c"} <= {each.text for each in floor.layout.annotations}


def _plain(value):
    """Without the theme's colours, which the browser fills in."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return "black" if str(value).startswith("var(") else value


def _run(verdicts, costs=None, **options):
    return make_values({"ok": verdicts}, usage={"cost_usd": costs or [0.0] * len(verdicts)}, **options)


@pytest.mark.parametrize(
    "runs",
    [
        {"<i>a</i>": _run([True] * 30), "<i>b</i>": _run([True] * 30)},
        {"<i>a</i>": _run([True] * 30, **PARTIAL)},
        {"<i>a</i>": _run([True] * 29 + [CRASH]), "b": _run([CRASH] + [True] * 29), "c": _run([CRASH] * 30)},
        {"<i>a</i>": _run([True] * 30), "b": _run([NOT_RUN] * 30, **PARTIAL)},
        {"<i>a</i>": _run([False])},
    ],
)
def test_the_shared_parts_render_from_the_record_alone_with_no_links(tmp_path, runs):
    policy = Policy((*LAX.rules, Rule("few", "ok", "observed_count", max_failures=2)))
    html = unlinked(tmp_path, select(runs, policy, CHEAPEST))
    assert "&lt;i&gt;a&lt;/i&gt;" in html
    assert "<i>a" not in html
    assert "href" not in html


def test_the_page_leaves_out_comparison_rules_and_says_so(store, tmp_path):
    rules = "rules:\n  - {id: floor, metric: ok, min: 0.5}\n  - {id: holds, metric: ok, kind: superiority}\n"
    (tmp_path / "release.yaml").write_text(rules)
    ticked = {"run": [store_run(store, {"ok": [True] * 40}, name=name).run_id for name in "ab"]}
    client = client_for(tmp_path)
    selection = client.get("/api/candidates/new", query_string=ticked).json
    assert [rule["id"] for rule in selection["policy"]["rules"]] == ["floor"]
    assert "holds</bdi> plays no part" in client.get("/candidates/new", query_string=ticked).text
