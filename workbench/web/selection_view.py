"""What templates/candidates/_selection.html is given. It needs the Selection alone: no store, and no request."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from workbench.analysis.figures import exact_figure
from workbench.analysis.selection.wording import goal_text, outcome_word, role_word
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.records.selection import Candidate, Note, Selection
from workbench.web.bars import Axis, axis_of, drawable
from workbench.web.charts import Figure
from workbench.web.trade_off import overall_state, trade_off_plot

_WARNINGS = ("raw_numbers", "uncorrected")
_MOST_TICKS = 4


@dataclass(frozen=True)
class Scale:
    """An axis that several bars share. Positions are in percent of its width."""

    axis: Axis
    ticks: list[tuple[float, str]]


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
    return SelectionView(
        selection=selection,
        outcome=outcome_word(selection),
        goal=goal_text(selection.objective, selection.unit),
        columns=columns,
        objective_scale=_scale([each.objective for each in selection.candidates if each.objective]),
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
    first = drawable(next(iter(metrics)))
    step = _round_step((axis.high - axis.low) / _MOST_TICKS, whole=first.unit == "count")
    values = [index * step for index in range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)]
    ticks = [(axis.percent(value), exact_figure(float(f"{value:.12g}"), first.unit, signed=signed)) for value in values]
    return Scale(axis, ticks)


def _round_step(least: float, *, whole: bool) -> float:
    """1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))
    return max(step, 1) if whole else step
