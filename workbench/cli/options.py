"""Options that several commands share."""

from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")

config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The project file. By default, the nearest oloproof.yaml going up.",
)

policy_option = click.option(
    "--policy",
    "policy_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The release policy. By default, the project's release.yaml.",
)

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="By default 7575, or the next free one. 0 takes any free port.",
)

browser_option = click.option("--no-browser", is_flag=True, help="Print the address without opening it.")

summary_option = click.option(
    "--summary",
    type=click.Choice(["markdown"]),
    help="Print a summary for a pull request, and nothing else. The exit code is the same.",
)


def complete_run(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """For the shell: `latest` and the newest runs, by their short names unless a whole id is being typed."""
    from workbench.actions.completing import run_names

    return run_names(context.params.get("config"), typed)


def refuse_two_formats(as_json: bool, summary: str | None) -> None:
    if as_json and summary:
        raise click.UsageError("--json and --summary each take the whole output. Give one of them.")
