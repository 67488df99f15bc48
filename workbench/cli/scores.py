"""`oloproof scores import`."""

import gc
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from workbench.cli.options import config_option, json_option, policy_option
from workbench.cli.output import console, print_json
from workbench.project.text import Encoding
from workbench.sources.results.options import ROLES, ImportOptions, parse_range


def _pairs(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for each in given:
        column, _, value = each.rpartition("=")
        if not column:
            raise click.BadParameter(f"write {each!r} as {parameter.metavar}.")
        if parameter.name == "roles" and value not in ROLES:
            raise click.BadParameter(f"{value!r} is not one of {', '.join(ROLES)}.")
        pairs[column] = value
    return pairs


def _encodings(files: tuple[Path, ...], given: tuple[str, ...]) -> dict[Path, Encoding]:
    names = {Path(file) if file else None: name for file, _, name in (each.rpartition("=") for each in given)}
    if unknown := [file for file in names if file and file not in files]:
        raise click.BadParameter(f"{unknown[0]} is not one of FILES. Write it as it is there.", param_hint="--encoding")
    return {
        file: Encoding(
            names.get(file, names.get(None)),
            f"with --encoding {shlex.quote(f'{file}=NAME') if len(files) > 1 else 'NAME'}",
        )
        for file in files
    }


@click.group("scores")
def command() -> None:
    """Import per-case results from other tools."""


@command.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--id", "id_column", metavar="COL", help="The column that identifies a case.")
@click.option("--name", "names", multiple=True, metavar="NAME", help="The system's name. Give one for each system.")
@click.option("--group", metavar="COL", help="Cases with the same value form a cluster: they are not independent.")
@click.option("--repeat", metavar="COL", help="The column that numbers a case's repeats.")
@click.option("--judge", "judges", multiple=True, metavar="COL", help="A model graded this score. May be repeated.")
@click.option(
    "--range",
    "ranges",
    multiple=True,
    metavar="COL=LO:HI",
    callback=_pairs,
    help="A measure's possible values, which its interval needs. May be repeated.",
)
@click.option(
    "--as", "roles", multiple=True, metavar="COL=ROLE", callback=_pairs, help=f"Read a column as: {', '.join(ROLES)}."
)
@click.option(
    "--encoding",
    "encodings",
    multiple=True,
    metavar="[FILE=]NAME",
    help="The encoding of files that are not Unicode, such as cp1252: of all of them, or of FILE. May be repeated.",
)
@policy_option
@config_option
@json_option
def import_command(
    files: tuple[Path, ...],
    id_column: str | None,
    names: tuple[str, ...],
    group: str | None,
    repeat: str | None,
    judges: tuple[str, ...],
    ranges: dict[str, str],
    roles: dict[str, str],
    encodings: tuple[str, ...],
    policy_file: Path | None,
    config: Path | None,
    as_json: bool,
) -> None:
    """Make a run of each system in FILES. No project file is needed.

    Reads plain tables (CSV, TSV, JSONL, xlsx), Inspect AI logs, promptfoo results, lm-evaluation-harness samples,
    and the published engine's long tables and bundles. Files imported together share their cases.

    Exits 0 once the runs are stored. With --policy, it exits as `oloproof gate` does.
    """
    # An import makes millions of small objects that all live to its end, so collecting only costs time.
    gc.disable()
    from workbench.actions.importing import import_report
    from workbench.actions.preparing import prepare_pages
    from workbench.analysis.decisions import strongest_exit_code
    from workbench.cli.import_output import print_report
    from workbench.cli.opening import open_store

    limits = {column: parse_range(column, text) for column, text in ranges.items()}
    options = ImportOptions(id_column, names, group, repeat, judges, limits, roles, _encodings(files, encodings))
    with open_store(config) as store:
        with _progress_bar() as progress:
            report = import_report(store, files, options, policy_file, progress)
        if as_json:
            print_json(report.document())
        else:
            print_report(report)
        # The import is done, so Ctrl-C only skips the wait.
        with suppress(KeyboardInterrupt):
            for each in report.imported:
                prepare_pages(store, each.run)
    if policy_file:
        sys.exit(strongest_exit_code({each.gate.exit_code for each in report.imported if each.gate}))


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda done, total: bar.update(
            task, description="Storing" if done < total else "Estimating", completed=done, total=total
        )
