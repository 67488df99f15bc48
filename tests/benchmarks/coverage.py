"""How often each 95% interval misses the truth. Each side is allowed 2.5%.

Run as `python -m tests.benchmarks.coverage [RUNS]`; the default 1,000 runs take about seven minutes.
"""

import sys

import numpy as np

from tests.support import coverage
from workbench.stats.means import t_bounds


def show(name, results):
    lower, upper = np.max(results, axis=0)
    print(f"{name:72} lower {lower:7.2%}   upper {upper:7.2%}", flush=True)


def enumerated():
    print("Exact, by enumeration; worst over the sizes and populations")
    show("rate, n = 10, 100, 1000", [coverage.rates(cases) for cases in (10, 100, 1000)])
    show(
        "p50, p90, p99, n = 10, 100, 1000",
        [coverage.quantiles(cases, q) for cases in (10, 100, 1000) for q in (0.5, 0.9, 0.99)],
    )
    show(
        "paired binary, n = 10, 30, 60",
        [coverage.discrete_means([-1, 0, 1], coverage.DIFFERENCE, cases) for cases in (10, 30, 60)],
    )
    for name, kinds, value_range in (
        ("mean", [[0.0] * 8, [0.6, 0.9], [1.0] * 8], coverage.UNIT),
        ("difference", [[-1.0] * 8, [0.0, 0.2], [1.0] * 8], coverage.DIFFERENCE),
    ):
        results = [coverage.discrete_clusters(kinds, value_range, clusters) for clusters in (5, 15, 40)]
        show(f"clustered {name}, 5, 15, 40 clusters of 2 or 8, largest declared", results)


def simulated(runs):
    print(f"Simulated, {runs} runs a cell; worst over the cells")
    for design in coverage.SCORES:
        show(f"mean, {design}, n = 30, 500", [coverage.means(design, cases, runs) for cases in (30, 500)])
        results = [coverage.means(design, n, runs, lambda x: t_bounds(x, coverage.LEVEL)) for n in (30, 500)]
        show("  the t interval on the same samples", results)
    show("cost per accepted task, n = 30, 500", [coverage.costs(cases, runs) for cases in (30, 500)])
    for design in coverage.CLUSTERS:
        for quantity in ("rate", "mean", "difference"):
            results = [coverage.clustered(design, quantity, clusters, runs) for clusters in (20, 100)]
            show(f"clustered {quantity}, {design}, 20, 100 clusters", results)
    for design in ("long tail of sizes", "rare failing giants"):
        results = [coverage.clustered(design, "mean", clusters, runs, declared=True) for clusters in (20, 100)]
        show(f"clustered mean, {design}, 20, 100 clusters, largest declared", results)


def tightest(runs):
    print(f"The designs that use up their allowance, {runs} runs a cell")
    for design in ("uniform", "nearly binary"):
        show(f"mean, {design}, n = 30, 500", [coverage.means(design, cases, runs) for cases in (30, 500)])
    results = [coverage.clustered("all or nothing", "mean", clusters, runs) for clusters in (20, 100)]
    show("clustered mean, all or nothing, 20, 100 clusters", results)


if __name__ == "__main__":
    runs_a_cell = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    enumerated()
    simulated(runs_a_cell)
    tightest(10 * runs_a_cell)
