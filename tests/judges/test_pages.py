"""The Judges page and the labelling page, through HTTP and in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import client_for, serving
from tests.support.labels import RUBRIC, judged_run, put_labels
from tests.support.published import unpack
from tests.support.runs import store_run
from workbench.actions.gating import conclude_run, load_policy
from workbench.actions.opening import open_project
from workbench.records.cases import Case
from workbench.records.labels import Label
from workbench.store.attached import read_attached
from workbench.store.paths import Paths

TRUTH = [index % 3 > 0 for index in range(60)]
MARKUP = "<img src=x onerror=alert(1)>"


def gated_run(store, verdicts=TRUTH, **options):
    (store.paths.root / "release.yaml").write_text("rules: [{id: civil, metric: polite, min: 0.5}]")
    return conclude_run(store, judged_run(store, verdicts, **options), load_policy(store, None))[0]


def desk(client, run_id, by="synthetic"):
    return client.get(f"/api/runs/{run_id}/label", query_string={"by": by}).json


def give(client, run_id, verdict="pass", by="synthetic", **fields):
    form = {"answer": desk(client, run_id, by)["next"]["ticket"], "verdict": verdict, "by": by} | fields
    return client.post(f"/runs/{run_id}/label", data=form)


def test_from_an_unvalidated_judge_through_labelling_to_a_rule_that_decides(store, tmp_path, page):
    gated_run(store, run_id="run_journey")
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.get_by_role("link", name="Judges", exact=True).click()
        expect(page.locator("h1")).to_contain_text("cannot gate a release yet")
        expect(page.locator(".waiting")).to_contain_text("Insufficient evidence")
        page.get_by_role("link", name="Start labelling").click()
        page.wait_for_load_state()
        first = page.locator(".desk h2").first.inner_text()
        page.keyboard.press("n")
        page.keyboard.type("a slip of the finger")
        page.keyboard.press("Enter")
        page.keyboard.press("f" if TRUTH[int(first[1:])] else "p")
        expect(page.locator(".progress")).to_contain_text("1 of 30")
        assert [each.note for each in read_attached(store, Label)] == ["a slip of the finger"]
        expect(page.get_by_label("Note")).to_have_value("")
        page.keyboard.press("u")
        expect(page.locator(".desk h2").first).to_have_text(first)
        for done in range(1, 31):
            key = "p" if TRUTH[int(page.locator(".desk h2").first.inner_text()[1:])] else "f"
            page.keyboard.down(key)
            expect(page.locator(".progress")).to_contain_text(f"{done} of 30")
            page.keyboard.down(key)  # Still held, which must not label the next answer.
            page.keyboard.up(key)
        page.get_by_role("link", name="See how the judge stands").click()
        expect(page.locator("h1")).to_contain_text("is validated")
        expect(page.locator(".judge")).to_contain_text("decided before the judge had this status")
        page.get_by_role("button", name="Decide the run again").click()
        expect(page.locator("h1")).to_contain_text("Can ship")
    assert all(each.passed == TRUTH[int(each.case_id[1:])] for each in read_attached(store, Label))


def test_the_labelling_page_and_its_json_are_the_same_whatever_the_judge_said(store, tmp_path):
    client, seen = client_for(tmp_path), []
    for verdicts in (TRUTH, [not each for each in TRUTH]):
        judged_run(store, verdicts, run_id="run_blind")
        text = client.get("/runs/run_blind/label?by=synthetic").text
        seen.append((desk(client, "run_blind"), text.partition("<main")[2]))
    assert seen[0] == seen[1]
    assert RUBRIC in text
    assert "reason" not in text + str(seen[0][0])


def test_the_order_and_the_labels_outlast_the_server(store, tmp_path):
    run_id = judged_run(store, TRUTH).run_id
    before = client_for(tmp_path)
    assert give(before, run_id).status_code == 303
    assert desk(client_for(tmp_path), run_id) == desk(before, run_id)
    assert desk(before, run_id)["labelled"] == 1


def test_a_second_person_takes_unlabelled_answers_first_and_undoes_only_their_own(store, tmp_path):
    run_id, client = judged_run(store, [True, False]).run_id, client_for(tmp_path)
    give(client, run_id, by="first")
    first_label = desk(client, run_id, "first")["last"]
    assert desk(client, run_id, "second")["next"]["case_id"] != first_label["case_id"]
    give(client, run_id, by="second")
    assert desk(client, run_id, "second")["second_opinion"]
    undo = {"label": first_label["id"]}
    assert client.post(f"/runs/{run_id}/label/undo", data=undo | {"by": "second"}).status_code == 404
    assert client.post(f"/runs/{run_id}/label/undo", data=undo | {"by": "first"}).status_code == 303
    assert [each.labelled_by for each in read_attached(store, Label)] == ["second"]


@pytest.mark.parametrize(
    "fields", [{"verdict": "maybe"}, {"answer": "a1-0"}, {"answer": "a99999-x"}, {"by": " "}, {"note": "x" * 10_001}]
)
def test_a_bad_label_is_refused(store, tmp_path, fields):
    run_id = judged_run(store, TRUTH).run_id
    assert give(client_for(tmp_path), run_id, **fields).status_code == 400
    assert read_attached(store, Label) == []


def test_pages_with_nothing_to_show_say_why(store, tmp_path):
    client = client_for(tmp_path)
    assert "No run has used a judge" in client.get("/judges").text
    plain = store_run(store, {"exact": [True]})
    assert "has no judge" in client.get(f"/runs/{plain.run_id}/label").text
    scored = judged_run(store, [0.5], ranges={"polite": (0, 1)})
    assert client.get(f"/runs/{scored.run_id}/label").status_code == 400
    assert "cannot validate a score" in client.get("/judges").text
    assert client.post(f"/runs/{scored.run_id}/decide").status_code == 400


def test_disagreements_lead_to_their_cases_and_text_stays_text(store, tmp_path):
    cases = [Case(f"c{index:06}", {MARKUP: MARKUP}) for index in range(60)]
    run = gated_run(store, [True] * 60, cases=cases, outputs=[MARKUP] * 60, rubric=MARKUP, served=MARKUP)
    put_labels(store, run, TRUTH[:45], by=MARKUP, note=MARKUP)
    client = client_for(tmp_path)
    (judge,) = client.get("/api/judges").json["judges"]
    assert (judge["status"], len(judge["disagreements"])) == ("below_policy_bar", 15)
    listed = client.get("/judges?cell=judge_only").text
    assert f"/runs/{run.run_id}/cases?case=c000003" in listed
    assert "case=c000003" not in client.get("/judges?cell=human_only").text
    assert "<img" not in listed + client.get("/runs/latest/label", follow_redirects=True).text


def test_each_cell_of_the_confusion_table_lists_its_cases(store, tmp_path):
    verdicts, truth = [index % 2 == 0 for index in range(60)], [index % 5 > 0 for index in range(45)]
    put_labels(store, gated_run(store, verdicts), truth)
    client = client_for(tmp_path)
    page = client.get("/judges").text
    cells = {"both_pass": (1, 1), "human_only": (1, 0), "judge_only": (0, 1), "both_fail": (0, 0)}
    for cell, wanted in cells.items():
        expected = [f"c{index:06}" for index, passed in enumerate(truth) if (passed, verdicts[index]) == wanted]
        assert f'href="/judges?cell={cell}#judge-1-labels">{len(expected)}<' in page
        assert sorted(re.findall(r"case=(c\d+)", client.get(f"/judges?cell={cell}").text)) == expected


def test_a_published_stores_labels_give_the_agreement_that_it_stored(shared, tmp_path):
    root = unpack(shared, "judge-and-labels", tmp_path)
    open_project(Paths(root)).close()
    published = Paths(root).published.read_bytes()
    client = client_for(root)
    (judge,) = client.get("/api/judges").json["judges"]
    assert (judge["status"], judge["published"]["status"]) == ("validated", "VALIDATED")
    assert judge["validation"]["bars"][0]["interval"] == pytest.approx(judge["published"]["agreement"]["interval"])
    give(client, judge["run_id"])
    assert client.get("/api/judges").json["judges"][0]["labellers"] == ["reviewer", "synthetic"]
    assert Paths(root).published.read_bytes() == published


def test_a_verdict_that_got_no_answer_says_so_until_one_does(store, tmp_path, page):
    gated_run(store, run_id="run_outage")
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/runs/run_outage/label?by=synthetic")
    page.keyboard.press("p")
    expect(page.locator("#offline")).to_have_text("Disconnected. That may not have been saved.")
    with serving(tmp_path, "--port", served.url.rpartition(":")[2]):
        page.keyboard.press("p")
        expect(page.locator(".progress")).to_contain_text("1 of")
        expect(page.locator("#offline")).to_be_empty()
