"""Faults that users of other viewers report."""

import csv
import io
import json
import re
import time
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

import workbench
from tests.support.browser import client_for
from tests.support.checking import faults_in_csv, invoke
from tests.support.runs import store_run
from workbench.actions.gating import conclude_run
from workbench.records.cases import Case
from workbench.records.jsontext import as_text

PACKAGE = Path(workbench.__file__).parent
WORLD = "退款 возврат استرداد 🙂 é"


def concluded(store, criteria, **options):
    return conclude_run(store, store_run(store, criteria, **options), None)[0].run_id


def test_no_link_or_form_carries_a_page_number_to_another_filter(store, tmp_path):
    baseline = concluded(store, {"right": [True] * 240})
    candidate = concluded(store, {"right": [n % 3 == 0 for n in range(240)]})
    client = client_for(tmp_path)
    for address in (f"/runs/{candidate}/cases?outcome=failed", f"/compare?candidate={candidate}&baseline={baseline}"):
        html, asked = client.get(f"{address}&page=2").text, parse_qs(urlsplit(address).query)
        links = [parse_qs(urlsplit(unescape(each)).query) for each in re.findall(r'href="([^"]*)"', html)]
        paged = [each for each in links if "page" in each and "case" not in each]
        assert paged and all(each == asked | {"page": each["page"]} for each in paged)
        assert 'name="page"' not in html
    assert client.get(f"/api/runs/{candidate}/cases?q=question 239&page=4").json["cases"][0]["case_id"] == "c000239"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set here")
def test_every_time_is_in_the_readers_zone_and_says_so(demo, monkeypatch):
    monkeypatch.chdir(demo)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        client = client_for(demo)
        newest = client.get("/api/runs").json["runs"][0]["run_id"]
        pages = ["/runs", "/compare", "/candidates", "/judges", f"/runs/{newest}", f"/runs/{newest}/evidence"]
        shown = [client.get(each).text for each in (*pages, f"/runs/{newest}/cases?case=ticket-0002")]
        invoke("report", "latest", "--html", "report.html")
        shown += [(demo / "report.html").read_text("utf-8").partition("<script")[0], invoke("runs").output]
    time.tzset()
    for_people = re.sub(r'datetime="[^"]*"', "", "".join(shown))
    assert set(re.findall(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(.{0,4})", for_people)) == {" NPT"}


def test_a_text_inside_an_object_is_read_as_lines():
    value = {"code": 'if a:\n    print("\\\\")', "list": [{"one": "line\n"}, [], 1.5, None], "名": {}}
    assert as_text(value).splitlines()[:5] == ["{", '  "code": """', "    if a:", '        print("\\\\")', '  """,']
    del value["code"]
    assert as_text(value) == json.dumps(value, indent=2, ensure_ascii=False)


def test_tags_and_line_breaks_reach_the_reader(store, tmp_path, page):
    output = "\n<think>\n  two  spaces</think>\n\n<br>&amp; **bold**\n"
    concluded(store, {"right": [False, False]}, outputs=[output, {"reply": "Dear <name>,\nthanks"}])
    client = client_for(tmp_path)
    for case, wanted in (("c000000", output), ("c000001", "    Dear <name>,\n    thanks\n")):
        page.set_content(re.sub("<head>.*</head>", "", client.get(f"/runs/latest/cases?case={case}").text, flags=re.S))
        assert wanted in page.inner_text(".pair section:last-child pre")
    concluded(store, {"right": [True, True]}, outputs=["other", "other"])
    page.set_content(
        re.sub("<head>.*</head>", "", client.get("/compare?candidate=latest&baseline=latest~1").text, flags=re.S)
    )
    assert page.inner_text(".side pre >> nth=0") == output


def test_every_export_keeps_every_script_and_starts_no_formula(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [Case(f"-{WORLD}", f"={WORLD}", f"+{WORLD}", {WORLD: WORLD})]
    concluded(store, {f"@{WORLD}": [False]}, cases=cases, outputs=[f" ={WORLD}"], name=WORLD)
    client = client_for(tmp_path)
    sheet = client.get("/runs/latest/cases.csv").data
    assert sheet.startswith(b"\xef\xbb\xbf") and faults_in_csv(sheet.decode()) == []
    assert next(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))["input"] == f"'={WORLD}"
    invoke("report", "latest", "--include-content", "--html", "report.html")
    invoke("export", "latest", "--include-content", "--output", "bundle")
    bundle = b"".join(file.read_bytes() for file in (tmp_path / "bundle").rglob("*") if file.is_file())
    report = (tmp_path / "report.html").read_bytes()
    assert b'<meta charset="utf-8">' in report[:1024]
    for exported in (client.get("/runs/latest/cases.jsonl").data, report, bundle):
        assert f"={WORLD}".encode() in exported


def test_there_is_one_writer_of_spreadsheets():
    writers = [
        file.name for file in PACKAGE.rglob("*.py") if re.search(r"csv\.(Dict)?[wW]riter", file.read_text("utf-8"))
    ]
    assert writers == ["spreadsheets.py"]


def test_neither_repeats_nor_cases_are_paired_by_position(store, tmp_path):
    cases = [Case(f"c{n}", f"question {n}") for n in range(40)]
    verdicts = [(True, False, False) if n % 2 else (True, True, n % 4 == 0) for n in range(40)]
    baseline = concluded(store, {"right": verdicts}, cases=cases)
    candidate = concluded(store, {"right": [each[::-1] for each in verdicts[::-1]]}, cases=cases[::-1])
    twin = concluded(store, {"right": verdicts}, cases=cases)
    client = client_for(tmp_path)
    shuffled, same = (client.get(f"/api/compare?candidate={run}&baseline={baseline}").json for run in (candidate, twin))
    assert shuffled["differences"] == same["differences"] and same["differences"][0]["estimate"] == 0
    assert 'class="row-link"' not in client.get(f"/compare?candidate={candidate}&baseline={baseline}").text


def test_long_texts_that_share_little_are_not_marked_word_by_word(store, tmp_path):
    expected = "The parcel left the depot on Monday and should reach you within three working days. " * 2
    outputs = [expected.replace("Monday", "Friday"), "I am sorry, but I could not find the order that you ask about."]
    concluded(store, {"right": [False] * 2}, cases=[Case(each, "Where?", expected) for each in "ab"], outputs=outputs)
    client = client_for(tmp_path)
    marks = [re.findall("<ins>(.*?)</ins>", client.get(f"/runs/latest/cases?case={each}").text) for each in "ab"]
    assert marks == [["Friday", "Friday"], []]
    assert client.get("/api/runs/latest/cases").json["cases"][0]["why"] == "right is false"
