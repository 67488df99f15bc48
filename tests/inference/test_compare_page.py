import html
import re

import pytest

from tests.support.browser import client_for, serving
from tests.support.commands import oloproof_json
from tests.support.crawling import text_of
from tests.support.published import unpack
from tests.support.runs import CRASH, store_run
from workbench.actions.opening import open_project
from workbench.records.cases import Case
from workbench.records.gates import Comparison
from workbench.records.runs import System
from workbench.store.attached import read_attached
from workbench.store.paths import Paths

CASES = [
    Case(f"c{index:03}", f"<b>question</b> {index % 7}", "yes", {"topic": "billing" if index < 60 else "other"})
    for index in range(300)
]
LATEST = "/compare?candidate=latest&baseline=latest~1"


@pytest.fixture
def runs(store):
    """Thirty billing cases break, two are fixed and one crashes."""
    before = [True] * 290 + [False] * 10
    after = [False] * 30 + [True] * 259 + [CRASH] + [True] * 2 + [False] * 8
    return [
        store_run(
            store,
            {"ok": verdicts},
            cases=CASES,
            outputs=[f"sent to {'billing' if each is True else '<i>nobody</i>'} today" for each in verdicts],
            system=System("desk", None, {"model": model}),
        )
        for verdicts, model in ((before, "large"), (after, "small"))
    ]


@pytest.fixture
def client(store):
    return client_for(store.paths.root)


def listed(text):
    return re.findall(r"<h3><bdi>(c\d+)", text)


def links(text):
    """Each count that leads to the list of pairs, with its address."""
    found = re.findall(r'<a data-quick="top" href="([^"]+)#pairs">([\d,]+)</a>', text)
    return [(int(number), html.unescape(address)) for address, number in found]


