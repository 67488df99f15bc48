"""Every page, JSON document and command that reads a store: `python -m tests.benchmarks.interfaces [SHAPE...]`.

A page's time is that of one request over loopback to a real server, first and then again.
"""

import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import psutil

from tests.benchmarks.stores import COMMON_WORD, NEEDLE, make_project
from tests.benchmarks.timing import request_ms, timed
from tests.support.browser import serving
from tests.support.commands import oloproof

SHAPES = {
    "1k": {"cases": 1000},
    "100k": {"cases": 100_000},
    "1m": {"cases": 1_000_000},
    "runs": {"cases": 50, "runs": 2000},
    "large": {"cases": 200, "output_words": 135_000},
}
_SETTLE_SECONDS = 2
_QUIET_SECONDS = 7
_IDLE_SECONDS = 20


def pages(selection):
    cases = "/runs/latest/cases"
    return {
        "Runs": "/runs",
        "Run": "/runs/latest",
        "What if": "/runs/latest?at.correct=70",
        "Cases": cases,
        "Only failures": f"{cases}?outcome=failed",
        "Last page, by cost": f"{cases}?sort=-cost&page=999999",
        "Search": f"{cases}?q={NEEDLE}",
        "Search for two letters": f"{cases}?q=zq",
        "One case": f"{cases}?case=c17",
        "Diagnosis": "/runs/latest/diagnosis",
        "Diagnosis of another criterion": "/runs/latest/diagnosis?criterion=violation",
        "Cases with a word": f"{cases}?field=input_word&value={COMMON_WORD}",
        "Evidence": "/runs/latest/evidence",
        "Compare": "/compare?candidate=latest&baseline=latest~1",
        "Candidates": "/candidates",
        "A selection": f"/candidates/{selection}",
        "Judges": "/judges",
    }


# Nothing works these out ahead of time, so on a large run a browser is first told that they are under way.
UNPREPARED = {
    "Splitting a factor": "/runs/latest/diagnosis?field=metadata.topic&value=delay",
    "Compare with another baseline": "/compare?candidate=latest~1&baseline=latest",
    "Preview of a new selection": "/candidates/new?run=latest&run=latest~1",
}
COMMANDS = [
    "--help",
    "runs",
    "inspect latest",
    "inspect latest --failures",
    "diagnose latest~1",
    "gate latest",
    "plan latest",
    "compare latest latest~1",
    "select select.yaml",
    "export latest --output bundle",
    "verify bundle",
    "report latest --html report.html",
]


def time_pages(root, selection):
    figures = {}
    with (
        serving(root, "--no-token") as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=120) as client,
    ):
        server = psutil.Process(served.process.pid)
        time.sleep(_SETTLE_SECONDS)
        for name, path in pages(selection).items():
            first, *again = (request_ms(client, path) for _ in range(4))
            document = request_ms(client, f"/api{path}")
            figures[name] = f"{first:.0f} / {statistics.median(again):.0f} / {document:.0f}"
        for name, path in UNPREPARED.items():
            answered = request_ms(client, path, headers={"Sec-Fetch-Mode": "navigate"})
            figures[f"{name}: answered / complete"] = f"{answered:.0f} / {answered + request_ms(client, path):.0f}"
        busy = server.memory_info().rss
        time.sleep(_QUIET_SECONDS)
        figures["Server after all of those, and once idle, MB"] = (
            f"{busy / 1e6:.0f} / {server.memory_info().rss / 1e6:.0f}"
        )
        before = sum(server.cpu_times()[:2])
        for _ in range(_IDLE_SECONDS):
            client.get("/revision")
            time.sleep(1)
        figures["Idle with a tab open, % of a core"] = (
            f"{(sum(server.cpu_times()[:2]) - before) / _IDLE_SECONDS * 100:.1f}"
        )
    return figures


def time_commands(root):
    def run(command):
        done = oloproof(*command.split(), cwd=root, timeout=900)
        assert done.returncode in (0, 1, 3), done.stderr

    figures = {f"`{command}`, s": f"{timed(run, command).wall:.2f}" for command in COMMANDS}
    shutil.rmtree(root / "bundle")
    return figures


def main(*shapes):
    columns = {}
    for shape in shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, so that this one stays small.
            with ProcessPoolExecutor(1) as pool:
                selection = pool.submit(make_project, Path(folder), **SHAPES[shape]).result()
            columns[shape] = time_pages(Path(folder), selection) | time_commands(Path(folder))
    print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
