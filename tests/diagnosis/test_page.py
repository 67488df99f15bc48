"""The Diagnosis page: every count leads to exactly its cases, and users' text stays text."""

import html
import json
import random
import re

import plotly.graph_objects as go
import pytest

from tests.support.browser import client_for, serving
from tests.support.commands import oloproof_json
from tests.support.factors import support_run
from tests.support.published import unpack
from tests.support.runs import CRASH, EXCLUDED, store_run
from workbench.actions.opening import open_project
from workbench.records.cases import Case
from workbench.records.interventions import Experiment, Intervention, LabelledCase, Suggestion
from workbench.store.paths import Paths

COUNT_LINK = re.compile(
    r'href="([^"]*/cases\?[^"]*)"[^>]*>(?:([\d,]+)</a>|<bdi>[^<]*</bdi>'
    r'(?: \(([\d,]+)\)</a>|</a></th>\s*<td class="num">([\d,]+) case))'
)


def counts_and_totals(client, address):
    """Each linked count on the page, beside the number of cases that its link lists."""
    response = client.get(address)
    assert response.status_code == 200
    return [
        (int("".join(numbers).replace(",", "")), client.get(f"/api{html.unescape(url)}").json["total"])
        for url, *numbers in COUNT_LINK.findall(response.text)
    ]


def varied_run(store):
    cases, verdicts = [], []
    for i in range(600):
        question = f"about a {'refund' if i % 7 == 0 else 'parcel'} " + "x " * (i % 11)
        metadata = {"topic": f"a&b={i % 4}", "age": i * 37 % 101, "tags": ["rush"] * (i % 6 == 0)}
        cases.append(Case(f"c{i}", {"question": question, "tier": i % 3}, "yes", metadata))
        good = not (i % 7 == 0 or (i % 4 == 1 and i % 5 < 3) or (metadata["age"] > 85 and i % 2))
        verdicts.append(
            (CRASH, CRASH) if i % 23 == 0 else (EXCLUDED,) * 2 if i % 29 == 0 else (good, i % 2 == 0 or good)
        )
    return store_run(store, {"correct": verdicts}, cases=cases, outputs=["no"] * 600)


def test_every_count_equals_the_cases_behind_its_link(store, tmp_path):
    run, client = varied_run(store), client_for(tmp_path)
    for query in ("", "?field=metadata.topic&value=a%26b%3D1"):
        found = counts_and_totals(client, f"/runs/{run.run_id}/diagnosis{query}")
        assert len(found) >= 6
        assert all(count == total for count, total in found), found


def test_the_api_serves_what_the_command_prints_and_the_figure_is_valid(store, tmp_path):
    varied_run(store)
    client = client_for(tmp_path)
    assert client.get("/api/runs/latest/diagnosis").json == oloproof_json("diagnose", "latest", cwd=tmp_path)
    (figure,) = re.findall('data-figure="([^"]*)"', client.get("/runs/latest/diagnosis").text)
    assert go.Figure(json.loads(html.unescape(figure))).data


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("sort=up", 400),
        ("better=both", 400),
        ("criterion=nope", 404),
        ("field=nope&value=1", 404),
        ("field=metadata.age&value=old", 400),
        ("field=metadata.age", 400),
        ("field=metadata.topic&value=none", 200),
        ("field=error&value=ValueError:+boom", 200),
        ("sort=-missing", 200),
    ],
)
def test_odd_addresses_are_answered(store, tmp_path, query, status):
    varied_run(store)
    assert client_for(tmp_path).get(f"/runs/latest/diagnosis?{query}").status_code == status


def test_a_replay_never_repeats_the_rows_of_its_source(store, tmp_path):
    run = support_run(store)
    shared = {"run_id": run.run_id, "criterion": "correct", "counts": {"RANKED_OUT": 2, "UNRESOLVED": 0}, "selected": 2}
    cases = (LabelledCase("c1", "RANKED_OUT"), LabelledCase("c2", "RANKED_OUT"))
    advice = Suggestion("ranking depth", "RANKED_OUT", 2, 2, (Experiment("top_k", 6),))
    store.writer.put(Intervention(id="gold", kind="gold_context", cases=cases, suggestions=(advice,), **shared))
    store.writer.put(Intervention(id="replay", kind="top_k", params={"top_k": 4}, labels_from="gold", **shared))
    client = client_for(tmp_path)
    text = client.get("/runs/latest/diagnosis").text
    assert (text.count("Ranked out"), text.count("Raise top_k to 6"), text.count("with top_k 4")) == (1, 1, 1)
    assert (2, 2) in counts_and_totals(client, "/runs/latest/diagnosis")


@pytest.mark.parametrize(
    "name", ["rag-all-factors", "support-agent", "churn-model", "odd-text", "errors-and-exclusions"]
)
def test_the_counts_of_a_published_store_lead_to_their_cases(shared, tmp_path, name):
    root = unpack(shared, name, tmp_path)
    open_project(Paths(root)).close()
    client = client_for(root)
    for each in client.get("/api/runs/latest/diagnosis").json["criteria"]:
        found = counts_and_totals(client, f"/runs/latest/diagnosis?criterion={each['criterion']}")
        assert all(count == total for count, total in found), (each, found)


def test_a_reader_sorts_splits_and_opens_a_factor(store, tmp_path, page):
    topic = "<img src=x onerror=alert(1)>"
    support_run(store, topic=topic)
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/runs/latest/diagnosis")
        assert f"concentrate where topic is {topic}" in page.inner_text("h1")
        page.click("#sort-rate")
        page.wait_for_selector("th[aria-sort=descending] #sort-rate")
        page.click("#factor-1 >> text=Split")
        page.wait_for_selector("#within-1")
        assert "where language is fr: 12 of the 60" in page.inner_text("h1")
        page.click("#factor-1 .reading")
        page.wait_for_url("**/cases?**")
        assert page.request.get(page.url.replace("/runs/", "/api/runs/")).json()["total"] == 12


ODD_VALUES = [
    [None, "", "a..b", "1..2", "0", 0, 1.5, True],
    [0.0, -0.0, 1e-300, 1e300, -5, None],
    [None, 7],
    [[], ["a"], ["a", "b", 3], None, "a"],
    [{"k": 1}, {"k": "x"}, {}, "text", [{"k": ["deep words"]}]],
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_odd_small_runs_have_a_page_whose_counts_hold(store, tmp_path, seed):
    draw = random.Random(seed)
    size, repeats = (1, 2, 7, 40, 90, 250)[seed % 6], draw.choice([1, 2])
    kinds = [draw.randrange(8) for _ in range(size)]
    cases = []
    for index, kind in enumerate(kinds):
        odd = {f"m{column}": values[kind % len(values)] for column, values in enumerate(ODD_VALUES)}
        group = f"g{index // 2}" if seed % 4 == 3 and index % 5 else None
        cases.append(Case(f"c{index}", odd if seed % 2 else odd["m4"], odd["m0"], odd, group))

    def column(good, bad):
        cells = [bad if kind == seed % 8 else draw.choice([good] * 6 + [bad, CRASH, EXCLUDED]) for kind in kinds]
        return [(cell,) * repeats for cell in cells]

    store_run(store, {"correct": column(True, False), "score": column(1e9, -3.5)}, cases=cases)
    client = client_for(tmp_path)
    for criterion in ("correct", "score", "score"):
        found = counts_and_totals(client, f"/runs/latest/diagnosis?criterion={criterion}")
        assert all(count == total for count, total in found), found
