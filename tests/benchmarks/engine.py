"""A trivial system through our engine and, if it is installed, the published one.

python -m tests.benchmarks.engine [CASES] [--alone]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.commands import OLOPROOF
from tests.support.peer import peer_environment

PEER = Path(__file__).resolve().parents[2] / ".peer" / "bin" / "oloproof"
APP = """\
def reply(ticket):
    return {{"label": "billing" if ticket["n"] % {every} else "other"}}
"""
PROJECT = """\
project: benchmark
dataset: cases.jsonl
system: {name: desk, version: "1", callable: "app:reply"}
evaluators:
  - {type: exact_match, criterion: routed, field: label}
"""
POLICY = """\
rules:
  - {id: floor, metric: routed, min: 0.5}
  - {id: holds, metric: routed, kind: non_inferiority, margin: 0.1}
"""


def draw_cases(size):
    numbers = random.sample(range(10**9), size)
    cases = (
        {"id": f"t{index}", "input": {"n": n, "text": f"Where is order {n}?"}, "expected": {"label": "billing"}}
        for index, n in enumerate(numbers)
    )
    return "".join(json.dumps(case) + "\n" for case in cases)


def measure(command, folder):
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    environment = peer_environment(folder)
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0, command
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def benchmark(name, program, cases):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        files = {"cases.jsonl": cases, "app.py": APP.format(every=10), "oloproof.yaml": PROJECT, "release.yaml": POLICY}
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        results = {"cold run": measure([*program, "run"], folder)}
        stored = sum(file.stat().st_size for file in (folder / ".oloproof").rglob("*"))
        results["cached rerun"] = measure([*program, "run"], folder)
        (folder / "app.py").write_text(APP.format(every=200), encoding="utf-8")
        measure([*program, "run"], folder)
        results["compare"] = measure([*program, "compare", "latest", "latest~1"], folder)
    for step, (wall, cpu, peak) in results.items():
        print(f"{name:10} {step:13} {wall:7.2f} s wall {cpu:7.2f} s CPU {peak:6.0f} MB", flush=True)
    print(f"{name:10} store after one run: {stored / 1e6:.1f} MB")


if __name__ == "__main__":
    cases = draw_cases(next((int(each) for each in sys.argv[1:] if each.isdigit()), 100_000))
    benchmark("workbench", OLOPROOF, cases)
    if PEER.exists() and "--alone" not in sys.argv:
        benchmark("published", [PEER], cases)
