"""The cases that files imported together share, and where each row belongs among them."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, repeat
from operator import eq
from types import NoneType

from workbench.project.files import MAX_ROWS
from workbench.records.cases import Case
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.sources.results.shape import Results

_MAX_SLICES = 8
_MAX_SLICE_VALUES = 30
_SHARED_OBJECTS = 10_000


@dataclass(frozen=True)
class Placed:
    """One system's rows among the shared cases."""

    cases: list[Case]
    positions: list[int]
    repeat_numbers: list[int]
    repeats: int
    slices: tuple[str, ...]


def place_rows(systems: Sequence[Results]) -> list[Placed]:
    ids, positions = _positions(systems)
    numbered = [_repeat_numbers(each, at, len(ids)) for each, at in zip(systems, positions, strict=True)]

    if len(systems) > 1 and sum(len(set(at)) for at in positions) == len(set().union(*positions)):
        systems[0].notes.append(
            "No case is in more than one system, so none can be paired. "
            "Check that they write ids alike: 007 is not 7, and Q1 is not q1."
        )

    def shared(what: str, column: Callable[[Results], Sequence[Json] | None]) -> list[Json]:
        return _shared(what, len(ids), [(each, at, column(each)) for each, at in zip(systems, positions, strict=True)])

    inputs = shared("input", lambda each: each.inputs)
    expected = shared("expected answer", lambda each: each.expected)
    groups = shared("group", lambda each: each.groups)
    metadata = [
        {name: _by_case(cells, at, len(ids)) for name, cells in each.metadata.items()}
        for each, at in zip(systems, positions, strict=True)
    ]
    _fill_absent(metadata, positions, len(ids))
    placed: list[Placed] = []
    for index, (own, at, (numbers, repeats)) in enumerate(zip(metadata, positions, numbered, strict=True)):
        if index and own == metadata[index - 1]:
            cases, slices = placed[-1].cases, placed[-1].slices
        else:
            cases = list(map(Case, ids, inputs, expected, _objects(own, len(ids)), groups, strict=True))
            slices = _slices(own)
        placed.append(Placed(cases, at, numbers, repeats, slices))
    return placed


def _positions(systems: Sequence[Results]) -> tuple[list[str], list[list[int]]]:
    """The ids of all the cases, in the order in which they appear, and where each system's rows are among them."""
    position_of: dict[str, int] = {}
    positions = []
    for each in systems:
        found = [position_of.setdefault(case_id, len(position_of)) for case_id in chain(each.planned_ids, each.ids)]
        positions.append(found[len(each.planned_ids) :])
    return list(position_of), positions


def _repeat_numbers(results: Results, positions: list[int], cases: int) -> tuple[list[int], int]:
    """Each row's repeat, counted from 0, and how many each case should have."""
    keys: Sequence[object] = list(zip(positions, results.repeats, strict=True)) if results.repeats else positions
    if len(set(keys)) < len(keys):
        raise _repeated_row(results, keys)
    repeats = max(results.planned_repeats, max(Counter(positions).values())) if results.repeats else 1
    if cases * repeats > MAX_ROWS:
        raise UsageError(
            f"{results.path}: {cases:,} cases of {repeats:,} repeats each pass the limit of {MAX_ROWS:,}. "
            "Check the columns that identify cases and number repeats."
        )
    if not results.repeats or repeats == 1:
        return [0] * len(keys), 1
    labels = sorted(set(results.repeats), key=lambda label: (len(str(label)), str(label)))
    number_of = {label: number for number, label in enumerate(labels)}
    numbers = [number_of[label] for label in results.repeats]
    if len(labels) <= repeats:
        return numbers, repeats
    # Labels that cases do not share, such as seeds, are ranked within each case, whatever the order of the rows.
    seen: Counter[str] = Counter()
    for row in sorted(range(len(numbers)), key=numbers.__getitem__):
        numbers[row] = seen[results.ids[row]]
        seen[results.ids[row]] += 1
    return numbers, repeats


