"""Catching up in a process of its own, which gives all its memory back when it ends."""

import sys
from pathlib import Path

from workbench.sources.published.mirroring import catch_up
from workbench.store.paths import Paths

if __name__ == "__main__":
    catch_up(Paths(Path(sys.argv[1])))
