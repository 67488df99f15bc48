"""`oloproof run`."""

from pathlib import Path

import click

from workbench.cli.options import config_option, json_option, policy_option


@click.command("run")
@config_option
@policy_option
@click.option("--no-cache", is_flag=True, help="Call the system and the judges again, whatever is stored.")
@json_option
def command(config: Path | None, policy_file: Path | None, no_cache: bool, as_json: bool) -> None:
    """Evaluate the project's system on its dataset, and gate the release.

    Answers are reused while the system's code, the files that it reads and its environment are unchanged.
    With --json, standard output carries one event a line.
    """
    from workbench.engine.process import long_lived

    with long_lived():
        from workbench.actions.preparing import prepare_pages
        from workbench.actions.running import read_request, run_request
        from workbench.cli.opening import open_store
        from workbench.cli.run_events import EventStream
        from workbench.cli.run_progress import Terminal
        from workbench.cli.supervisor import settle
        from workbench.project.config import PROJECT_FILE
        from workbench.records.errors import WorkbenchError
        from workbench.store.paths import find_project

    project_file = config or find_project().root / PROJECT_FILE
    if not config and not project_file.exists():
        from workbench.cli.scripts import refuse_published_script

        refuse_published_script(Path())
    request = read_request(project_file, policy_file)
    with open_store(config) as store:
        observer = EventStream() if as_json else Terminal()
        try:
            result = run_request(store, request, observer, reuse=not no_cache)
            observer.ended(result)
            exit_code = result.exit_code
        except (WorkbenchError, OSError) as error:
            exit_code = observer.failed(error)
        else:
            settle(exit_code)
            with long_lived():
                prepare_pages(store, result.run)
    click.get_current_context().exit(exit_code)
