"""Nonsense in any argument or form field of any route is refused or ignored. Routes and names are discovered."""

import os
import random
import re
from collections import defaultdict
from html import unescape
from importlib.resources import files
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from msgspec.structs import replace

from tests.support import odd
from tests.support.browser import client_for
from tests.support.checking import faults_in
from tests.support.crawling import crawl
from tests.support.runs import CRASH, EXCLUDED, NOT_RUN, UNJUDGED, store_run
from workbench.actions.gating import conclude_run
from workbench.records.cases import Case
from workbench.records.policy import Policy, Rule
from workbench.store.paths import Paths
from workbench.store.store import Store

TRIES = int(os.environ.get("FUZZ_TRIES", "10"))
"""For each route. Set FUZZ_TRIES for a longer search."""
NONSENSE = [
    *[
        "",
        " ",
        "0",
        "-1",
        "1",
        "2",
        "99.99999999999999",
        "1e308",
        "-1e308",
        "1e-320",
        "nan",
        "inf",
        "9" * 30,
        "９",
        "²",
    ],
    *[
        "\0",
        "\r\nSet-Cookie: a=b",
        "%",
        "..",
        "../..",
        '"',
        "' OR 1=1 --",
        "*",
        "(",
        "=",
        ":",
        "1:0",
        "0:1e308",
        "x" * 3000,
    ],
    *[
        "latest",
        "latest~99",
        "input_word",
        "input_length",
        "error",
        "group_id",
        "1..2",
        "nan..",
        odd.NAME,
        b"\xff\xed\xa0\xbd",
    ],
]
_READ = re.compile(r'(?:arguments\.\w+|(?:args|form)\.get\w*|form)[(\[]"([^"]+)"')
_FIELD = re.compile(r'<(?:input|button|select)[^>]*? name="([^"]+)"(?:[^>]*? value="([^"]*)")?')


def names_that_views_read():
    sources = (each.read_text("utf-8") for each in files("workbench.web").iterdir() if each.name.endswith(".py"))
    return sorted({"case", "candidate", "baseline", *(name for text in sources for name in _READ.findall(text))})


def sense_in(pages):
    """The addresses, and each name's values, that the pages themselves offer: nonsense gets furthest among these."""
    values = defaultdict(set)
    for html in (each.text for each in pages.values() if each.mimetype == "text/html"):
        links = {unescape(each) for each in re.findall(r'(?:href|action)="(/[^"]*)', html)}
        for name, value in [
            *_FIELD.findall(html),
            *(pair for each in links for pair in parse_qsl(urlsplit(each).query)),
        ]:
            values[unescape(name)].add(unescape(value))
    return list(pages), {name: sorted(found) for name, found in values.items()}


def fuzz(client, subjects, tries):
    """Return what went wrong. `subjects` are real values for the variable part of a path."""
    draw, app, faults = random.Random(9), client.application, {}
    addresses, sense = sense_in(crawl(client, "/runs", "/import", *subjects.pop("starts")))
    names = sorted({*names_that_views_read(), *sense} - {"token"})
    for rule in app.url_map.iter_rules():
        shape = re.compile(re.sub(r"<[^>]*>", "[^/]+", rule.rule.removeprefix("/api")))
        known = [urlsplit(each) for each in addresses if shape.fullmatch(urlsplit(each).path)]
        own = sorted({name for each in known for name, _ in parse_qsl(each.query)}) or names
        real = subjects.get(rule.rule.removeprefix("/api").split("/")[1], ["x"])
        for _ in range(tries if rule.endpoint not in ("static", "revision") else 3):
            pairs = parse_qsl(draw.choice(known).query) if known and draw.random() < 0.7 else []
            for name in draw.choices(draw.choice([own, names]), k=draw.randint(1, 3)):
                pairs.insert(0, (name, draw.choice(draw.choice([NONSENSE, sense.get(name, NONSENSE)]))))
            subject = quote(draw.choice(real if draw.random() < 0.9 else NONSENSE), safe="")
            path = re.sub(r"<[^>]*>", lambda part, subject=subject: "csv" if "any(" in part[0] else subject, rule.rule)
            address, method = f"{path}?{urlencode(pairs)}", "POST" if "POST" in rule.methods else "GET"
            form = {name: draw.choice(draw.choice([NONSENSE, *[sense.get(name, NONSENSE)] * 4])) for name in names}
            if fault := _fault(client, method, address, urlencode(form) if method == "POST" else None):
                faults.setdefault((rule.endpoint, fault[:60]), f"{method} {address[:300]} {fault}")
    return list(faults.values())


