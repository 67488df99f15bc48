"""What templates/candidates/_selection.html is given. It needs the Selection alone: no store, and no request."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from workbench.analysis.figures import exact_figure, marks_of
from workbench.analysis.selection.wording import goal_text, outcome_word, role_word
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.records.selection import Candidate, Note, Selection
from workbench.web.bars import Axis, axis_of, drawable
from workbench.web.charts import Figure
from workbench.web.trade_off import overall_state, trade_off_plot

_WARNINGS = ("raw_numbers", "uncorrected")
_TICK_GAP = 22


@dataclass(frozen=True)
class Scale:
    """An axis that several bars share. Positions are in percent of its width."""

    axis: Axis
    ticks: list[tuple[float, str, bool]]
    """Each with its label, and whether it is the threshold."""


@dataclass(frozen=True)
class Column:
    """A rule. `decision` is any candidate's, for what the rule asks."""

    decision: Decision
    scale: Scale
    passes: int


@dataclass(frozen=True)
class Row:
    candidate: Candidate
    role: str
    run_id: str | None
    """Only if the page may link to the run."""


@dataclass(frozen=True)
class SelectionView:
    selection: Selection
    outcome: str
    goal: str
    columns: list[Column]
    objective_scale: Scale
    groups: list[list[Row]]
    """The qualifiers, those that do not qualify, and those not evaluated; an empty group is left out."""
    losers: list[Row]
    states: set[State]
    """Those that the table has to explain."""
    plots: list[tuple[Decision, Figure]]
    plotted_states: set[State]
    """Those that the plots have to explain, beside the winner's star."""
    lead_reading: Metric | None
    """What is drawn against zero: the lead, or the typical case's where the lead has no interval."""
    lead_scale: Scale | None
    warnings: list[Note]
    notes: list[Note]
    open_ended: bool
    """Whether some objective lacks a bound, which a plot's whiskers cannot show."""
    interactive: bool


def selection_view(
    selection: Selection, *, linked_runs: Collection[str] = (), against: str | None = None
) -> SelectionView:
    """By default the page has no links at all, and a plot for every rule.

    `linked_runs` are the ids of the runs to link to. With `against`, a rule's id or "" for the most telling one, only
    that plot is drawn, with links to the others.
    """
    rows = [
        Row(each, role_word(each), each.run_id if each.run_id in linked_runs else None) for each in selection.best_first
    ]
    by_rule = zip(*(each.decisions for each in selection.candidates if each.evaluated), strict=True)
    columns = [Column(each[0], _scale(each), sum(one.state == State.PASS for one in each)) for each in by_rule]
    plotted = [each.decision for each in _plotted(columns, against)]
    reading = _lead_reading(selection)
    objectives = [each.objective for each in selection.candidates if each.objective]
    return SelectionView(
        selection=selection,
        outcome=outcome_word(selection),
        goal=goal_text(selection.objective, selection.unit),
        columns=columns,
        objective_scale=_scale(objectives),
        groups=[
            list(group) for _, group in groupby(rows, lambda row: (row.candidate.evaluated, row.candidate.qualifies))
        ],
        losers=[row for row in rows if row.candidate.name != selection.selected],
        states={decision.state for each in selection.candidates for decision in each.decisions},
        plotted_states={overall_state(each) for each in selection.candidates if each.evaluated and each.rank != 1},
        plots=[(decision, trade_off_plot(selection, decision.rule_id)) for decision in plotted],
        lead_reading=reading,
        lead_scale=_scale([reading], signed=True) if reading else None,
        warnings=[note for note in selection.notes if note.kind in _WARNINGS],
        notes=[note for note in selection.notes if note.kind not in _WARNINGS],
        open_ended=any(None in (each.interval.lower, each.interval.upper) for each in objectives),
        interactive=against is not None,
    )


def _plotted(columns: list[Column], against: str | None) -> list[Column]:
    if against is None:
        return columns
    # The rule that fewest candidates pass is the one that did most to decide.
    return sorted(columns, key=lambda each: (each.decision.rule_id != against, each.passes))[:1]


def _lead_reading(selection: Selection) -> Metric | None:
    lead = selection.lead
    options = [lead.decision, lead.typical] if lead else []
    return next((each for each in options if each and (each.interval.lower, each.interval.upper) != (None, None)), None)


def _scale(metrics: Collection[Metric], *, signed: bool = False) -> Scale:
    axis = axis_of(metrics, signed=signed)
    if not metrics:
        return Scale(axis, [])
    if signed:
        # Both sides of zero stay in view, however clear the lead.
        axis = Axis(min(axis.low, -axis.high / 3), max(axis.high, -axis.low / 3))
    first = drawable(next(iter(metrics)))
    marks = marks_of(first, signed=signed)
    plain = [
        value
        for value in _round_values(axis, 3 if first.unit in ("ms", "tokens") else 4, whole=first.unit == "count")
        if all(abs(axis.percent(value) - axis.percent(mark)) > _TICK_GAP for mark in marks)
    ]
    ticks = [
        (axis.percent(each), exact_figure(each, first.unit, signed=signed), each in marks) for each in marks + plain
    ]
    return Scale(axis, ticks)


def _round_values(axis: Axis, most: int, *, whole: bool) -> list[float]:
    """The multiples on the axis of the finest round step that has no more than so many."""
    power = 10.0 ** math.floor(math.log10((axis.high - axis.low) / 10))
    for factor in (1, 2, 5, 10, 20, 50, 100):
        step = max(factor * power, 1) if whole else factor * power
        multiples = range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)
        if len(multiples) <= most:
            break
    return [float(f"{index * step:.12g}") for index in multiples]
