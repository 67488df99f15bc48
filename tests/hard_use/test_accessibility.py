"""Every page, for someone without a mouse or without sight."""

import re
from importlib.resources import files

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from flask import render_template
from jinja2 import Environment
from playwright.sync_api import expect

from tests.support.browser import serving
from tests.support.checking import invoke
from tests.support.forked import forked
from tests.support.runs import store_run
from tests.support.sharing import canary_selection, outgoing, served, workspace_at
from workbench.store.paths import Paths
from workbench.web.app import create_app
from workbench.web.guards import Guard

_DRAWN = """() => [...document.querySelectorAll('.chart')]
    .every((each) => 'drawn' in each.dataset || !each.offsetParent || each.getBoundingClientRect().top > innerHeight)"""
# The rows of a long list are alike, and each costs axe time.
_SHORTEN = """() => document.querySelectorAll(':is(.rows tr, .case-pair, .reported-case):nth-child(n + 7)')
    .forEach((each) => each.remove())"""
_AXE = """async (only) => (await axe.run({resultTypes: ['violations'], preload: false, ...(only && {runOnly: only})}))
    .violations.filter((each) => ['serious', 'critical'].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 150)}`)"""
# Colour is all that a theme changes, and scrolling all that the width does.
_VIEWS = (("light", 1360, None), ("dark", 700, ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]))


class Audit:
    """Opens pages, and collects their faults, their shortcuts and the templates that made them."""

    def __init__(self, page):
        self.page, self.faults, self.keys, self.templates = page, [], set(), set()
        self.views = list(_VIEWS)

    def __call__(self, *addresses):
        for address in addresses:
            self.page.goto(address)
            self.check()

    def check(self):
        page = self.page
        page.wait_for_function(_DRAWN)
        self.keys |= set(re.findall(r'data-key="([^"]+)"', page.inner_html("body")))
        page.evaluate(_SHORTEN)
        for theme, width, only in self.views:
            page.emulate_media(color_scheme=theme)
            page.set_viewport_size({"width": width, "height": 900})
            self.faults += [(page.url, theme, each) for each in page.evaluate(_AXE, only)]
            if page.evaluate("() => document.documentElement.scrollWidth > innerWidth"):
                self.faults.append((page.url, f"is wider than {width}"))
        # The next page starts in the view that this one ended in, which saves drawing its charts once more.
        self.views.reverse()


@pytest.fixture
def audit(page, monkeypatch):
    audit, load = Audit(page), Environment.get_template

    def noting(environment, name, *others):
        template = load(environment, name, *others)
        audit.templates.add(template.name)
        return template

    page.add_init_script(AXE_SCRIPT)
    monkeypatch.setattr(Environment, "get_template", noting)
    yield audit
    page.faults[:] = [each for each in page.faults if not re.search("status of 40[14]", each)]


def page_templates():
    """All but the parts, whose names start with an underscore."""
    folder = files("workbench.templates")
    return {each.relative_to(folder).as_posix() for each in folder.rglob("[!_]*.html")}


def audit_the_workbench(audit, demo):
    app = create_app(Paths(demo), Guard())
    run = {"suite": {"size": 1_000_000}}
    app.add_url_rule(
        "/waiting", "waiting", lambda: render_template("waiting.html", run=run, doing="Reading", revision=None)
    )
    client = app.test_client()
    runs = client.get("/api/runs").json["runs"]
    desk = [each["run_id"] for each in runs if each["system"] == "support-desk" and each["completeness"] == "COMPLETE"]
    latest, unfinished = f"/runs/{desk[0]}", next(each for each in runs if each["completeness"] == "PARTIAL")
    stored = forked("compare", desk[0], desk[1], "--json", cwd=demo).document["id"]
    (demo / "table.csv").write_text("id,right,score\n1,true,0.5\n2,false,0.25\n", encoding="utf-8")
    with (demo / "table.csv").open("rb") as file:
        preview = client.post("/import", data={"files": file}).location
    paths = [
        *[f"{latest}?level=99", f"/runs/{unfinished['run_id']}", f"{latest}/diagnosis", f"{latest}/evidence"],
        *[f"{latest}/cases?q=ticket-000&case=ticket-0002", f"{latest}/label", "/judges", "/import", preview],
        *["/compare", f"/compare?candidate={desk[0]}", f"/compare?candidate={desk[0]}&baseline={desk[-1]}"],
        *[f"/compare?id={stored}", "/candidates", f"/candidates/new?run={runs[-1]['run_id']}&run={runs[-2]['run_id']}"],
        *["/runs/none", "/waiting", "/runs"],
    ]
    with served(app) as url:
        audit(*(url + each for each in paths))
        audit.page.keyboard.press("?")
        audit.check()
        return {each.replace("Esc", "Escape") for each in audit.page.locator("#shortcuts[open] kbd").all_inner_texts()}


def audit_what_is_shared(audit, store, folder):
    page, (selection, _) = audit.page, canary_selection(store)
    with workspace_at(folder / "team") as team:
        audit(team.url)
        page.fill("[name=token]", team.tokens["owner"])
        page.keyboard.press("Enter")
        page.wait_for_selector(".empty")
        audit.check()
        team.push(outgoing(store, selection))
        page.goto(f"{team.url}/candidates/{selection.id}")
        page.click("#publishing")
        public = page.inner_text("#public-address")
        audit.check()
        audit(public, f"{team.url}/evidence/none")
    for subject in ("latest", selection.id):
        invoke("report", subject, "--include-content", "--html", folder / f"{subject}.html")
        audit((folder / f"{subject}.html").as_uri())


def test_axe_finds_nothing_serious_on_any_page_and_the_help_lists_every_shortcut(
    audit, demo, store, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    listed = audit_the_workbench(audit, demo)
    audit_what_is_shared(audit, store, tmp_path)
    assert audit.faults == []
    assert page_templates() - audit.templates == set()
    assert {"p", "j", "?"} <= audit.keys <= listed


def test_the_open_case_is_one_tab_away(store, tmp_path, page):
    store_run(store, {"right": [False] * 60})
    with serving(tmp_path) as server:
        page.goto(server.sign_in)
        page.goto(f"{server.url}/runs/latest/cases")
        page.keyboard.press("j")
        page.wait_for_selector("#panel")
        page.wait_for_selector("#case-0 a:focus")
        page.keyboard.press("Tab")
        assert page.evaluate("() => document.activeElement.id") == "panel"


def test_the_keyboard_goes_on_from_the_list_when_its_link_is_gone_or_far_away(store, tmp_path, page):
    store_run(store, {"right": [False] * 60})
    with serving(tmp_path) as server:
        page.goto(server.sign_in)
        page.goto(f"{server.url}/runs/latest/cases?q=nowhere")
        for link, first_row in (("text=Clear the filter", "#case-0"), ("#page-next", "#case-50")):
            page.press(link, "Enter")
            page.wait_for_selector(first_row)
            expect(page.locator("[data-list]")).to_be_focused()
            page.keyboard.press("Tab")
            expect(page.locator("#q")).to_be_focused()


def test_the_audit_notices_a_fault_of_either_theme(audit):
    style = "<style>@media (prefers-color-scheme: dark) { p { color: %23eee } }</style>"
    audit(f"data:text/html,<html lang=en><title>Faulty</title>{style}<p>Faint</p><button></button>")
    found = {(theme, fault.partition(":")[0]) for _, theme, fault in audit.faults}
    assert found == {("light", "button-name"), ("dark", "color-contrast")}
