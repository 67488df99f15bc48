"""Synthetic candidates for selections."""

import numpy as np

from tests.support.runs import make_values, store_run
from workbench.records.policy import Policy, Rule
from workbench.records.selection import Objective

POLICY = Policy(
    (Rule("success", "success", threshold=0.9), Rule("safety", "violation", direction="max", threshold=0.01))
)
RELEASE_YAML = """\
rules:
  - {id: success, metric: success, min: 0.90}
  - {id: safety, metric: violation, max: 0.01}
"""
CHEAPEST = Objective("cost_per_task", "minimize")

# Successes and violations in 1,000 cases, and the cost of each.
WORKED_EXAMPLE = {"agent_a": (940, 5, 18.0), "agent_b": (910, 1, 12.0), "agent_c": (960, 20, 30.0)}


def agent(size, successes, violations, cost):
    """The arguments of `make_values` and `store_run`, with exact counts. `cost` is a number or a list."""
    criteria = {
        "success": [index < successes for index in range(size)],
        "violation": [index < violations for index in range(size)],
    }
    return {"criteria": criteria, "usage": {"cost_usd": cost if isinstance(cost, list) else [cost] * size}}


def worked_example(size):
    scale = size // 1000
    return {name: agent(size, good * scale, bad * scale, cost) for name, (good, bad, cost) in WORKED_EXAMPLE.items()}


def in_memory(agents):
    return {name: make_values(name=name, **arguments) for name, arguments in agents.items()}


def stored(store, agents):
    return {name: store_run(store, name=name, **arguments) for name, arguments in agents.items()}


def noisy_costs(size, mean, seed):
    return np.random.default_rng(seed).gamma(4, mean / 4, size).tolist()


def write_select_file(folder, candidates, objective="{metric: cost_per_task, direction: minimize}"):
    lines = [f"    {name}: {getattr(source, 'run_id', source)}\n" for name, source in candidates.items()]
    path = folder / "select.yaml"
    path.write_text(f"select:\n  candidates:\n{''.join(lines)}  objective: {objective}\n", encoding="utf-8")
    return path
