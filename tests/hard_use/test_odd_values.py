"""Hostile values in every field, by each way in, through every page, document, export and command."""

import contextlib
import json
import re
from html import unescape
from urllib.parse import urlencode

import pytest

from tests.support import odd
from tests.support.browser import client_for, serving
from tests.support.checking import faults_in, faults_in_csv, faults_in_html, faults_in_text, invoke, strict_json
from tests.support.crawling import crawl


def _by_import(folder):
    done = invoke("scores", "import", *odd.result_files(folder), "--judge", odd.NAME)
    assert done.exit_code in (0, 1, 3) and not faults_in_text(done.output), done.output


@pytest.fixture(
    scope="module", params=[odd.by_engine, _by_import, odd.by_published_engine], ids=lambda way: way.__name__
)
def project(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        request.param(folder)
        metric = strict_json(invoke("inspect", "--json").stdout)["metrics"][0]["metric"]
        (folder / "release.yaml").write_text(odd.policy(metric), encoding="utf-8")
        yield folder


@pytest.fixture(scope="module")
def client(project):
    client = client_for(project)
    client.application.testing = True
    return client


def test_every_page_and_its_document_show_text_as_text(client):
    runs = [each["run_id"] for each in client.get("/api/runs").json["runs"]]
    found = crawl(client, "/runs", *(f"/runs/{each}" for each in runs), f"/candidates/new?run={runs[0]}&run={runs[1]}")
    for address in list(found):
        if (document := client.get(f"/api{address}", follow_redirects=True)).status_code not in (400, 404):
            found[f"/api{address}"] = document
    assert {address[:120]: faults for address, each in found.items() if (faults := faults_in(each))} == {}


def test_every_row_opens_its_own_case(client):
    listed = client.get("/api/runs/latest/cases").json
    links = re.findall(r'class="row-link" data-quick href="([^"]*)"', client.get("/runs/latest/cases").text)
    assert listed["total"] == odd.SIZE and len(links) == len(listed["cases"])
    for position, link in enumerate(map(unescape, links[: len(odd.VALUES) + 3])):
        assert client.get(f"/api{link}").json["case"]["position"] == position
        assert (position, faults_in(client.get(link))) == (position, [])


def test_every_slice_opens_as_many_cases_as_it_counts(client):
    for metric in client.get("/api/runs/latest").json["slice_metrics"]:
        query = urlencode({"slice": metric["scope"].removeprefix("slice/")})
        assert client.get(f"/api/runs/latest/cases?{query}").json.get("total") == metric["n_total"], metric["scope"]


@pytest.mark.parametrize(
    "command",
    [
        "runs",
        "inspect latest",
        "inspect latest~1",
        "inspect latest --failures",
        "inspect latest --case 0",
        "inspect latest --case c12",
        "diagnose latest",
        "plan latest",
        "compare latest latest~1 --slices",
        "gate latest",
        "plan latest --baseline latest~1",
    ],
)
def test_commands_print_text_as_text(project, command):
    shown, document = invoke(*command.split()), invoke(*command.split(), "--json")
    assert shown.exit_code == document.exit_code and shown.exit_code not in (2, 5), shown.output
    assert faults_in_text(shown.output) + faults_in_text(document.stderr) == []
    assert strict_json(document.stdout) and not re.search("[\x1b\u202e]", document.stdout)


@pytest.mark.parametrize("run", ["latest", "latest~1"])
def test_a_bundle_verifies_and_a_report_shows_text_as_text(project, tmp_path, run):
    assert invoke("report", run, "--include-content", "--html", tmp_path / "report.html").exit_code == 0
    assert faults_in_html((tmp_path / "report.html").read_text("utf-8")) == []
    assert invoke("export", run, "--include-content", "--output", tmp_path / "bundle").exit_code == 0
    verified = invoke("verify", tmp_path / "bundle")
    # The synthetic published run stores a metric that no measurement supports.
    expected = (0, 1) if (project / ".oloproof" / "store.sqlite").exists() else (0,)
    assert verified.exit_code in expected and faults_in_text(verified.output) == [], verified.output


@pytest.mark.parametrize("command", ["gate latest", "compare latest latest~1"])
def test_a_summary_holds_markup_only_as_code(project, command):
    summary = invoke(*command.split(), "--summary", "markdown").stdout
    assert "x-odd" in summary and faults_in_text(summary) == []
    assert not re.search(r"(?<!\\)<", re.sub(r"(?<!\\)`[^`\n]*`", "", summary))


def test_candidates_may_have_any_name(project, client, tmp_path):
    candidates = {odd.NAME: "latest", f"other {odd.NAME}": "latest~1"}
    objective = {"metric": client.get("/api/runs/latest").json["metrics"][0]["metric"], "direction": "maximize"}
    file = tmp_path / "select.yaml"
    file.write_text(json.dumps({"select": {"candidates": candidates, "objective": objective}}), encoding="utf-8")
    (tmp_path / "rules.yaml").write_text(odd.policy(objective["metric"], comparing=False), encoding="utf-8")
    done = invoke("select", file, "--save", "--policy", tmp_path / "rules.yaml")
    assert done.exit_code in (0, 1, 3) and faults_in_text(done.output) == [], done.output
    saved = client.get("/api/candidates").json["selections"][0]["id"]
    for page in ("", f"/{saved}", f"/{saved}?cases=nobody", f"/{saved}/evidence.html", f"/{saved}/select.yaml"):
        assert (page, faults_in(client.get(f"/candidates{page}"))) == (page, [])
    assert invoke("report", saved, "--html", tmp_path / "report.html").exit_code == 0
    assert faults_in_html((tmp_path / "report.html").read_text("utf-8")) == []


def test_answers_can_be_labelled_in_a_sheet_and_on_the_page(project, client, tmp_path):
    done = invoke("labels", "export", "latest", "--sample", odd.SIZE, "--out", tmp_path / "labels.csv")
    assert done.exit_code == 0, done.output
    assert faults_in_csv((tmp_path / "labels.csv").read_bytes().decode()) == []
    for _ in range(12):
        shown = client.get("/runs/latest/label?by=me", follow_redirects=True)
        assert faults_in(shown) == []
        form = {"answer": unescape(re.search('name="answer" value="([^"]*)"', shown.text)[1]), "verdict": "pass"}
        assert client.post(shown.request.path, data=form | {"by": odd.NAME, "note": odd.NAME}).status_code == 303
    assert faults_in(client.get("/judges")) == []


def test_an_upload_shows_text_as_text(tmp_path):
    client = client_for(tmp_path)
    with odd.result_files(tmp_path)[0].open("rb") as file:
        assert faults_in(client.post("/import", data={"files": (file, "<x-odd>.jsonl")}, follow_redirects=True)) == []


def test_a_browser_draws_it_all_within_half_a_laptops_width(project, page):
    page.set_viewport_size({"width": 720, "height": 2000})
    with serving(project) as served:
        page.goto(served.sign_in)
        for address in ("", "/latest", "/latest/cases?case=0", "/latest/diagnosis", "/latest/evidence"):
            page.goto(f"{served.url}/runs{address}")
            page.wait_for_function("() => !document.querySelector('.chart') || document.querySelector('[data-drawn]')")
            overflow = page.evaluate("() => document.documentElement.scrollWidth - innerWidth")
            assert (address, page.locator("x-odd").count(), max(overflow, 0)) == (address, 0, 0)
            assert faults_in_text("".join(page.locator(".chart svg text").all_text_contents())) == []
