"""1,000 cases against a loopback judge that takes 50 ms, 32 at a time: python -m tests.benchmarks.judge"""

import random
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import timed
from tests.support.commands import oloproof, oloproof_json
from tests.support.judged_project import by_rule, write_judged_project
from tests.support.provider import Refuses, mock_provider

CASES, LATENCY_S, CONCURRENCY = 1000, 0.05, 32


def measure(limited_share):
    answered = []

    def answer(request):
        answered.append(time.perf_counter())
        return Refuses(429, {"type": "rate_limit_error"}) if random.random() < limited_share else by_rule(request)

    with tempfile.TemporaryDirectory() as folder, mock_provider(answer, LATENCY_S) as server:
        write_judged_project(Path(folder), server.url, CASES, concurrency={"judge": CONCURRENCY})
        whole = timed(oloproof, "run", cwd=folder).wall
        metric = oloproof_json("inspect", "latest", cwd=folder)["metrics"][0]
    judging, ideal = answered[-1] - answered[0] + LATENCY_S, CASES * LATENCY_S / CONCURRENCY
    print(
        f"{limited_share:.0%} rate limits: judging {judging:.2f} s ({judging / ideal:.2f}x ideal), "
        f"whole command {whole:.2f} s ({whole / ideal:.2f}x), {len(answered):,} requests, {metric['n_missing']} lost"
    )


if __name__ == "__main__":
    measure(0)
    measure(0.2)
