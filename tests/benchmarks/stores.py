"""Projects of freshly drawn data for the benchmarks. Each has two candidates on one suite, and a saved selection."""

import gc
import random
import string
from functools import partial
from itertools import accumulate

from tests.support.runs import CRASH, store_run
from workbench.actions.gating import conclude_run
from workbench.actions.preparing import prepare_pages
from workbench.actions.selecting import select_runs
from workbench.project.policy import read_policy
from workbench.records.cases import Case
from workbench.records.selection import Objective
from workbench.store.bundles import save_selection
from workbench.store.paths import Paths
from workbench.store.runs import find_run
from workbench.store.store import Store

NEEDLE, COMMON_WORD = "zebrafish", "refund"
_WORDS = "refund invoice parcel account delay warranty address password order billing upgrade return".split()  # noqa: SIM905
_POLICY = """\
rules:
  - {id: correct, metric: correct, min: 0.6}
  - {id: violations, metric: violation, max: 0.1}
"""


def make_project(root, cases, *, runs=2, output_words=50):
    """Inputs have 25 words. One output holds NEEDLE."""
    draw = random.Random()
    (root / "release.yaml").write_text(_POLICY)
    policy = read_policy(root / "release.yaml")
    gc.disable()
    text = _writer(draw)
    suite = [_case(index, draw, text) for index in range(cases)]
    with Store(Paths(root)) as store:
        stored = [
            conclude_run(store, _run(store, suite, number, draw, partial(text, output_words)), policy)[0]
            for number in range(runs)
        ]
        for run in stored:
            prepare_pages(store, find_run(store, run.run_id))
        candidates = {run.system.name: run for run in stored[-2:]}
        selection = select_runs(store, candidates, policy, Objective("cost_per_task", "minimize", cap=1.0))
    gc.enable()
    save_selection(store.paths, selection)
    named = "".join(f"    {name}: {run.run_id}\n" for name, run in candidates.items())
    objective = "  objective: {metric: cost_per_task, direction: minimize, cap: 1}\n"
    (root / "select.yaml").write_text(f"select:\n  candidates:\n{named}{objective}")
    return selection.id


def _writer(draw):
    """Texts from 20,000 made-up words, whose frequencies follow Zipf's law as a language's do."""
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 9))) for _ in range(20_000)]
    words[20] = COMMON_WORD
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    stock = draw.choices(words, cum_weights=weights, k=1_000_003)
    return lambda length: " ".join(draw.choices(stock, k=length))


def _case(index, draw, text):
    metadata = {"topic": draw.choice(_WORDS), "channel": draw.choice(["chat", "email"]), "turns": draw.randint(1, 40)}
    return Case(f"c{index}", f"Question {index}: {text(25)}", "GOOD", metadata)


def _run(store, suite, number, draw, output):
    def verdict(case):
        return CRASH if draw.random() < 0.002 else draw.random() < (0.6 if case.metadata["topic"] == "delay" else 0.85)

    outputs = [output() for _ in suite]
    outputs[-7] += f" {NEEDLE}"
    criteria = {"correct": list(map(verdict, suite)), "violation": [draw.random() < 0.004 for _ in suite]}
    usage = {
        "latency_ms": [draw.lognormvariate(5, 0.6) for _ in suite],
        "cost_usd": [draw.expovariate(50) for _ in suite],
    }
    slices = ("metadata.topic",)
    return store_run(store, criteria, name=f"system-{number}", cases=suite, outputs=outputs, usage=usage, slices=slices)
