"""Printing. Users' text reaches the terminal as text: no markup, no escape sequences."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.jsontext import to_json

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNLIMITED_WIDTH = 10_000


class Styled(str):
    """A table cell or line with a rich style, such as `green` or `dim`."""

    style: str

    def __new__(cls, text: str, style: str) -> "Styled":
        styled = super().__new__(cls, text)
        styled.style = style
        return styled


def printable(text: str) -> str:
    """Control and bidirectional characters, spelled out so that they cannot steer the terminal."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console  # Slow to import, and --json never needs it.

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=_UNLIMITED_WIDTH if piped else None)


def say(text: str = "", style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(document: object) -> None:
    click.echo(printable(to_json(document)))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A header that starts with `>` makes its column right-aligned."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="dim")
    for header in headers:
        title = Text(printable(header.removeprefix(">")))
        table.add_column(title, justify="right" if header.startswith(">") else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell), style=getattr(cell, "style", "")) for cell in row))
    console().print(table)


def report_error(error: WorkbenchError | OSError | click.UsageError, *, as_json: bool) -> int:
    """Print the error and return the exit code."""
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "oloproof"
        error = UsageError(f"{error.format_message()}\nSee `{command} --help`.")
    elif isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        error = WorkbenchError(f"{place}{error.strerror or error}. Check the path, its permissions and the free space.")
    if as_json:
        print_json({"type": "error", "kind": error.kind, "message": str(error), "exit_code": error.exit_code})
    warn(f"Error: {error}")
    return error.exit_code
