"""Ten open tabs while three runs write at once, with the server restarted under them."""

from contextlib import ExitStack

from tests.support.browser import serving
from tests.support.mirrored import wait_until
from tests.support.projects import Project

SIZE = 120
# Each run stops halfway until it is told to go on, so that tabs open on runs in progress.
_APP = """
import pathlib, time

def answer(n):
    while n >= 60 and not pathlib.Path("go").exists():
        time.sleep(0.05)
    time.sleep(0.03)
    return "no" if n % 4 == 0 else "yes"
"""


def start_runs(project, stack):
    project.write("release.yaml", "rules: [{id: floor, metric: right, min: 0.5}]")
    processes = []
    for number in range(3):
        project.configure(system={"name": f"app-{number}", "version": str(number), "callable": "app:answer"})
        file = project.write(f"app-{number}.yaml", (project.folder / "oloproof.yaml").read_text("utf-8"))
        processes.append(stack.enter_context(project.start("--config", file.name)))
        stack.callback(processes[-1].kill)
    return processes


def test_every_tab_ends_on_the_last_update(tmp_path, page):
    project, refused = Project(tmp_path, _APP, SIZE, concurrency={"system": 2}), []
    page.context.on("response", lambda response: response.status >= 400 and refused.append(response.url))
    with ExitStack() as stack:
        processes = start_runs(project, stack)
        with serving(tmp_path) as served:
            page.goto(served.sign_in)
            wait_until(lambda: [run.stored_cases > 0 for run in project.runs()] == [True] * 3)
            endings = {
                "": "Can ship",
                "/cases": f"Of {SIZE} cases, 30 failed and 90 passed",
                "/evidence": "Anyone can recompute",
            }
            tabs = [(page, "Can ship")]
            for run in project.runs():
                for path, ending in endings.items():
                    tabs.append((page.context.new_page(), ending))
                    tabs[-1][0].goto(f"{served.url}/runs/{run.run_id}{path}")
                    assert ending not in tabs[-1][0].inner_text("main")
        page.wait_for_selector("#offline:has-text('Disconnected')")
        with serving(tmp_path, "--port", served.url.rpartition(":")[2]):
            project.write("go", "")
            said = [process.communicate(timeout=120)[1] for process in processes]
            assert [process.returncode for process in processes] == [0] * 3, said
            revision = page.request.get(f"{served.url}/revision").text()
            for tab, ending in tabs:
                tab.wait_for_selector(f'#page[data-revision="{revision}"]')
                assert ending in tab.inner_text("main") and tab.inner_text("#offline") == ""
    assert len(tabs) == 10 and page.locator("tbody .action.allow").count() == 3 and refused == []
