"""One visit in Chromium, ours beside other viewers', on the same cases: `python -m tests.benchmarks.viewers`.

It needs the measuring tool in ../shared/tools. Each peer is installed in an environment of its own.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.browser import chromium_path
from tests.support.commands import oloproof

TOOL = Path(__file__).resolve().parents[3] / "shared" / "tools" / "measure_viewers.py"
STEPS = ("start", "run", "failures", "search", "case")
SPEC = {
    "command": ["{install}/bin/oloproof", "ui", "{data}", "--port", "{port}", "--no-browser", "--no-token"],
    "list": "/runs",
    "list_text": "bench-run",
    "run": [["click", "a.all-cases"]],
    "failures": [["click", "#outcome-failed"]],
    "reset": [["click", "#outcome-all"]],
    "search": [["fill", "#q", "zebrafish"]],
    "case": [["click", "tbody a.row-link"], ["text", "#panel >> text=zebrafish"]],
}
THROUGH_THE_DECISION = [["click", "tbody a.row-link"], ["click", "nav.tabs >> text=Cases"]]
PEERS = {"inspect": "inspect-ai", "mlflow": "mlflow", "promptfoo": "promptfoo"}


def tool(*arguments):
    return subprocess.run([sys.executable, TOOL, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def report(name, spec, install, data, cases, repeats):
    """The median of the visits, after one that warms the disk. A step that failed in any has no figure."""
    output = tool(
        "measure", spec, install, data, "--cases", cases, "--repeat", repeats + 1, "--chromium", chromium_path()
    )
    visits = [json.loads(line) for line in output.splitlines()][1:]
    figures = {}
    for step in STEPS:
        failures = [each.get(step, {"failed": "not reached"}).get("failed") for each in visits]
        figures[step] = next(filter(None, failures), None) or statistics.median(each[step]["wall"] for each in visits)
    figures |= {total: statistics.median(each[total] for each in visits) for total in ("total_kB", "server_rss_MB")}
    print(f"{name}, {cases:,} cases:", figures, flush=True)


def ours(folder, cases):
    data = folder / f"ours-{cases}"
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir()
    tool("cases", data / "bench-run.jsonl", "--cases", cases)
    oloproof("scores", "import", "bench-run.jsonl", cwd=data).check_returncode()
    for name, spec in {"workbench": SPEC, "through its decision": SPEC | {"run": THROUGH_THE_DECISION}}.items():
        (folder / "spec.json").write_text(json.dumps(spec))
        report(name, folder / "spec.json", sys.prefix, data, cases, repeats=7)


def install(name, place):
    if name == "promptfoo":
        subprocess.run(["npm", "install", "--silent", "--prefix", place, PEERS[name]], check=True)
        return
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, place], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", place, PEERS[name]], check=True)


def peer(name, folder, cases):
    place, seed, data = folder / name, folder / f"{name}-seed", folder / f"{name}-{cases}"
    if not place.exists():
        install(name, place)
    if not seed.exists():
        tool("make", name, place, seed, "--cases", 20)
    if not data.exists():
        tool("make", name, place, data, "--cases", cases, "--grow-from", seed)
    report(name, name, place, data, cases, repeats=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["inspect"], help="promptfoo needs npm")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the peers and their data here for next time")
    options = parser.parse_args()
    if not TOOL.exists():
        print(f"Skipped: {TOOL} is absent.")
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).absolute()
        folder.mkdir(exist_ok=True)
        for cases in options.cases:
            ours(folder, cases)
            for name in options.peers:
                peer(name, folder, cases)


if __name__ == "__main__":
    main()
