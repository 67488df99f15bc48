"""`oloproof gate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.options import (
    NAMING_RUNS,
    complete_run,
    complete_selection,
    config_option,
    json_option,
    policy_option,
    refuse_two_formats,
    summary_option,
)
from workbench.cli.output import print_json, say, warn
from workbench.records.errors import ReadOnlyError

if TYPE_CHECKING:
    from workbench.records.gates import Gate
    from workbench.records.runs import Run


@click.command("gate", epilog=NAMING_RUNS)
@click.argument("name", metavar="RUN", shell_complete=complete_run)
@policy_option
@click.option(
    "--selection",
    metavar="ID",
    shell_complete=complete_selection,
    help="Decide under the policy of this saved selection.",
)
@config_option
@json_option
@summary_option
def command(
    name: str, policy_file: Path | None, selection: str | None, config: Path | None, as_json: bool, summary: str | None
) -> None:
    """Decide a stored run under a policy, without calling the system or a judge.

    The result is kept as the run's newest gate, and sets the exit code.
    """
    from workbench.actions.gating import decide_run, gate_run, policy_for
    from workbench.cli.opening import open_store
    from workbench.store.bundles import find_selection
    from workbench.store.runs import find_run

    refuse_two_formats(as_json, summary)
    if selection and policy_file:
        raise click.UsageError("--policy and --selection each name a policy. Give one of them.")
    with open_store(config) as store:
        run = find_run(store, name)
        saved = find_selection(store.paths, selection).selection if selection else None
        policy = saved.policy if saved else policy_for(store, policy_file, run)
        try:
            gate = gate_run(store, run, policy)
        except ReadOnlyError:
            gate = decide_run(store, run, policy)
            warn("The project is read-only, so this gate is not kept.")
    if run.status == "RUNNING":
        warn("The run has not ended, so it is decided as a partial run and this gate is not kept.")
    if as_json:
        print_json(gate)
    elif summary:
        click.echo(_markdown(run, gate))
    else:
        _print(run, gate)
    click.get_current_context().exit(gate.exit_code)


def _print(run: Run, gate: Gate) -> None:
    from workbench.analysis.sentences import run_answer
    from workbench.cli.verdicts import print_decisions

    say(run_answer(run, gate), "bold")
    say(f"{run.system.label}, {run.run_id}", "dim")
    say()
    print_decisions(gate.decisions)
    say()
    say(f"{gate.release_action} (exit {gate.exit_code})")


def _markdown(run: Run, gate: Gate) -> str:
    from workbench.analysis.figures import counted
    from workbench.analysis.sentences import run_answer
    from workbench.cli import markdown

    facts = f"{markdown.run_name(run)} on {markdown.code(run.suite.name)}, {counted(run.suite.size, 'case')}."
    return markdown.document(
        [
            f"### {markdown.plain(run_answer(run, gate))}",
            f"**{gate.release_action}** (exit {gate.exit_code}). {facts}",
            *markdown.decisions(gate.decisions),
        ]
    )
