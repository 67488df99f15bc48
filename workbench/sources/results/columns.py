"""What each column of a plain table is for, from its name and its values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from workbench.project.files import MAX_COLUMNS
from workbench.project.tables import Table
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label
from workbench.records.values import USAGE
from workbench.sources.results.cells import is_fraction, is_missing, is_number, verdict_of
from workbench.sources.results.options import ImportOptions, plain_name
from workbench.sources.results.shape import columns_of

# A role goes to one column: that with the earliest of these names, in letters and digits alone.
_NAMES = {
    "id": "caseid id instanceid sampleid exampleid testid taskid questionid docid itemid",
    "repeat": "trial epoch repeat replicate",
    "group": "groupid",
    "input": "input question",
    "expected": "expected expectedoutput expectedanswer target reference groundtruth gold",
    "output": "output actualoutput response completion prediction",
    "messages": "messages",
    "error": "error errormessage",
    "cost_usd": "costusd cost totalcostusd totalcost",
    "latency_ms": "latencyms durationms elapsedms timems latency",
    "latency_s": "latencys latencysec latencysecs latencyseconds durations durationsec durationseconds elapseds",
    "input_tokens": "inputtokens prompttokens tokensin",
    "output_tokens": "outputtokens completiontokens tokensout",
}
_INPUTS_AS_IDS = ["userinput", "query", "prompt"]
"""Read as the input only where nothing else tells the cases apart: beside an id, a prompt may be the template."""
USAGE_ROLES = (*USAGE, "latency_s")
SINGLE_ROLES = (*_NAMES, "system")
_SYSTEM_NAMES = ("system", "model", "modelname", "agent", "provider", "variant")
_NEVER_MEASURES = re.compile(r"(.*[_.])?(id|seed|timestamp|date|version)|answer|prompt|temperature")
_INDEX_NAMES = ("column_1", "unnamed:_0")
RATIONALE = re.compile(r"(.+)[_.](reason|reasoning|rationale|explanation)")
_SAMPLE = 1000


@dataclass
class Column:
    header: str
    cells: list[Json]
    role: str = ""
    chosen: bool = False
    """Whether the user gave it its role."""
    range: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        return re.sub(r"^(metadata|scores|metrics)\.", "", plain_name(self.header))

    @property
    def key(self) -> str:
        return re.sub(r"^usage\.|[\W_]", "", plain_name(self.header))

    def sample(self) -> list[Json]:
        """Values from all along the column."""
        filled = [cell for cell in self.cells if cell is not None]
        spread = [cell for cell in filled[:: len(filled) // _SAMPLE + 1] if not is_missing(cell)]
        return spread or list(islice((cell for cell in filled if not is_missing(cell)), _SAMPLE))


def columns_in(table: Table, options: ImportOptions) -> list[Column]:
    columns = [each for header, cells in table.by_name().items() for each in _flattened(header, cells, options)]
    if len(columns) > MAX_COLUMNS:
        raise UsageError(f"{table.path} has more than the limit of {MAX_COLUMNS:,} fields. Leave some out.")
    for column in columns:
        column.role = options.role_of(column.header) or options.role_of(column.name) or ""
        column.chosen = bool(column.role)
    for role, names in _NAMES.items():
        _give(role, names.split(), [each for each in columns if not _is_error_size(each)])
    if not any(column.role == "id" for column in columns):
        _give("input", _INPUTS_AS_IDS, columns)
    if _ids_recur(columns):
        _give("system", list(_SYSTEM_NAMES), [each for each in columns if _varies(each)])
    present = {column.name for column in columns}
    for column in columns:
        column.range = options.range_of(column.header) or options.range_of(column.name)
        column.role = column.role or ("measure" if column.range else "") or _role_from_values(column, present)
    return columns


def _flattened(header: str, cells: list[Json], options: ImportOptions) -> Iterator[Column]:
    """An object such as `scores` or `usage` gives a column for each key; content stays whole."""
    column = Column(header, cells)
    content = any(column.key in _NAMES[role].split() for role in ("input", "expected", "output", "error"))
    if content or options.role_of(header) or set(map(type, cells)) - {type(None)} != {dict}:
        yield column
        return
    objects = [cell or {} for cell in cells]
    if len({key for each in objects for key in each}) > MAX_COLUMNS:
        yield column
        return
    for key, values in columns_of(objects).items():
        yield Column(f"{header}.{key}", values)


def _give(role: str, names: list[str], columns: list[Column]) -> None:
    taken = {column.role for column in columns}
    if role in taken or (role.startswith("latency") and taken & {"latency_ms", "latency_s"}):
        return
    if named := [column for column in columns if not column.role and column.key in names]:
        min(named, key=lambda column: names.index(column.key)).role = role


def _is_error_size(column: Column) -> bool:
    """A column `error` of numbers such as 0.25 says how far off an answer was, and not that the call failed."""
    if column.key != "error" or column.role:
        return False
    sample = column.sample()
    return all(map(is_number, sample)) and any(map(is_fraction, sample))


def _ids_recur(columns: list[Column]) -> bool:
    if not any(column.key in _SYSTEM_NAMES for column in columns):
        return False
    by_role = {column.role: column.cells for column in columns}
    parts = [cells for cells in (by_role.get("id") or by_role.get("input"), by_role.get("repeat")) if cells]
    return bool(parts) and len(set(map(repr, zip(*parts, strict=True)))) < len(parts[0])


def _varies(column: Column) -> bool:
    return any(cell != column.cells[0] for cell in column.cells)


def _role_from_values(column: Column, names: set[str]) -> str:
    sample = column.sample()
    if not sample or column.name in _INDEX_NAMES:
        return "ignore"
    if (explained := RATIONALE.fullmatch(column.name)) and explained[1] in names and isinstance(sample[0], str):
        return "rationale"
    if plain_name(column.header).startswith("metadata."):
        return "metadata"
    verdicts = sum(verdict_of(cell) is not None for cell in sample)
    if verdicts < len(sample):
        # Y and N beside other words are only letters.
        verdicts -= sum(as_label(cell).strip().lower() in ("y", "n") for cell in sample)
    numbers = sum(map(is_number, sample))
    # Half is enough: a stray word among scores must be pointed out, not turn the column into text.
    if 2 * (verdicts + numbers) < len(sample):
        return "metadata"
    if verdicts > numbers:
        return "criterion"
    return "metadata" if _NEVER_MEASURES.fullmatch(column.name) else "measure"
