"""The Compare page of two chosen runs. Showing a comparison does not add it to the stored ones."""

from functools import partial

from flask import Response, render_template

from workbench.actions.baselines import remembered_baseline
from workbench.actions.case_filters import COUNTS
from workbench.actions.changed_cases import AT_RISK, PairFilter, list_pairs, regression_factors
from workbench.actions.comparing import (
    Changes,
    DifferentSuitesError,
    Report,
    comparison_policy,
    pair,
    report_on,
    ungated_policy,
)
from workbench.analysis.comparison_words import TREND_WORDS, SettingChange
from workbench.analysis.conditions import SLICE, condition_of_scope
from workbench.analysis.diffs import Piece, diff
from workbench.analysis.factors.wording import conditions_text
from workbench.analysis.pairs import Pairing
from workbench.records.digests import digest, short_digest
from workbench.records.errors import UsageError
from workbench.records.gates import Comparison
from workbench.records.runs import Run
from workbench.store.attached import read_attached
from workbench.store.runs import list_runs
from workbench.web import arguments
from workbench.web.differences import difference_rows, pickable, worst_first
from workbench.web.pages import as_json, render, store, wants_json
from workbench.web.waiting import answer_before_working

# Past this many pairs the search for factors is loaded after the page.
_SEARCHED_AT_ONCE = 10_000
_SETTINGS_SHOWN, _SETTING_CHARACTERS = 50, 20_000
_WORST_FIRST = ("broke", "newly_unmeasured", "fixed", "both_fail", "unmeasured", "both_pass", "excluded")


def compared_page(candidate: Run, baseline: Run) -> Response:
    chosen = {"candidate": candidate, "baseline": baseline}
    try:
        pairing = _pairing(candidate, baseline)
    except DifferentSuitesError:
        if wants_json():
            raise
        return render("compare/suites.html", **chosen, choices=pickable(list_runs(store()), candidate, baseline))
    if wants_json():
        policy = comparison_policy(store(), None, pairing)
        criterion, slices = arguments.text("criterion") or None, _flag("slices")
        return as_json(report_on(store(), pairing, policy, criterion=criterion, slices=slices))
    report, policy_problem = _report(pairing)
    changes = _changes_shown(report)
    wanted = _filter(candidate, report, changes)
    events = frozenset(report.events)
    searchable = changes is not None and changes.counts["broke"] > 0
    at_once = searchable and pairing.size <= _SEARCHED_AT_ONCE
    regressions_first = sorted(report.differences, key=lambda each: report.movements[each.metric].trend != "worse")
    stored = read_attached(store(), Comparison, candidate.run_id)[::-1]
    return render(
        "compare/show.html",
        **chosen,
        choices=pickable(list_runs(store()), candidate, baseline),
        remembered=remembered_baseline(store(), baseline) == baseline.run_id,
        report=report,
        policy_problem=policy_problem,
        decisions=worst_first(report.gate),
        rows=difference_rows(regressions_first, report.gate),
        slice_rows=difference_rows(report.slice_differences),
        sliceable=any(name in pairing.candidate.fields for name in candidate.slices),
        trend_words=TREND_WORDS,
        changes=changes,
        searchable=searchable,
        findings=regression_factors(store(), pairing, wanted.criterion, events) if at_once else None,
        factors_key=short_digest(digest("factors", [chosen, wanted.criterion, report.events])),
        conditions_text=conditions_text,
        settings=[_marked(each) for each in report.settings[:_SETTINGS_SHOWN]],
        wanted=wanted,
        listed=list_pairs(store(), pairing, wanted, events, arguments.whole("page", 1, least=1)),
        stored=[each for each in stored if each.baseline_run_id == baseline.run_id],
    )


def factors_fragment(candidate: Run, baseline: Run) -> Response:
    pairing = _pairing(candidate, baseline)
    report, _ = _report(pairing)
    changes = _changes_shown(report)
    if changes is None:
        raise UsageError("These runs share no criterion, so no case can have broken.")
    findings = regression_factors(store(), pairing, changes.criterion, frozenset(report.events))
    context = {"findings": findings, "changes": changes, "conditions_text": conditions_text}
    return Response(render_template("compare/_factors.html", **context))


def _flag(name: str) -> bool:
    return bool(arguments.choice(name, ("1",)))


def _pairing(candidate: Run, baseline: Run) -> Pairing:
    if _flag("common"):
        answer_before_working(candidate, "Comparing")
    return pair(store(), candidate, baseline, common_cases=_flag("common"))


def _report(pairing: Pairing) -> tuple[Report, str | None]:
    """A policy that is broken, or is about other metrics, is reported and does not hide the differences."""
    before_work = partial(answer_before_working, pairing.candidate.run, "Comparing")
    under = partial(report_on, store(), pairing, slices=_flag("slices"), before_work=before_work)
    try:
        return under(comparison_policy(store(), None, pairing)), None
    except UsageError as problem:
        return under(ungated_policy(store(), pairing.candidate.run)), str(problem)


def _changes_shown(report: Report) -> Changes | None:
    criterion = arguments.choice("criterion", [each.criterion for each in report.changes if each.criterion])
    return next((each for each in report.changes if each.criterion == criterion or not criterion), None)


def _filter(candidate: Run, report: Report, changes: Changes | None) -> PairFilter:
    """By default, the most pressing kind of change that any case has."""
    metric, count = arguments.choice("metric", report.movements), arguments.choice("count", (*COUNTS, AT_RISK))
    by_change = not metric and count != AT_RISK
    pressing = next((name for name in _WORST_FIRST if changes.counts[name]), "") if changes and by_change else ""
    in_slice = condition_of_scope(SLICE + named, candidate) if (named := arguments.text("slice")) else None
    return PairFilter(
        criterion=changes.criterion if changes else None,
        change=arguments.choice("change", _WORST_FIRST, pressing),
        metric=metric,
        count=count,
        conditions=tuple(filter(None, (in_slice, *arguments.conditions()))),
        case_id=arguments.case_id(),
    )


def _marked(change: SettingChange) -> tuple[str, list[Piece] | None, list[Piece] | None]:
    old, new = (side and side[:_SETTING_CHARACTERS] for side in (change.baseline, change.candidate))
    before, after = diff(old or "", new or "")
    return change.setting, None if old is None else before, None if new is None else after
