"""What a rule's card offers: the cases behind its counts, and the next step."""

import html
import re

import pytest

from tests.support.browser import client_for
from tests.support.commands import oloproof, oloproof_json
from tests.support.decided import ceiling, decided_run
from tests.support.runs import CRASH
from workbench.analysis.judge_status import without_directions
from workbench.records.policy import Rule
from workbench.web.templating import prose


def cases_behind(client, page, count):
    address, number = re.search(rf'href="([^"]*count={count})">(\d+)<', page).groups()
    found = [each["case_id"] for each in client.get("/api" + html.unescape(address)).json["cases"]]
    assert len(found) == int(number)
    return found


def test_a_count_rules_failures_lead_to_their_cases(store):
    rule = Rule("never", "ok", kind="observed_count", max_failures=0)
    run = decided_run(store, {"ok": [True, False, CRASH, False], "other": [False, True, CRASH, True]}, rule)
    client = client_for(store.paths.root)
    assert cases_behind(client, client.get(f"/runs/{run.run_id}").text, "failed") == ["c000001", "c000003"]


def test_a_flaky_tag_leads_to_its_cases(store):
    run = decided_run(store, {"ok": [(True, True), (True, False), (False, False)]})
    client = client_for(store.paths.root)
    assert cases_behind(client, client.get(f"/runs/{run.run_id}").text, "flaky") == ["c000001"]
    assert client.get(f"/api/runs/{run.run_id}/cases?metric=cost_per_task&count=flaky").json["total"] == 0


@pytest.mark.parametrize(("case", "step"), [(CRASH, "--failures"), (True, "current_case().usage")])
def test_a_cost_rule_asks_for_usage_only_if_cases_finished_without_it(store, case, step):
    run = decided_run(store, {"ok": [case] * 5}, ceiling("cost_per_task", 0.01))
    (decision,) = client_for(store.paths.root).get(f"/api/runs/{run.run_id}").json["verdict"]["decisions"]
    assert step in decision["remedy"]


def test_beside_its_button_a_judges_advice_drops_the_way_to_the_judges_page():
    directions = (
        "Label from the Judges page (`oloproof ui`) or with `oloproof labels export R`, then run `oloproof gate R`."
    )
    assert without_directions(f"Start with 30 cases. {directions} More.") == "Start with 30 cases. More."
    assert without_directions("Change it. The Judges page (`oloproof ui`) lists them.") == "Change it."


def test_the_diagnosis_denominator_leads_to_its_cases(store):
    run = decided_run(store, {"ok": [True, False, CRASH]})
    client = client_for(store.paths.root)
    assert cases_behind(client, client.get(f"/runs/{run.run_id}/diagnosis").text, "missing") == ["c000002"]


def test_the_command_that_a_crashed_run_advises_shows_the_errors(store):
    decided_run(store, {"ok": [CRASH] * 3}, ceiling("cost_per_task", 0.01))
    assert oloproof("inspect", "--failures", cwd=store.paths.root).stdout.count("ValueError: boom") == 3
    assert oloproof_json("inspect", "--failures", cwd=store.paths.root)["total"] == 0


def test_a_count_rule_shows_its_count_in_the_terminal_too(store):
    decided_run(store, {"ok": [True] * 7 + [False] * 3}, Rule("few", "ok", kind="observed_count", max_failures=3))
    (row,) = (line for line in oloproof("inspect", cwd=store.paths.root).stdout.splitlines() if "≤ 3" in line)
    assert "3 failed" in row and "%" not in row


def test_a_sign_stays_on_the_line_of_its_dollars():
    assert prose("It is −$0.10.") == 'It is <span class="nowrap">−$0.10</span>.'
