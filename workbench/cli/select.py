"""`oloproof select`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.options import config_option, json_option, policy_option
from workbench.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from workbench.actions.select_file import Runner
    from workbench.project.selection import Entry
    from workbench.records.policy import Policy
    from workbench.records.runs import Run
    from workbench.store.store import Store


@click.command("select")
@click.argument("file", default="select.yaml", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--save", is_flag=True, help="Keep the selection, for the Candidates page and for sharing.")
@policy_option
@config_option
@json_option
def command(file: Path, save: bool, policy_file: Path | None, config: Path | None, as_json: bool) -> None:
    """Choose among the candidates in FILE, by default select.yaml.

    Each must establish every rule of the policy alone, at a level corrected for their number. Those that do are
    ranked on the objective. Exits 0 if one is selected, 3 if none qualifies, 5 if none has a complete run.

    \b
        select:
          candidates:
            a: run_01JC8Q2X7D  # a stored run
            b: b.yaml          # a project, run first
            c: c.csv           # results, imported first
          objective:
            metric: cost_per_task
            direction: minimize
    """
    from workbench.actions.gating import load_policy
    from workbench.actions.select_file import select_from_file
    from workbench.cli.selections import print_selection
    from workbench.project.selection import read_select_file
    from workbench.project.yamlfile import shown_path
    from workbench.records.errors import UsageError
    from workbench.store.bundles import save_selection, selection_path

    if not file.exists():
        raise UsageError(f"There is no {file}. Write one as `oloproof select --help` shows, or name another file.")
    written = read_select_file(file)
    with _open_store(file, config) as store:
        policy = load_policy(store, policy_file)
        if policy is None:
            raise UsageError(
                f"{store.paths.root} has no release.yaml, so the candidates have no rules to establish. Write one, "
                "such as `rules: [{id: accurate, metric: correct, min: 0.9}]`, or name one with --policy."
            )
        selection = select_from_file(store, written, policy, _runner(store))
    if save:
        save_selection(store.paths, selection)
    if as_json:
        print_json(selection)
    else:
        print_selection(selection)
        place = shown_path(selection_path(store.paths, selection.id))
        say(
            f"\nSaved as {selection.id}, in {place}." if save else "\nAdd --save to keep this for `oloproof ui`.", "dim"
        )
    click.get_current_context().exit(selection.exit_code)


def _open_store(file: Path, config: Path | None) -> Store:
    """A select file that lies beside a release.yaml belongs to that project, wherever the command is typed."""
    from workbench.cli.opening import open_store
    from workbench.project.policy import POLICY_FILE

    return open_store(config or (file if file.with_name(POLICY_FILE).exists() else None))


def _runner(store: Store) -> Runner:
    """The engine loads only if a candidate is a project file."""
    from workbench.actions.select_file import Runner

    def check(entry: Entry) -> Run:
        from workbench.actions.running import check_project

        return check_project(entry.path)

    def run(entry: Entry, policy: Policy) -> str:
        from workbench.actions.child_run import run_in_child
        from workbench.store.runs import find_run

        warn(f"Running {entry.name} ({entry.written})")
        try:
            run_id = run_in_child(entry.path, store.paths.root, policy)
        except KeyboardInterrupt:
            warn("Stopped, and nothing is selected. What was finished will be reused.")
            raise
        ended = find_run(store, run_id)
        if ended.reason:
            warn(f"{entry.name} did not finish. {ended.reason}")
        return run_id

    return Runner(check, run)
