import httpx
import pytest
from scipy.stats import binomtest

from tests.support.browser import client_for, serving
from tests.support.commands import oloproof
from tests.support.crawling import crawl


def test_the_demo_builds_itself_serves_and_cleans_up(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving(tmp_path, subcommand="demo") as served:
        runs = httpx.get(f"{served.url}/api/runs?token={served.token}", trust_env=False).json()["runs"]
    assert set(runs[0]["states"].values()) == {1}
    assert list(tmp_path.glob("oloproof-*")) == []


def test_it_will_not_build_over_a_folder_that_holds_something(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    assert oloproof("demo", "--keep", tmp_path, cwd=tmp_path).returncode == 2


def test_it_shows_missing_cases_an_interrupted_run_and_a_regression(demo):
    client = client_for(demo)
    latest, interrupted, before = client.get("/api/runs?system=support-desk").json["runs"][:3]
    assert latest["decisions"][0]["n_missing"] > 0
    assert interrupted["status"] == "INTERRUPTED"
    assert (before["release_action"], latest["decisions"][0]["state"]) == ("ALLOW", "FAIL")
    factor = client.get("/api/runs/latest/diagnosis").json["factors"][0]
    assert factor["marked"] and factor["conditions"][0]["field"] == "metadata.language"


@pytest.mark.parametrize(("cases", "selected"), [(1000, None), (3000, "agent_a")])
def test_it_holds_the_worked_example_with_exact_counts(demo, cases, selected):
    client = client_for(demo)
    selections = [client.get(f"/api/candidates/{each.name}").json for each in (demo / ".oloproof/bundles").iterdir()]
    assert {each["outcome"] for each in selections} == {"lead_established", "lead_not_established", "none_qualifies"}
    (selection,) = [
        each
        for each in selections
        if {(one["name"], one["decisions"][0]["n_total"]) for one in each["candidates"]}
        == {(f"agent_{x}", cases) for x in "abc"}
    ]
    assert selection["selected"] == selected
    per_thousand = {"agent_a": (940, 5), "agent_b": (910, 1), "agent_c": (960, 20)}
    for candidate in selection["candidates"]:
        for decision, count in zip(candidate["decisions"], per_thousand[candidate["name"]], strict=True):
            exact = binomtest(count * cases // 1000, cases).proportion_ci(1 - 0.05 / 3)
            assert (decision["interval"]["lower"], decision["interval"]["upper"]) == pytest.approx(tuple(exact))


def test_every_link_of_it_works(demo):
    assert {
        address: each.status_code for address, each in crawl(client_for(demo)).items() if each.status_code != 200
    } == {}


def test_it_holds_a_rag_diagnosis_and_an_agent_run(demo):
    client = client_for(demo)
    diagnoses = [
        client.get(f"/api/runs/{run['run_id']}/diagnosis").json for run in client.get("/api/runs").json["runs"]
    ]
    (intervention,) = [each for diagnosis in diagnoses for each in diagnosis["interventions"]]
    assert sum(count > 0 for count in intervention["counts"].values()) == 5
    fields = {one["field"] for diagnosis in diagnoses for each in diagnosis["factors"] for one in each["conditions"]}
    assert fields & {"tool_called", "first_tool", "repeated_action"}
