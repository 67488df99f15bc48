import json
import re
from html import unescape

import pytest
from plotly.graph_objects import Figure
from scipy.stats import binomtest

from tests.support.browser import client_for
from tests.support.crawling import text_of
from tests.support.decided import ceiling, decided_run, floor
from tests.support.runs import CRASH, EXCLUDED, NOT_RUN, store_run
from workbench.records.cases import Case
from workbench.records.policy import Rule


@pytest.fixture
def client(store, tmp_path):
    return client_for(tmp_path)


def passing(passed, total=100):
    return [True] * passed + [False] * (total - passed)


def figures(page):
    return [json.loads(unescape(each)) for each in re.findall(r'data-figure="([^"]*)"', page)]


def test_an_empty_project_says_which_command_fills_it(client):
    assert "oloproof run" in text_of(client.get("/runs").text)
    assert client.get("/api/runs").json["runs"] == []


def test_runs_filter_sort_and_page(store, client):
    for index in range(55):
        decided_run(store, {"ok": [index % 5 > 0] * 20}, floor("ok", 0.5), name=f"bot-{index:02}")

    def systems(query):
        return [each["system"] for each in client.get(f"/api/runs?{query}").json["runs"]]

    assert systems("page=2") == [f"bot-{index:02}" for index in range(4, -1, -1)]
    assert systems("action=BLOCK&sort=system") == [f"bot-{index:02}" for index in range(0, 55, 5)]
    assert systems("q=BOT-07") == systems("system=bot-07") == ["bot-07"]
    assert "No run matches" in client.get("/runs?status=CANCELLED").text


def test_the_trend_draws_each_interval_and_breaks_where_the_suite_changed(store, client):
    for passed, total in [(70, 100), (80, 100), (150, 200)]:
        decided_run(store, {"ok": passing(passed, total)}, floor("ok", 0.9))
    (trend,) = figures(client.get("/runs").text)
    line, threshold, failed = Figure(trend).data
    assert list(line.x) == [0, 1, None, 2, None]
    assert threshold.y[0] == 0.9
    assert failed.y[2] - failed.error_y.arrayminus[2] == pytest.approx(binomtest(150, 200).proportion_ci().low)
    assert [shape["x0"] for shape in trend["layout"]["shapes"]] == [1.5]


def test_the_run_page_answers_first_and_zooms_to_a_small_ceiling(store, client):
    criteria = {"ok": passing(990, 1000), "leak": passing(5, 1000)}
    decided_run(
        store, criteria, floor("ok", 0.9), ceiling("leak", 0.01), Rule("few", "ok", "observed_count", max_failures=10)
    )
    page = client.get("/runs/latest").text
    assert "Cannot ship yet: leak-ceiling lacks the evidence to decide." in text_of(page)
    assert "The interval, 0.16% to 1.17%, lies on both sides of 1%." in text_of(page)
    assert "four times in five" in page
    low, high = [Figure(each) for each in figures(page)][1].layout.xaxis.range
    assert low < 0.0016 and 0.0117 < high < 0.02


def test_every_count_links_to_that_many_cases(store, client):
    verdicts = (passing(30, 40) + [CRASH] * 3 + [NOT_RUN] * 2 + [EXCLUDED] * 5) * 2
    cases = [Case(str(index), "q", metadata={"a=b": f"x={index % 3}"}) for index in range(100)]
    usage = {"latency_ms": list(range(100))}
    decided_run(store, {"ok": verdicts}, floor("ok", 0.5), cases=cases, slices=("metadata.a=b",), usage=usage)
    links = re.findall(r'<a href="(/runs/[^"]*/cases[^"]*)">(\d+)', client.get("/runs/latest").text)
    assert len(links) > 25
    assert [client.get(f"/api{unescape(url)}").json["total"] for url, _ in links] == [int(count) for _, count in links]


def test_what_if_redraws_the_decision_and_stores_nothing(store, client):
    decided_run(store, {"ok": passing(90)}, floor("ok", 0.85))
    before = client.get("/revision").text
    explored = client.get("/api/runs/latest?at.ok-floor=80&level=90").json
    (decision,) = explored["what_if"]["decisions"]
    assert (decision["state"], explored["verdict"]["decisions"][0]["state"]) == ("PASS", "INSUFFICIENT_EVIDENCE")
    assert decision["interval"]["lower"] == pytest.approx(binomtest(90, 100).proportion_ci(0.9).low)
    assert "Exploratory" in client.get("/runs/latest?at.ok-floor=80").text
    assert "Exploratory" not in client.get("/runs/latest?at.ok-floor=85&level=95").text
    assert client.get("/revision").text == before


@pytest.mark.parametrize("status", ["CANCELLED", "RUN_ERROR", "RUNNING"])
def test_an_unfinished_run_never_reads_as_a_failure(store, client, status):
    store_run(store, {"ok": [True, NOT_RUN]}, status=status, completeness="PARTIAL")
    for address in ("/runs", "/runs/latest"):
        page = client.get(address).text
        assert "after 1 of 2 cases, so there is no result" in text_of(page)
        assert "state fail" not in page and "Cannot ship" not in page


def test_a_rules_bars_share_one_axis_down_the_run_list(store, client):
    for passed in (60, 80, 99):
        decided_run(store, {"ok": passing(passed)}, floor("ok", 0.9))
    page = client.get("/runs").text
    (threshold,) = {float(each) for each in re.findall(r'class="mark" x1="([\d.]+)%', page)}
    high, middle, low = map(float, re.findall(r'<circle cx="([\d.]+)%', page))
    assert (high - low) / (middle - low) == pytest.approx(39 / 20, abs=0.01)
    assert (threshold - low) / (middle - low) == pytest.approx(30 / 20, abs=0.01)


def test_the_first_line_marks_a_rules_name_but_not_the_same_word_in_the_sentence(store, client):
    rules = Rule("evidence", "ok", threshold=0.9), Rule("<ship>", "ok", threshold=0.99), Rule("to", "ok", threshold=0.1)
    decided_run(store, {"ok": passing(90)}, *rules)
    heading = re.search("<h1>.*</h1>", client.get("/runs/latest").text)[0]
    marked = re.findall(r'<bdi class="toned (\w+)">([^<]*)', heading)
    assert marked == [("fail", "&lt;ship&gt;"), ("insufficient_evidence", "evidence")]
