"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

NAMING_RUNS = "Name a run by its id, a unique start or end of it, `latest` or `latest~N`."
NAMING_RUNS_AND_SELECTIONS = f"{NAMING_RUNS} Name a saved selection by its id (sel_…), its digest or its folder."


class Whole(click.types.IntParamType):
    """Click's IntRange would explain itself as `x>=1`."""

    def __init__(self, least: int, most: int = 10**9) -> None:
        self.least, self.most = least, most

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = super().convert(value, param, ctx)
        if not self.least <= number <= self.most:
            self.fail(f"{number} is not a whole number from {self.least:,} to {self.most:,}.", param, ctx)
        return int(number)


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
    type=Whole(0, 65535),
    help="By default 7575, or the next free one. 0 takes any free port.",
)

host_option = click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="The address to listen on."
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


def complete_selection(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from workbench.actions.completing import selection_names

    return selection_names(context.params.get("config"), typed)


def complete_run_or_selection(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [*complete_run(context, parameter, typed), *complete_selection(context, parameter, typed)]


def refuse_two_formats(as_json: bool, summary: str | None) -> None:
    if as_json and summary:
        raise click.UsageError("--json and --summary each take the whole output. Give one of them.")
