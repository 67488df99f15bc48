"""Time `oloproof scores import`, start-up included, on freshly drawn synthetic results.

python -m tests.benchmarks.imports [ROWS ...] [--format csv|jsonl]
"""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path

from tests.benchmarks.timing import timed
from tests.support.commands import oloproof

COLUMNS = ("case_id", "resolved", "cost", "api_calls", "repo")


def write_results(path, size):
    """Returns how many cases passed."""
    rows = [
        (f"task-{index}", random.random() < 0.65, random.expovariate(4), random.randint(1, 80), f"repo-{index % 12}")
        for index in range(size)
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([COLUMNS, *rows])
        else:
            file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
    return sum(row[1] for row in rows)


def measure(size, suffix):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"results.{suffix}"
        passed = write_results(path, size)
        done, wall, cpu = timed(oloproof, "scores", "import", path, "--json", cwd=folder, timeout=900)
    (run,) = json.loads(done.stdout)["runs"]
    assert round(run["metrics"][0]["estimate"] * size) == passed
    print(f"{size:>10,} rows of {suffix:<5}  {wall:6.2f} s wall  {cpu:6.2f} s CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[500, 100_000, 1_000_000])
    parser.add_argument("--format", choices=["csv", "jsonl"], default="csv")
    arguments = parser.parse_args()
    for rows in arguments.rows:
        measure(rows, arguments.format)