def _fault(client, method, address, form):
    try:
        response = client.open(address, method=method, data=form, content_type="application/x-www-form-urlencoded")
        response.get_data()
    except Exception as error:
        return repr(error)[:300]
    if 300 <= response.status_code < 500:
        response.status_code = 200
    return "".join(faults_in(response))


def _client(root):
    client = client_for(root)
    client.application.testing = True
    return client


def test_on_the_demo(demo):
    client = _client(demo)
    runs = [each["run_id"] for each in client.get("/api/runs").json["runs"]]
    saved = [each["id"] for each in client.get("/api/candidates").json["selections"]]
    table = demo / "table.csv"
    table.write_text("id,right,score\n1,true,0.5\n2,false,0.25\n", encoding="utf-8")
    with table.open("rb") as file:
        preview = client.post("/import", data={"files": file}).location
    starts = [preview, f"/runs/{runs[0]}/label", f"/candidates/new?run={runs[-1]}&run={runs[-2]}"]
    subjects = {"runs": runs[:3], "candidates": saved, "import": [preview.rpartition("/")[2]], "starts": starts}
    assert fuzz(client, subjects, TRIES) == []


_GROUPED = [Case(f"c{n:06}", f"question {n}", "yes", {"half": n % 2}, f"group {n % 3}") for n in range(6)]
ODD_RUNS = {
    "zero observed": ({"right": [CRASH] * 6}, {}),
    "all excluded": ({"right": [EXCLUDED] * 6}, {}),
    "all unjudged": ({"right": [UNJUDGED] * 6}, {}),
    "partial": ({"right": [True, *[NOT_RUN] * 5]}, {"status": "CANCELLED", "completeness": "PARTIAL"}),
    "running": ({"right": [NOT_RUN] * 6}, {"status": "RUNNING", "completeness": "PARTIAL"}),
    "no evaluators": ({"right": [True] * 6}, {"evaluators": ()}),
    "score only": ({"right": [0.5] * 6}, {}),
    "repeats": ({"right": [(True, False, CRASH), (True, NOT_RUN, EXCLUDED)] * 3}, {}),
    "clusters": ({"right": [True, False] * 3}, {"cases": _GROUPED, "slices": ("metadata.half",)}),
    "one case": ({"right": [False]}, {"usage": {"cost_usd": [0.0]}}),
}


@pytest.fixture
def odd_runs(tmp_path):
    policy = Policy((Rule("floor", "right", threshold=0.5),))
    with Store(Paths(tmp_path)) as store:
        runs = [store_run(store, criteria, name=name, **options) for name, (criteria, options) in ODD_RUNS.items()]
        for run in runs:
            if run.status != "RUNNING":
                run = run if run.evaluators else replace(run, specs=())
                conclude_run(store, run, policy if run.evaluators else None)
        with store.running(runs[4].run_id):
            yield [run.run_id for run in runs]


def test_on_odd_runs(odd_runs, tmp_path):
    assert fuzz(_client(tmp_path), {"runs": odd_runs, "starts": []}, TRIES) == []


def test_odd_runs_have_every_page_alone_and_in_pairs(odd_runs, tmp_path):
    client = _client(tmp_path)
    alone = [
        f"/runs/{each}{page}" for each in odd_runs for page in ("", "/cases?case=c000000", "/diagnosis", "/evidence")
    ]
    pairs = [(first, second) for first in odd_runs for second in odd_runs if first != second]
    paired = [f"/compare?candidate={a}&baseline={b}" for a, b in pairs]
    paired += [f"/candidates/new?run={a}&run={b}" for a, b in pairs if a < b]
    assert {each: faults for each in alone if (faults := faults_in(client.get(each)))} == {}
    assert {each: fault for each in paired if (fault := _fault(client, "GET", each, None))} == {}


def test_a_damaged_record_is_named_and_the_page_keeps_asking(store, tmp_path):
    store_run(store, {"right": [True]})
    store.writer.db.rows("UPDATE runs SET header = substr(header, 1, 40)")
    shown = _client(tmp_path).get("/runs")
    assert (
        shown.status_code == 503 and "holds a damaged record" in shown.text and 'data-revision="unread"' in shown.text
    )
