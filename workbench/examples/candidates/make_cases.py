"""Writes the synthetic tasks: 3,000 in cases.jsonl, and the first 1,000 of them in pilot.jsonl."""

import json
import random
from pathlib import Path

WORK = {
    "bug fix": ("Fix the off-by-one error in", 0.0),
    "tests": ("Write tests for", -0.4),
    "refactor": ("Split the longest module of", 0.2),
    "upgrade": ("Upgrade the dependencies of", 0.5),
    "migration": ("Migrate the database schema of", 1.2),
}
SERVICES = ["billing", "search", "checkout", "inventory", "mailer", "reports", "gateway", "scheduler"]
SIZES = {"small": -0.4, "medium": 0.0, "large": 0.7}


def tasks():
    """Each case, with how hard it is."""
    draw = random.Random(11)
    for number in range(3000):
        kind, size = draw.choice(list(WORK)), draw.choices(list(SIZES), [4, 4, 2])[0]
        given = {"number": number, "task": f"{WORK[kind][0]} the {draw.choice(SERVICES)} service."}
        case = {"id": f"task-{number:04}", "input": given, "expected": {"tests": "pass"}}
        yield case | {"metadata": {"kind": kind, "size": size}}, WORK[kind][1] + SIZES[size] + draw.gauss(0, 0.8)


if __name__ == "__main__":
    lines = [json.dumps(case) + "\n" for case, _ in tasks()]
    Path("cases.jsonl").write_text("".join(lines), encoding="utf-8")
    Path("pilot.jsonl").write_text("".join(lines[:1000]), encoding="utf-8")