def assert_each_lists_its_number(client, counts):
    for number, address in counts:
        pages = -(-number // 20)
        assert len(listed(client.get(f"{address}&page={pages}").text)) == number - 20 * (pages - 1), address


def test_the_page_answers_and_shows_what_broke_first(client, runs, store):
    text = client.get(LATEST).text
    assert "The candidate is worse on ok. 30 cases broke, 2 were fixed and 1 could no longer be measured." in text
    assert listed(text) == [f"c{index:03}" for index in range(20)]
    assert "topic is billing" in text
    assert "sent to <del>billing</del> today" in text
    assert "<ins>&lt;i&gt;nobody&lt;/i&gt;</ins>" in text
    assert "<ins>small</ins>" in text
    assert "<b>question" not in text
    assert read_attached(store, Comparison) == []


def test_every_count_leads_to_that_many_cases(client, runs):
    counts = links(client.get(LATEST).text)
    assert sorted(number for number, _ in counts) == [1, 1, 2, 8, 30, 30, 60, 259, 299, 300, 300]
    assert_each_lists_its_number(client, counts)


def test_the_counts_of_rules_and_slices_lead_to_that_many_cases(client, store):
    for verdicts in ([True] * 300, [CRASH] * 3 + [True] * 290 + [CRASH] * 7):
        store_run(store, {"ok": verdicts}, cases=CASES, slices=("metadata.topic",))
    rule = "{id: r, metric: ok, kind: superiority, scope: slice/metadata.topic=billing}"
    (store.paths.root / "release.yaml").write_text(f"rules: [{rule}]\nfamilies: [{{id: f, rules: [r]}}]", "utf-8")
    counts = [each for each in links(client.get(f"{LATEST}&slices=1").text) if "slice=" in each[1]]
    billing, other = [60, 60, 57, 3], [240, 240, 233, 7]
    assert [number for number, _ in counts] == billing + billing + other
    assert_each_lists_its_number(client, counts)


def test_a_factors_denominator_leaves_out_what_could_not_break_or_was_not_measured(client, runs):
    assert (
        "289 cases that the baseline passed and the candidate measured." in client.get(f"{LATEST}&count=at_risk").text
    )


def test_the_api_serves_the_document_that_the_command_prints(client, runs, store):
    (store.paths.root / "release.yaml").write_text("rules: [{id: r, metric: ok, kind: superiority}]", "utf-8")
    printed = oloproof_json("compare", "latest", "latest~1", cwd=store.paths.root, exit_code=1)
    assert client.get(f"/api{LATEST}").json == printed | {"created_at": None}
    assert "Cannot ship: r fails." in text_of(client.get(f"/compare?id={printed['id']}").text)
    assert printed["id"] in client.get("/compare").text


def test_a_broken_policy_is_reported_beside_the_differences(client, runs, store):
    (store.paths.root / "release.yaml").write_text("rules: [{id: r, metric: gone, kind: superiority}]", "utf-8")
    text = client.get(LATEST).text
    assert "No rule was decided" in text
    assert "30 cases broke" in text


def test_the_baseline_is_the_remembered_one_or_else_the_previous_complete_run(client, runs, store):
    first, second = (run.run_id for run in runs)
    store_run(store, {"ok": [True] * 300}, cases=CASES, status="CANCELLED", completeness="PARTIAL")
    third = store_run(store, {"ok": [True] * 300}, cases=CASES).run_id

    def baseline():
        return client.get(f"/compare?candidate={third}").location.rpartition("baseline=")[2]

    assert baseline() == second
    client.post("/compare/baseline", data={"candidate": second, "baseline": first})
    assert baseline() == first
    client.post("/compare/baseline", data={"candidate": second, "baseline": first, "forget": "1"})
    assert baseline() == second
    assert client.get(f"/compare?run={third}&run={first}").location.endswith(f"candidate={third}&baseline={first}")
    assert "No earlier complete run" in client.get(f"/compare?candidate={first}").text


def test_different_suites_are_explained_and_explored_on_request(client, runs, store):
    store_run(store, {"ok": [True] * 40}, cases=CASES[:40][::-1])
    assert "Explore their common cases" in client.get(LATEST).text
    assert client.get(f"/api{LATEST}").status_code == 400
    explored = client.get(f"{LATEST}&common=1").text
    assert "Exploratory" in explored
    assert listed(explored)[0] == "c029"


def test_scores_are_listed_by_how_far_they_fell_and_repeats_by_the_one_that_failed(client, store):
    store_run(store, {"ok": [(True, True)] * 3, "tone": [(0.9, 0.9)] * 3}, cases=CASES[:3])
    tones = [(0.8, 0.8), (0.1, 0.1), (1.0, 1.0)]
    store_run(store, {"ok": [(True, False), (True, True), (True, True)], "tone": tones}, cases=CASES[:3])
    assert listed(client.get(f"{LATEST}&criterion=tone").text) == ["c001", "c000"]
    assert "repeat 2" in client.get(LATEST).text


def test_a_long_output_is_shown_from_where_it_differs(client, store):
    for verdict, ending in ((True, "kept"), (False, "lost")):
        store_run(store, {"ok": [verdict]}, cases=CASES[:1], outputs=["same " * 3000 + ending])
    short, opened = client.get(LATEST).text, client.get(f"{LATEST}&case=c000").text
    assert "<ins>lost</ins>" in short
    assert short.count("same same") < 100 < opened.count("same same")


def test_the_factors_of_a_large_comparison_load_after_the_page(client, runs, monkeypatch):
    monkeypatch.setattr("workbench.web.compared._SEARCHED_AT_ONCE", 100)
    text = client.get(LATEST).text
    assert "topic is billing" not in text
    fragment = client.get(html.unescape(re.search(r'hx-get="([^"]+)"', text)[1])).text
    (number, address), _ = links(fragment)
    assert "topic is billing" in fragment
    assert f"{number} cases where topic is billing" in client.get(address).text


@pytest.mark.parametrize(
    "query",
    [
        "change=x",
        "criterion=x",
        "metric=x",
        "count=x",
        "slice=x",
        "page=0",
        "field=x&value=1",
        "case=x",
        "common=2",
        "run=a",
        "id=x",
    ],
)
def test_nonsense_is_refused(client, runs, query):
    assert client.get(f"{LATEST}&{query}").status_code in (400, 404)


def test_an_empty_project_says_which_command_fills_the_page(client):
    assert "oloproof run" in client.get("/compare").text


@pytest.mark.parametrize("name", ["a1-support-rag", "conversation", "imported-scores", "three-candidates"])
def test_published_comparisons_open_as_stored_and_afresh(shared, tmp_path, name):
    root = unpack(shared, name, tmp_path)
    with open_project(Paths(root)) as store:
        comparison = read_attached(store, Comparison)[0]
    client = client_for(root)
    assert comparison.gate.release_action in client.get(f"/compare?id={comparison.id}").text
    afresh = client.get(f"/compare?candidate={comparison.run_id}&baseline={comparison.baseline_run_id}&slices=1")
    assert "case-pair" in afresh.text


def test_from_a_count_to_its_cases_and_back_in_a_browser(page, runs, store):
    with serving(store.paths.root) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/compare")
        page.get_by_role("button", name="Compare").click()
        page.locator("#change-fixed").click()
        page.get_by_role("heading", name="c290").wait_for()
        page.go_back()
        page.get_by_role("heading", name="c000").wait_for()
        page.get_by_role("button", name="Remember this baseline").click()
        page.get_by_role("button", name="Forget it").wait_for()
        page.get_by_role("link", name="Swap").click()
        page.get_by_role("heading", name="The candidate is better on ok").wait_for()
        assert page.get_by_label("Candidate").input_value() == runs[0].run_id
