"""What the server does between requests: it gets ready for the next, and gives back the memory of the last."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

from flask import Flask, request

from workbench.web.memory import release_memory

_READY_AFTER_SECONDS = 0.3
_RELEASE_AFTER_SECONDS = 5.0
_NEXT_PAGES = ("run", "cases/")
_DEFERRED_MODULES = (
    "workbench.actions.gating",
    "workbench.web.compared",
    "workbench.analysis.factors.diagnosis",
    "workbench.web.selection_draft",
)


class Housekeeper(threading.Thread):
    def __init__(self, app: Flask) -> None:
        super().__init__(name="housekeeper", daemon=True)
        self._app = app
        self._answered = threading.Event()
        self._last_busy = time.monotonic()
        app.before_request(self._note_request)
        app.teardown_request(lambda _: self._note_request())

    def run(self) -> None:
        for step in self._getting_ready():
            self._wait_for_quiet(_READY_AFTER_SECONDS)
            step()
        while self._answered.wait():
            self._wait_for_quiet(_RELEASE_AFTER_SECONDS)
            self._answered.clear()
            release_memory()

    def _getting_ready(self) -> Iterator[Callable[[], object]]:
        """What start-up left out to show the first page sooner."""
        templates = self._app.jinja_env
        likeliest_first = sorted(templates.list_templates(["html"]), key=lambda name: not name.startswith(_NEXT_PAGES))
        yield from (partial(templates.get_template, name) for name in likeliest_first)
        yield from (partial(import_module, name) for name in _DEFERRED_MODULES)

    def _note_request(self) -> None:
        if request.endpoint != "revision":
            self._last_busy = time.monotonic()
            self._answered.set()

    def _wait_for_quiet(self, seconds: float) -> None:
        while (left := self._last_busy + seconds - time.monotonic()) > 0:
            time.sleep(left)
