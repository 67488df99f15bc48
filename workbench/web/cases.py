"""Cases: what exactly happened?"""

from collections.abc import Iterator
from itertools import islice

from flask import Blueprint, Response, render_template
from msgspec.structs import asdict

from workbench.actions import case_filters
from workbench.actions.case_detail import case_detail, read_case
from workbench.actions.case_filters import CaseFilter, Matches, match_cases
from workbench.actions.case_list import export_cases, list_cases
from workbench.actions.paging import PAGE_SIZE, paging_of
from workbench.analysis.factors.wording import condition_text
from workbench.records.digests import short_run_id
from workbench.records.runs import Run
from workbench.store.cases import read_cases
from workbench.store.runs import find_run, read_slice_metrics
from workbench.web import arguments, bodies
from workbench.web.pages import as_json, download, page, render, store, wants_json

blueprint = Blueprint("cases", __name__)

_LINES_PER_WRITE = 200


@page(blueprint, "/runs/<name>/cases")
def index(name: str) -> Response:
    run, wanted = find_run(store(), name, partly_read=not wants_json()), _filter()
    matches = match_cases(store(), run, wanted)
    case_id = arguments.case_id()
    case = case_detail(store(), run, case_id) if case_id else None
    row = matches.row_of(case.position) if case else None
    number = arguments.whole("page", 1, least=1) if row is None else row // PAGE_SIZE + 1
    listing = list_cases(store(), matches, paging_of(len(matches.positions), number), wanted.criterion)
    if wants_json():
        return as_json(asdict(listing) | ({"case": case} if case else {}))
    repeat = arguments.whole("repeat", 0, least=1, most=run.repeats)
    return render(
        "cases/index.html",
        run=run,
        wanted=wanted,
        listing=listing,
        slices=_slices(run, wanted),
        condition_text=condition_text,
        usage=[source for source in ("latency_ms", "cost_usd") if source in matches.values.series],
        case=case,
        panel=bodies.panel_of(case, repeat - 1 if repeat else None, raw=bool(arguments.choice("view", ["raw"])))
        if case
        else None,
        previous=_case_at(matches, row - 1) if row else None,
        following=_case_at(matches, row + 1) if row is not None else None,
    )


@blueprint.get("/runs/<name>/cases.<any(csv, jsonl):form>")
def export(name: str, form: str) -> Response:
    run = find_run(store(), name)
    lines = export_cases(store().paths, run, _filter(), form)
    # A bad filter fails here, as a page, and not halfway through a download.
    first = next(lines, "")

    def chunks() -> Iterator[str]:
        yield first
        while chunk := "".join(islice(lines, _LINES_PER_WRITE)):
            yield chunk

    return download(
        f"cases-{short_run_id(run.run_id)}.{form}", chunks(), "text/csv" if form == "csv" else "application/jsonl"
    )


@blueprint.get("/runs/<name>/text")
def whole_text(name: str) -> Response:
    """All of a body that the panel cut short."""
    run = find_run(store(), name, partly_read=True)
    record = read_case(store(), run, arguments.case_id())
    text = bodies.whole_text(
        record, arguments.text("part"), arguments.whole("repeat", 1, least=1, most=run.repeats) - 1
    )
    if arguments.choice("view", ["inline"]):
        return Response(render_template("cases/_whole_text.html", blocks=bodies.blocks(text)))
    return Response(text, mimetype="text/plain")


def _filter() -> CaseFilter:
    return CaseFilter(
        outcome=arguments.choice("outcome", case_filters.OUTCOMES),
        criterion=arguments.text("criterion"),
        metric=arguments.text("metric"),
        count=arguments.choice("count", case_filters.METRIC_COUNTS),
        slice=arguments.text("slice"),
        conditions=arguments.conditions(),
        intervention=arguments.text("intervention"),
        label=arguments.text("label"),
        q=arguments.text("q"),
        sort=arguments.choice("sort", case_filters.SORTS),
    )


def _slices(run: Run, wanted: CaseFilter) -> list[str]:
    stored = (each.scope.removeprefix("slice/") for each in read_slice_metrics(store(), run))
    return list(dict.fromkeys([*stored, *filter(None, [wanted.slice])]))


def _case_at(matches: Matches, row: int) -> str | None:
    if row >= len(matches.positions):
        return None
    return next(read_cases(store(), matches.values.run, matches.window(slice(row, row + 1)), previews=True)).case.id
