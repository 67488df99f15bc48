"""A file of earlier answers as the system."""

from operator import attrgetter

from workbench.engine.loading import Loader
from workbench.engine.systems.target import Target
from workbench.project.dataset import Row, read_rows
from workbench.project.yamlfile import Section
from workbench.records.cases import Case
from workbench.records.digests import digest
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json, as_label


def recorded_target(system: Section, loader: Loader | None) -> Target:
    rows, place, _ = read_rows(system.file("recorded"), system.encoding("recorded"))
    by_id: dict[str, Row] = {}
    for index, row in enumerate(rows):
        if row.get("id") is None:
            raise UsageError(f'{place(index)}: this answer has no "case_id". Add the id of its case.')
        if by_id.setdefault(as_label(row["id"]), row) is not row:
            raise UsageError(f'{place(index)}: the case "{row["id"]}" is answered twice. Keep one answer.')
    if not any("output" in row for row in rows):
        raise system.error('the file has no "output". Put each answer under that name.', "recorded")

    def call(case: Case) -> Json:
        row = by_id.get(case.id, {})
        if row.get("output") is None:
            raise LookupError("No answer was recorded for this case.")
        if row.get("input") not in (None, case.input):
            raise LookupError("The recorded answer is to another input than this case has.")
        return row["output"]

    return Target(call, identity=digest("recorded", by_id), reads=attrgetter("id"), live=False)
