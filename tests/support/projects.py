"""Small synthetic projects on disk, run in this process or by the real command."""

import json
import os
import subprocess
import textwrap
import time

from tests.support.commands import OLOPROOF
from workbench.actions.running import read_request, run_request
from workbench.store.cases import all_observations
from workbench.store.paths import Paths
from workbench.store.runs import list_runs
from workbench.store.store import Store


class Project:
    """By default, `app:answer` is asked the numbers from 0, and `right` expects "yes" of each."""

    def __init__(self, folder, app='def answer(n):\n    return "yes"\n', size=4, **settings):
        self.folder = folder
        self.settings = {
            "project": "test",
            "dataset": "cases.jsonl",
            "system": {"name": "app", "callable": "app:answer"},
            "evaluators": [{"type": "exact_match", "criterion": "right"}],
        }
        self.write("app.py", app)
        self.cases({"id": f"c{n}", "input": n, "expected": "yes"} for n in range(size))
        self.configure(**settings)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def cases(self, cases):
        self.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))

    def configure(self, timeout_s=None, **settings):
        self.settings |= settings
        if timeout_s:
            self.settings["system"]["timeout_s"] = timeout_s
        self.write("oloproof.yaml", json.dumps(self.settings, indent=1))

    def store(self):
        return Store(Paths(self.folder))

    def run(self, **options):
        request = read_request(self.folder / "oloproof.yaml")
        with self.store() as store:
            return run_request(store, request, **options).run

    def calls(self):
        """Run it, and return how many answers were not reused."""
        return self.run().cache.execution_misses

    def runs(self):
        with self.store() as store:
            return list_runs(store)

    def observations(self, run=None):
        run = run or self.run()
        with self.store() as store:
            return list(all_observations(store, run))

    def outputs(self):
        return [each.output for each in self.observations()]

    def stored_bytes(self):
        return b"".join(file.read_bytes() for file in (self.folder / ".oloproof").rglob("*") if file.is_file())

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([*OLOPROOF, "run", *arguments], cwd=self.folder, env=os.environ, **pipes, **options)

    def wait_until_stored(self, cases):
        deadline = time.monotonic() + 90
        while not any(run.stored_cases >= cases for run in self.runs()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
