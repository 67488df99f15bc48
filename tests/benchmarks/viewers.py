"""One visit in Chromium, ours beside Inspect's, on the same cases: `python -m tests.benchmarks.viewers [CASES...]`.

It needs the measuring tool in ../shared/tools. Inspect is installed in an environment of its own.
"""

import json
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


def tool(*arguments):
    return subprocess.run([sys.executable, TOOL, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def report(name, spec, install, data, cases):
    """The median of three visits, after one that warms the disk."""
    output = tool("measure", spec, install, data, "--cases", cases, "--repeat", 4, "--chromium", chromium_path())
    visits = [json.loads(line) for line in output.splitlines()][1:]
    failures = [each[step]["failed"] for each in visits for step in STEPS if "failed" in each.get(step, {})]
    assert not failures, failures
    figures = {step: statistics.median(each[step]["wall"] for each in visits) for step in STEPS}
    figures |= {total: statistics.median(each[total] for each in visits) for total in ("total_kB", "server_rss_MB")}
    print(f"{name}, {cases:,} cases:", figures, flush=True)


def ours(folder, cases):
    data = folder / f"ours-{cases}"
    data.mkdir()
    tool("cases", data / "bench-run.jsonl", "--cases", cases)
    oloproof("scores", "import", "bench-run.jsonl", cwd=data).check_returncode()
    (folder / "spec.json").write_text(json.dumps(SPEC))
    report("workbench", folder / "spec.json", sys.prefix, data, cases)


def inspect(folder, cases):
    install, seed, data = folder / "inspect", folder / "inspect-seed", folder / f"inspect-{cases}"
    if not install.exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--python", sys.executable, install], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", install, "inspect-ai"], check=True)
        tool("make", "inspect", install, seed, "--cases", 20)
    tool("make", "inspect", install, data, "--cases", cases, "--grow-from", seed)
    report("Inspect", "inspect", install, data, cases)


def main(*arguments):
    if not TOOL.exists():
        print(f"Skipped: {TOOL} is absent.")
        return
    with tempfile.TemporaryDirectory() as folder:
        for cases in [int(each) for each in arguments if each != "--alone"] or (10_000, 100_000):
            for viewer in (ours,) if "--alone" in arguments else (ours, inspect):
                viewer(Path(folder), cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
