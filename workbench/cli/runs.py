"""`oloproof runs`."""

from pathlib import Path

import click

from workbench.cli.options import Whole, config_option, json_option
from workbench.cli.output import print_json, print_table, say


@click.command("runs")
@click.option("--limit", type=Whole(1), default=50, show_default=True, help="How many to list.")
@config_option
@json_option
def command(limit: int, config: Path | None, as_json: bool) -> None:
    """List the project's runs, newest first: ours, imported ones and the published engine's."""
    from workbench.actions.run_list import count_states, gated_runs, page_of_runs, run_list
    from workbench.analysis.sentences import STATE_GLYPHS, STATE_WORDS, status_word, time_text
    from workbench.cli.opening import open_store
    from workbench.records.digests import short_run_id

    with open_store(config) as store:
        paging, runs = page_of_runs(gated_runs(store), size=limit)
    if as_json:
        print_json(run_list(paging, runs))
        return
    if not runs:
        say("No runs yet. `oloproof run` makes one, and `oloproof scores import FILE` brings one from another tool.")
        return
    rows = (
        [
            short_run_id(run.run_id),
            run.system.label,
            time_text(run.created_at),
            status_word(run),
            f"{run.suite.size:,}" if run.completeness == "COMPLETE" else f"{run.stored_cases:,} of {run.suite.size:,}",
            gate.release_action if gate else "",
            "  ".join(f"{STATE_GLYPHS[s]} {n} {STATE_WORDS[s].lower()}" for s, n in count_states(gate).items() if n),
        ]
        for run, gate in runs
    )
    print_table(["Run", "System", "Started", "Status", ">Cases", "Release", "Rules"], rows, optional=["Rules"])
    if paging.pages > 1:
        say(f"\n{len(runs):,} of {paging.total:,} runs. --limit shows more.", "dim")
