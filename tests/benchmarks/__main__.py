"""Every benchmark in turn, or those named: `python -m tests.benchmarks [NAME...]`."""

import subprocess
import sys

NAMES = (
    "interfaces",
    "viewers",
    "mirror",
    "engine",
    "imports",
    "selection",
    "diagnosis",
    "comparison",
    "judge",
    "sharing",
)

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
