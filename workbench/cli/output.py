"""Printing. Users' text reaches the terminal as text: no markup, no escape sequences."""

import os
import re
import shutil
import sys
import textwrap
import traceback
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

import click

from workbench.records.errors import UsageError, WorkbenchError
from workbench.records.jsontext import to_json

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COMMAND = re.compile("`[^`\n]+`|^ +(?:oloproof|cd) .*", re.MULTILINE)
_UNLIMITED_WIDTH = 10_000
_SHORT_CELL = 10
_LONGEST_WORD = 24


class Styled(str):
    """A table cell or line with a rich style, such as `green` or `dim`."""

    style: str

    def __new__(cls, text: str, style: str) -> Styled:
        styled = super().__new__(cls, text)
        styled.style = style
        return styled


def printable(text: str) -> str:
    """Control and bidirectional characters, spelled out so that they cannot steer the terminal."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console  # Slow to import, and --json never needs it.

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=_UNLIMITED_WIDTH if piped else None)


def say(text: str = "", style: str | None = None) -> None:
    if _is_plain():
        click.echo(printable(text))
    else:
        console().print(_wrapped(printable(text), sys.stdout), style=style, soft_wrap=True)


def _is_plain() -> bool:
    """Whether standard output is a file or a pipe that wants no styles, so that rich need not load."""
    return not (sys.stdout.isatty() or os.environ.get("FORCE_COLOR"))


def quote(text: str) -> None:
    """A user's text, with its own line breaks and no others."""
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(_wrapped(printable(text), sys.stderr), err=True)


def _wrapped(text: str, stream: TextIO) -> str:
    """A terminal would break a line within a word. Commands and addresses stay whole, so that they can be copied."""
    if not stream.isatty():
        return text
    width = shutil.get_terminal_size().columns

    def filled(line: str) -> str:
        indent = " " * (len(line) - len(line.lstrip()))
        return textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)

    # Printable text has no NUL, so that can stand for a space at which a line may not break.
    lines = _COMMAND.sub(lambda match: match[0].replace(" ", "\0"), text).split("\n")
    return "\n".join(map(filled, lines)).replace("\0", " ")


def print_json(document: object) -> None:
    click.echo(printable(to_json(document)))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], optional: Collection[str] = ()) -> None:
    """A header that starts with `>` makes its column right-aligned. `optional` ones give way in a narrow terminal."""
    titles = [Styled(header.removeprefix(">"), "dim") for header in headers]
    grid = [[Styled(printable(cell), getattr(cell, "style", "")) for cell in row] for row in (titles, *rows)]
    right = [header.startswith(">") for header in headers]
    if _is_plain():
        widths = _widths(grid)
        click.echo("\n".join(_aligned(row, widths, right) for row in grid))
        return
    wraps = sum(_widths(grid)) + 2 * (len(titles) - 1) > console().width
    alike = _alike_columns(grid) if wraps else {}
    spare = {index for index, title in enumerate(titles) if title in optional}
    for left_out in (set(alike), alike.keys() | spare):
        kept = [index for index in range(len(titles)) if index not in left_out]
        shown = [[row[index] for index in kept] for row in grid]
        if fitted := _fitted_widths(shown):
            console().print(_wrapping_table(shown, fitted, [right[index] for index in kept]))
            for index, cell in alike.items():
                say(f"{titles[index]}, in every row: {cell}", "dim")
            return
    _print_stacked(grid)


def _widths(grid: list[list[Styled]]) -> list[int]:
    from rich.cells import cell_len

    return [max(map(cell_len, column)) for column in zip(*grid, strict=True)]


def _fitted_widths(grid: list[list[Styled]]) -> list[int] | None:
    """None where the terminal is too narrow."""
    widths, narrowest = _widths(grid), [_narrowest(column) for column in zip(*grid, strict=True)]
    spare = console().width - sum(narrowest) - 2 * (len(widths) - 1)
    if spare < 0:
        return None
    wanted = max(sum(widths) - sum(narrowest), spare, 1)
    return [least + (width - least) * spare // wanted for least, width in zip(narrowest, widths, strict=True)]


def _alike_columns(grid: list[list[Styled]]) -> dict[int, str]:
    """The last column, if several rows all say the same in it, so that it can be said once."""
    cells = [row[-1] for row in grid[1:]]
    alike = len(grid[0]) > 2 and len(cells) > 1 and len(set(cells)) == 1 and cells[0]
    return {len(grid[0]) - 1: cells[0]} if alike else {}


def _narrowest(column: Sequence[str]) -> int:
    """The least width that keeps short cells on one line, and names and numbers whole."""
    from rich.cells import cell_len

    word = max((cell_len(word) for cell in column for word in cell.split()), default=0)
    return max(min(word, _LONGEST_WORD), min(max(map(cell_len, column)), _SHORT_CELL))


def _aligned(row: Sequence[str], widths: Sequence[int], right: Sequence[bool]) -> str:
    """One whole line, for `grep` and its like."""
    from rich.cells import cell_len

    cells = []
    for cell, width, to_right in zip(row, widths, right, strict=True):
        text, padding = cell.replace("\n", " "), " " * (width - cell_len(cell))
        cells.append(padding + text if to_right else text + padding)
    return "  ".join(cells).rstrip()


def _wrapping_table(grid: list[list[Styled]], widths: Sequence[int], right: Sequence[bool]) -> Table:
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="dim")
    for title, width, to_right in zip(grid[0], widths, right, strict=True):
        table.add_column(Text(title), width=width, justify="right" if to_right else "left", overflow="fold")
    for row in grid[1:]:
        table.add_row(*(Text(cell, style=cell.style) for cell in row))
    return table


def _print_stacked(grid: list[list[Styled]]) -> None:
    """Where columns would be too narrow to read, each row is a paragraph with a line for each cell."""
    from rich.text import Text

    paragraphs = (
        Text("\n").join(
            Text.assemble((f"{title}: " if title else "", "dim"), (cell, cell.style))
            for title, cell in zip(grid[0], row, strict=True)
            if cell
        )
        for row in grid[1:]
    )
    console().print(Text("\n\n").join(paragraphs))


def report_error(error: Exception, *, as_json: bool) -> int:
    """Print the error and return the exit code."""
    error = _explained(error)
    if as_json:
        print_json({"type": "error", "kind": error.kind, "message": str(error), "exit_code": error.exit_code})
    warn(f"Error: {error}")
    return error.exit_code


def _explained(error: Exception) -> WorkbenchError:
    if isinstance(error, WorkbenchError):
        return error
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "oloproof"
        return UsageError(f"{error.format_message()}\nSee `{command} --help`.")
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return WorkbenchError(f"{place}{error.strerror or error}. Check the path, its permissions and the free space.")
    if isinstance(error, MemoryError):
        return WorkbenchError("There is not enough memory for this. Split the data, or allow the process more.")
    warn("".join(traceback.format_exception(error)))
    return WorkbenchError(f"This is a fault in the workbench ({type(error).__name__}: {error}). Please report it.")
