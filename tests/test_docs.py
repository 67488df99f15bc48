"""The manual's commands work, and its links lead somewhere."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

import httpx
import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)

needs_a_shell = pytest.mark.skipif(os.name != "posix", reason="the manual's commands are for a POSIX shell")


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@needs_a_shell
@pytest.mark.parametrize(
    "page", [each for each in PAGES if any(kind == "sh" for kind, *_ in blocks(each))], ids=lambda page: page.name
)
def test_the_commands_of_a_page_work_in_order_in_an_empty_folder(page, tmp_path):
    # Exit codes 1, 3 and 4 are decisions, which an example may be there to show.
    script = ["set -e", 'oloproof() { command oloproof "$@" || case $? in 1|3|4) ;; *) exit 2;; esac; }']
    for kind, title, text in blocks(page):
        if title:
            script.append(f"cat > {title} <<'END_OF_FILE'\n{text}END_OF_FILE")
        elif kind == "sh":
            script.append(text)
    path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@needs_a_shell
@pytest.mark.parametrize("target", ["demo", "ui"])
def test_the_readmes_make_targets_open_the_workbench(target, tmp_path):
    if not shutil.which("make") or not (CHECKOUT / ".venv" / "installed").exists():
        pytest.skip("`make test` has not set this checkout up")
    command = ["make", "--silent", "--no-print-directory", target, f"DIR={tmp_path}", "ARGS=--port 0 --no-browser"]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True, start_new_session=True) as make:
        try:
            with httpx.Client(trust_env=False, follow_redirects=True) as client:
                page = client.get(make.stdout.readline().strip()).text
        finally:
            os.killpg(make.pid, signal.SIGTERM)
    assert ("support-desk" if target == "demo" else "No runs here yet") in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page_of_the_manual():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
