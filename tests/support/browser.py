"""A real server and a real Chromium. A test fails on any console error, CSP violation or outbound request."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.support.commands import OLOPROOF
from workbench.store.paths import Paths
from workbench.web.app import create_app
from workbench.web.guards import Guard

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-gpu",
]


def chromium_path():
    """The system's, or None for the one that Playwright installed."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def client_for(root):
    """Flask's client on a project, with no token to present."""
    return create_app(Paths(root), Guard()).test_client()


@dataclass
class Served:
    sign_in: str
    process: subprocess.Popen

    @property
    def url(self):
        """With no slash at its end."""
        return self.sign_in.partition("?")[0].rstrip("/")

    @property
    def token(self):
        return self.sign_in.partition("token=")[2]


@contextmanager
def serving(root, *options, command=OLOPROOF, subcommand="ui"):
    """`oloproof ui` in its own process. It must not log a traceback."""
    port = [] if "--port" in options else ["--port", "0"]
    arguments = [*command, subcommand, *port, "--no-browser", *options]
    process = subprocess.Popen(arguments, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")
    try:
        line = process.stdout.readline().strip()
        assert line.startswith("http"), line + process.stderr.read()
        yield Served(line, process)
    finally:
        process.terminate()
        logged = process.communicate(timeout=30)[1]
    assert "Traceback" not in logged, logged


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while Playwright is open, no other event loop can run in this thread."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """`page.faults` collects what went wrong in every tab. A test that expects some clears them."""
    context = chromium.new_context(viewport={"width": 1360, "height": 900})
    context.set_default_timeout(20_000)
    faults = []
    context.on("console", lambda message: message.type == "error" and _is_ours(message) and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    context.on("request", lambda request: _leaves_the_machine(request.url) and faults.append(request.url))
    page = context.new_page()
    page.faults = faults
    yield page
    context.close()
    assert not faults


def _is_ours(message):
    # A page still polls when the test stops its server.
    return "net::ERR_" not in message.text


def _leaves_the_machine(url):
    address = urlsplit(url)
    return address.scheme.startswith("http") and address.hostname not in ("127.0.0.1", "localhost")
