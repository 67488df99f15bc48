"""The `oloproof` command. A subcommand's module is imported only when it runs, so help is instant."""

import sys
from importlib import import_module
from typing import Any

import click

from workbench import __version__
from workbench.cli.streams import prepare_streams
from workbench.records.errors import StoreError

# Each command is `command` in the module of its name.
SECTIONS = {
    "Look": {
        "ui": "Open the workbench on a project.",
        "demo": "Run the synthetic examples and open the workbench on them.",
        "runs": "List the stored runs.",
        "inspect": "Show a run, its failures or one case.",
        "diagnose": "Find where a run's failures concentrate.",
    },
    "Measure": {
        "init": "Start a project from an example.",
        "run": "Evaluate the system and gate the release.",
        "scores": "Import per-case results from other tools.",
        "labels": "Export and import people's labels for a judge.",
    },
    "Decide": {
        "gate": "Decide a stored run under a policy.",
        "compare": "Compare two runs, case by case.",
        "plan": "Say how many cases would settle each undecided rule.",
        "select": "Choose among candidates.",
    },
    "Share": {
        "export": "Write a run or a selection as a readable bundle.",
        "verify": "Recompute a bundle from its measurements.",
        "report": "Write a run or a selection as one HTML file.",
        "push": "Send a run or a selection to a workspace.",
        "workspace": "Serve a team workspace and manage its tokens.",
    },
}
COMMANDS = [name for section in SECTIONS.values() for name in section]
# These call a system or a server, which only the user may ask for twice.
_NEVER_REPEATED = ("run", "select", "push")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), summary) for name, summary in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        # Click would import every command for its summary.
        from click.shell_completion import CompletionItem

        summaries = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
        names = [CompletionItem(name, help=summaries[name]) for name in COMMANDS if name.startswith(incomplete)]
        return [*names, *click.Command.shell_complete(self, ctx, incomplete)]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if name := next((each for each in args if each in COMMANDS), None):
                ctx.fail(f"{error.option_name} goes after the command, as in `oloproof {name} {error.option_name}`.")
            raise

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(_unknown_command(args[0]))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        wants_json = "--json" in ctx.args
        try:
            return self._invoke_repairing(ctx)
        except click.exceptions.Exit, click.exceptions.NoArgsIsHelpError:
            raise
        except KeyboardInterrupt:
            # Click would exit 1, which a pipeline reads as FAIL.
            ctx.exit(130)
        except Exception as error:
            from workbench.cli.output import report_error

            ctx.exit(report_error(error, as_json=wants_json))

    def _invoke_repairing(self, ctx: click.Context) -> Any:
        """A damaged mirror is only a copy, so it is dropped and the command starts again."""
        arguments = list(ctx.args)
        try:
            return super().invoke(ctx)
        except StoreError as error:
            from workbench.actions.opening import drop_damaged_mirror

            if not drop_damaged_mirror(error):
                raise
        name = ctx.invoked_subcommand or ""
        if name in _NEVER_REPEATED:
            raise StoreError("Our copy of the published store was damaged and will be rebuilt. Run the command again.")
        command = _command(name)
        with command.make_context(name, arguments, parent=ctx) as again:
            return command.invoke(again)


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"workbench.cli.{name}").command
    return command


def _unknown_command(name: str) -> str:
    from difflib import get_close_matches
    from importlib.util import find_spec

    message = f"No such command {name!r}."
    for close in get_close_matches(name, [*COMMANDS, "--version"], 1):
        message += f" Did you mean {close!r}?"
    if find_spec("oloproof_cli"):
        message += " The published engine is installed too; reach it with `python -m oloproof_cli`."
    return message


@click.group(
    "oloproof",
    cls=_Commands,
    epilog="Exit codes: 0 allowed, 1 FAIL, 2 usage, 3 insufficient evidence, 4 manual review, 5 incomplete.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="oloproof-workbench")
def cli() -> None:
    """Decide, on intervals, whether an AI system is good enough.

    Look around with `oloproof demo`, or start a project with `oloproof init`.
    """


def _runs_users_code(arguments: list[str]) -> bool:
    """`select` is not among these, as it starts a process for each candidate."""
    name = next((each for each in arguments if each != "--"), None)
    return name == "run" or (name == "diagnose" and any(each.startswith("--intervention") for each in arguments))


def main() -> None:
    prepare_streams()
    try:
        if _runs_users_code(sys.argv[1:]):
            from workbench.cli.supervisor import supervise

            supervise(lambda: cli(standalone_mode=False) or 0)
        cli()
    except Exception:
        # A bug of ours must not exit 1 either.
        sys.excepthook(*sys.exc_info())
        sys.exit(5)
