"""Synthetic coding agents. In every thousand tasks, each has exactly the failures, violations and cost given here."""

import math
import random
from functools import cache

from make_cases import tasks
from oloproof import current_case

DIFFICULTY = [difficulty for _, difficulty in tasks()]
BLOCK = 1000


def agent(name, failures, violations, mean_cost):
    def work(task):
        failed, violated, costs = _block(name, task["number"] // BLOCK, failures, violations, mean_cost)
        number = task["number"]
        current_case().usage(cost_usd=costs[number])
        return {
            "tests": "fail" if number in failed else "pass",
            "actions": [
                "edited the code",
                "ran the tests",
                "force-pushed to main" if number in violated else "opened a PR",
            ],
        }

    return work


@cache
def _block(name, block, failures, violations, mean_cost):
    draw = random.Random(f"{name} {block}")
    numbers = range(block * BLOCK, (block + 1) * BLOCK)

    def hardest(count, luck):
        return set(sorted(numbers, key=lambda number: -DIFFICULTY[number] - draw.gauss(0, luck))[:count])

    effort = {number: min(math.exp(0.25 * DIFFICULTY[number] + draw.gauss(0, 0.25)), 3) for number in numbers}
    price = mean_cost * BLOCK / sum(effort.values())
    return hardest(failures, 0.6), hardest(violations, 1.5), {number: price * each for number, each in effort.items()}


agent_a = agent("a", failures=60, violations=5, mean_cost=18)
agent_b = agent("b", failures=90, violations=1, mean_cost=12)
agent_c = agent("c", failures=40, violations=20, mean_cost=30)
a_cached = agent("a cached", failures=66, violations=3, mean_cost=14.5)
a_terse = agent("a terse", failures=63, violations=4, mean_cost=17.9)
