"""`oloproof demo`."""

import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from workbench.cli.options import browser_option, port_option
from workbench.cli.output import warn
from workbench.records.errors import UsageError, WorkbenchError


@click.command("demo")
@port_option
@browser_option
@click.option(
    "--keep",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Build it in this new folder and leave it there. By default it is removed at the end.",
)
def command(port: int | None, no_browser: bool, keep: Path | None) -> None:
    """Run the synthetic example projects, offline, and open the workbench on them."""
    if keep and keep.exists() and any(keep.iterdir()):
        raise UsageError(f"{keep} is not empty. Name a new folder, or open that one with `oloproof ui {keep}`.")
    # So that the temporary folder is removed on SIGTERM too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with nullcontext("") if keep else TemporaryDirectory(prefix="oloproof-", ignore_cleanup_errors=True) as temporary:
        root = (keep or Path(temporary, "synthetic-demo")).resolve()
        warn("Running the synthetic examples…")
        for step in ("build", "resume"):
            if subprocess.run([sys.executable, "-P", "-m", "workbench.actions.demo", step, root], stdout=2).returncode:
                raise WorkbenchError(f"The demo could not be built in {root}. Check the free space there.")
        from workbench.cli.serving import Serving, serve_workbench
        from workbench.store.paths import Paths

        serve_workbench(Paths(root), Serving(port, not no_browser, keeps_token=bool(keep)))
