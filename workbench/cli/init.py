"""`oloproof init`."""

import shlex
from pathlib import Path

import click

from workbench.actions.starting import example_names, start_project
from workbench.cli.options import json_option
from workbench.cli.output import print_json, say


@click.command("init")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@click.option("--example", default="starter", metavar="NAME", help=f"One of: {', '.join(example_names())}.")
@json_option
def command(folder: Path, example: str, as_json: bool) -> None:
    """Start a project from a synthetic example. No file is overwritten."""
    written = start_project(folder, example)
    if as_json:
        print_json({"example": example, "files": [str(file) for file in written]})
        return
    say(f"Wrote the synthetic example {example}:")
    for file in written:
        say(f"  {file}")
    say("\nNext:")
    if folder != Path():
        say(f"  cd {shlex.quote(str(folder))}")
    if folder / "server.py" in written:
        say("  python server.py &")
    say("  oloproof run\n  oloproof ui")
