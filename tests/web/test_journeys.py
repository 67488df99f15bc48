"""What a reader does in Chromium."""

import shutil

from playwright.sync_api import expect

from tests.support.browser import serving
from tests.support.decided import decided_run, floor
from tests.support.peer import start_peer, write_peer_project
from tests.support.published import PublishedStore
from workbench.records.cases import Case

expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror=alert(1)><a href="https://example.test">%{x}</a>'


def test_the_published_engine_runs_while_the_page_is_open(peer, tmp_path, page):
    project = write_peer_project(tmp_path / "project", size=120, pause=0.05)
    with serving(project) as served:
        page.goto(served.sign_in)
        expect(page.locator("h1")).to_have_text("No runs here yet")
        engine = start_peer(peer, "run", cwd=project, home=tmp_path / "home")
        expect(page.locator("h1")).to_contain_text("Running")
        page.click("h1 a")
        expect(page.locator("#first-cases")).to_contain_text("t00000")
        assert engine.wait(120) == 0, engine.stdout.read()
        expect(page.locator("h1")).to_contain_text("Can ship")
        expect(page.locator(".answer")).to_contain_text("12 failed")
        expect(page.locator("#rule-1 [data-drawn]")).to_be_visible()


def test_a_live_update_keeps_scroll_focus_ticks_and_typed_text(store, tmp_path, page):
    runs = [decided_run(store, {"ok": [True] * 20}, floor("ok", 0.5), name="bot") for _ in range(30)]
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.check(f"#tick-{runs[-1].run_id}")
        page.fill("#q", "bo")
        page.wait_for_url("**/runs?q=bo")
        page.evaluate("() => scrollTo(0, 200)")
        newest = decided_run(store, {"ok": [False] * 20}, floor("ok", 0.5), name="bot")
        expect(page.locator(f"#{newest.run_id}")).to_be_attached()
        page.keyboard.type("t")
        expect(page.locator("#q")).to_have_value("bot")
        assert page.evaluate("() => scrollY") == 200
        assert [each.input_value() for each in page.locator(":checked[name=run]").all()] == [runs[-1].run_id]


def test_a_page_outlives_its_store_and_its_server(tmp_path, page):
    with PublishedStore(tmp_path) as published:
        published.whole_run(20)
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#offline")).to_contain_text("Disconnected")
    with serving(tmp_path, "--port", served.url.rpartition(":")[2]):
        expect(page.locator("#offline")).to_be_empty()
        shutil.rmtree(tmp_path / ".oloproof")
        expect(page.locator("h1")).to_have_text("No runs here yet")
        with PublishedStore(tmp_path) as published:
            published.whole_run(20)
            published.whole_run(20, seed=1)
        expect(page.locator("tbody tr")).to_have_count(2)


def test_cases_by_keyboard_across_pages_and_back(store, tmp_path, page):
    decided_run(
        store,
        {"ok": [True, False] * 60},
        floor("ok", 0.9),
        outputs=[f"reply {n} " * (n == 3) * 5000 for n in range(120)],
    )
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/runs/latest/cases")
        title = page.locator("#panel h2")
        page.keyboard.press("f")
        page.wait_for_url("**?outcome=failed")
        for key, case in [("j", "c000001"), ("j", "c000003"), ("k", "c000001")]:
            page.keyboard.press(key)
            expect(title).to_have_text(case)
        page.go_back()
        page.click("text=Load all 40,000 characters")
        expect(page.locator("div.body.long")).to_have_text("reply 3 " * 5000)
        page.keyboard.press("Escape")
        expect(title).to_have_count(0)
        expect(page.locator("#case-3 a")).to_be_focused()

        page.click("#case-99 td >> nth=2")
        expect(title).to_have_text("c000099")
        page.keyboard.press("j")
        expect(page.locator(".pager")).to_contain_text("51–60 of 60")
        page.keyboard.press("/")
        page.keyboard.type("question 11")
        expect(page.locator("#case-list tbody tr")).to_have_count(6)
        page.keyboard.press("Escape")
        page.keyboard.press("?")
        expect(page.locator("#shortcuts")).to_be_visible()


def test_a_slider_redraws_the_decision(store, tmp_path, page):
    decided_run(store, {"ok": [True] * 90 + [False] * 10}, floor("ok", 0.85))
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        page.goto(f"{served.url}/runs/latest")
        page.click("#what-if summary")
        page.locator("#slider-1").fill("80")
        expect(page.locator("#rule-1 .state")).to_contain_text("Pass")
        expect(page.locator("#rule-1 .annotation")).to_have_text("≥ 80%")
        page.click("text=Back to the stored decision")
        expect(page.locator("#rule-1 .state")).to_contain_text("Insufficient")
        expect(page.locator("#dial-1")).to_have_value("85")


def test_markup_stays_text_in_pages_and_charts(store, tmp_path, page):
    text = f"\n{MARKUP}\n  indented"
    for name in (MARKUP, f"<b>{MARKUP}"):
        decided_run(store, {MARKUP: [False]}, floor(MARKUP, 0.5), name=name, cases=[Case(MARKUP, text)], outputs=[text])
    with serving(tmp_path) as served:
        page.goto(served.sign_in)
        expect(page.locator(".xtick text").first).to_contain_text("<img src=x")
        page.click("h1 a")
        page.click("#first-cases a.row-link")
        assert page.locator("#panel pre").first.text_content() == text
        assert page.locator("main img, main [href*='//example.test']").count() == 0


def test_links_and_forms_work_without_script(store, tmp_path, chromium):
    decided_run(store, {"ok": [True, False] * 10}, floor("ok", 0.9))
    with serving(tmp_path) as served, chromium.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(served.sign_in)
        page.click("tbody a.row-link")
        expect(page.locator("#rule-1 svg.bar")).to_be_visible()
        page.click("text=All failed cases")
        page.fill("#q", "answer 13")
        page.click("button:text('Filter')")
        page.click("tbody a.row-link")
        expect(page.locator("#panel h2")).to_have_text("c000013")
