"""Every page, for someone without a mouse or without sight."""

import re

from axe_playwright_python.sync_playwright import Axe

from tests.support.browser import client_for, serving
from tests.support.runs import store_run

_SERIOUS = ("serious", "critical")
_DRAWN = """() => [...document.querySelectorAll('.chart')]
    .every((each) => 'drawn' in each.dataset || !each.offsetParent || each.getBoundingClientRect().top > innerHeight)"""


def every_page(demo):
    client = client_for(demo)
    runs = client.get("/api/runs").json["runs"]
    latest, unfinished = f"/runs/{runs[0]['run_id']}", next(each for each in runs if each["completeness"] == "PARTIAL")
    (demo / "table.csv").write_text("id,right,score\n1,true,0.5\n2,false,0.25\n", encoding="utf-8")
    with (demo / "table.csv").open("rb") as file:
        preview = client.post("/import", data={"files": file}).location
    desk = next(each["run_id"] for each in runs if each["system"] == "support-desk")
    return [
        *["/runs", latest, f"/runs/{unfinished['run_id']}", f"{latest}/diagnosis", f"{latest}/evidence"],
        *[f"/runs/{desk}/cases?q=ticket-000&case=ticket-0002", f"/runs/{desk}/label", f"/runs/{desk}?level=99"],
        *["/compare", f"/compare?candidate={desk}", "/judges", "/import", preview, "/candidates", "/runs/none"],
        f"/candidates/{client.get('/api/candidates').json['selections'][0]['id']}",
        f"/candidates/new?run={runs[-1]['run_id']}&run={runs[-2]['run_id']}",
    ]


def test_axe_finds_nothing_serious_in_either_theme_and_the_help_lists_every_shortcut(demo, page):
    axe, found, keys = Axe(), [], set()
    with serving(demo) as served:
        page.goto(served.sign_in)
        for address in every_page(demo):
            page.goto(served.url + address)
            page.wait_for_function(_DRAWN)
            keys |= set(re.findall(r'data-key="([^"]+)"', page.content()))
            # Colour is all that a theme changes, and scrolling all that the width does.
            for theme, width, only in (
                ("light", 1360, None),
                ("dark", 720, ["color-contrast", "scrollable-region-focusable"]),
            ):
                page.emulate_media(color_scheme=theme)
                page.set_viewport_size({"width": width, "height": 900})
                options = {"resultTypes": ["violations"]} | ({"runOnly": only} if only else {})
                found += [
                    (address, theme, each["id"], each["nodes"][0]["html"][:150])
                    for each in axe.run(page, options=options).response["violations"]
                    if each["impact"] in _SERIOUS
                ]
            if page.evaluate("() => document.documentElement.scrollWidth > innerWidth"):
                found.append((address, "is wider than half a laptop"))
        page.keyboard.press("?")
        listed = {each.replace("Esc", "Escape") for each in page.locator("#shortcuts[open] kbd").all_inner_texts()}
    assert found == []
    assert keys <= listed and {"p", "j", "?"} <= keys
    page.faults[:] = [each for each in page.faults if "404" not in each]


def test_the_open_case_is_one_tab_away(store, tmp_path, page):
    store_run(store, {"right": [False] * 30})
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/runs/latest/cases")
        page.keyboard.press("j")
        page.wait_for_selector("#panel")
        page.wait_for_selector("#case-0 a:focus")
        page.keyboard.press("Tab")
        assert page.evaluate("() => document.activeElement.id") == "panel"