def _repeated_row(results: Results, keys: Sequence[object]) -> UsageError:
    firsts: dict[object, int] = {}
    row = next(row for row, key in enumerate(keys) if firsts.setdefault(key, row) != row)
    first = results.place(firsts[keys[row]]).removeprefix(f"{results.path}, ")
    by_input = results.roles and "id" not in results.roles.values()
    subject = "this input" if by_input else f'case "{results.ids[row]}"'
    return UsageError(
        f"{results.place(row)}: {subject} is already at {first}. Remove one of them, name a column that tells cases "
        "apart with --id, or name the one that numbers repeats with --repeat."
    )


def _shared(what: str, size: int, columns: list[tuple[Results, list[int], Sequence[Json] | None]]) -> list[Json]:
    """By case. One id with two contents is two cases, and pairing them would be wrong."""
    found: list[Json] = [None] * size
    for results, positions, cells in columns:
        for row, (position, cell) in enumerate(zip(positions, cells or (), strict=False)):
            known = found[position]
            if known is None:
                found[position] = cell
            elif cell is not None and cell != known and _text(cell) != _text(known):
                other, other_row = next(
                    (each, index)
                    for each, at, values in columns
                    for index, value in enumerate(values or ())
                    if at[index] == position and value is not None
                )
                raise UsageError(
                    f'{results.place(row)}: case "{results.ids[row]}" has a different {what} at '
                    f"{other.place(other_row)}. If these are different cases, give them different ids or import the "
                    "files separately. If a table's column differs by system, read it with --as COLUMN=metadata."
                )
    return found


def _text(cell: Json) -> list[str]:
    return unicodedata.normalize("NFC", as_label(cell)).split()


def _by_case(cells: list[Json], positions: list[int], size: int) -> list[Json]:
    """Where a case's repeats differ, it has each of their values."""
    if len(positions) == size and all(map(eq, positions, range(size), strict=True)):
        return list(cells)
    found: list[Json] = [None] * size
    several: dict[int, dict[str, Json]] = {}
    for position, cell in zip(positions, cells, strict=True):
        if found[position] is None:
            found[position] = cell
        elif cell is not None and cell != found[position]:
            several.setdefault(position, {as_label(found[position]): found[position]})[as_label(cell)] = cell
    for position, values in several.items():
        found[position] = [values[label] for label in sorted(values)]
    return found


def _fill_absent(metadata: list[dict[str, list[Json]]], positions: list[list[int]], size: int) -> None:
    """A case that a file lacks is missing from its slice too. Metadata on which files differ stays each one's own."""
    absent = [set(range(size)).difference(at) if len(metadata) > 1 else set() for at in positions]
    if not any(absent):
        return
    for name in {name for own in metadata for name in own}:
        holders = [(own[name], gaps) for own, gaps in zip(metadata, absent, strict=True) if name in own]
        rows = [
            [cell for cell in row if cell is not None] for row in zip(*(cells for cells, _ in holders), strict=True)
        ]
        if all(cell == row[0] for row in rows for cell in row):
            for cells, gaps in holders:
                for position in gaps:
                    cells[position] = next(iter(rows[position]), None)


def _objects(metadata: dict[str, list[Json]], size: int) -> list[dict[str, Json]]:
    """Cases with the same labels share one object, to spare memory."""

    def object_of(cells: tuple[Json, ...]) -> dict[str, Json]:
        return {name: cell for name, cell in zip(metadata, cells, strict=True) if cell is not None}

    only_labels = all({str, NoneType}.issuperset(map(type, cells)) for cells in metadata.values())
    rows = zip(*metadata.values(), strict=True) if metadata else repeat((), size)
    return list(map(lru_cache(_SHARED_OBJECTS)(object_of) if only_labels else object_of, rows))


def _slices(metadata: dict[str, list[Json]]) -> tuple[str, ...]:
    """Columns of a few short labels that cases share."""
    names = []
    for name, cells in metadata.items():
        if set(map(type, cells)) <= {str, bool, NoneType}:
            labels = set(cells) - {None}
            if 2 <= len(labels) <= min(_MAX_SLICE_VALUES, len(cells) / 2) and max(map(len, map(str, labels))) <= 80:
                names.append(f"metadata.{name}")
    return tuple(names[:_MAX_SLICES])
