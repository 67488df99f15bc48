"""`oloproof plan`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.options import NAMING_RUNS, complete_run, config_option, json_option, policy_option
from workbench.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from workbench.records.gates import Decision


@click.command("plan", epilog=NAMING_RUNS)
@click.argument("name", metavar="[RUN]", default="latest", shell_complete=complete_run)
@click.option(
    "--baseline",
    metavar="RUN",
    shell_complete=complete_run,
    help="Plan for the comparison rules instead, against this run.",
)
@policy_option
@config_option
@json_option
def command(name: str, baseline: str | None, policy_file: Path | None, config: Path | None, as_json: bool) -> None:
    """Say how many cases would settle each undecided rule, at even odds and four times in five.

    RUN is the latest by default. Nothing is stored.
    """
    from workbench.actions.comparing import decide_pair
    from workbench.actions.gating import decide_run, policy_for
    from workbench.cli.opening import open_store
    from workbench.records.policy import State
    from workbench.store.runs import find_run

    with open_store(config) as store:
        run = find_run(store, name)
        policy = policy_for(store, policy_file, run)
        gate = (
            decide_pair(store, run, find_run(store, baseline), policy) if baseline else decide_run(store, run, policy)
        )
    undecided = [each for each in gate.decisions if each.state not in (State.PASS, State.FAIL)]
    if as_json:
        print_json({"run_id": run.run_id, "decisions": undecided})
    elif undecided:
        _print(undecided)
    else:
        say("Every rule is decided, so no more cases are needed.")


def _print(undecided: list[Decision]) -> None:
    from workbench.analysis.sentences import explanation_text

    planned = [each for each in undecided if each.plan and each.plan.even_odds]
    if planned:
        print_table(["Rule", "Requires", ">Estimate", ">Cases now", ">Even odds", ">80%", "Toward"], map(_row, planned))
        say()
        say("These are totals for a fresh run, if the observed rates are the true ones.", "dim")
        say("Fix the number first: adding cases until a rule passes makes a wrong pass more likely.", "dim")
        say()
    for each in undecided:
        if each not in planned:
            say(f"{each.rule_id}: {explanation_text(each)}")


def _row(decision: Decision) -> list[str]:
    from workbench.analysis.figures import NO_VALUE, estimate_text
    from workbench.analysis.sentences import STATE_WORDS, requirement_text
    from workbench.records.policy import COMPARISON_KINDS

    plan = decision.plan
    assert plan is not None
    return [
        decision.rule_id,
        f"{decision.metric} {requirement_text(decision)}",
        estimate_text(decision, signed=decision.kind in COMPARISON_KINDS),
        *(f"{cases:,}" if cases else NO_VALUE for cases in (decision.n_eligible, plan.even_odds, plan.likely)),
        STATE_WORDS[plan.toward] if plan.toward else NO_VALUE,
    ]
