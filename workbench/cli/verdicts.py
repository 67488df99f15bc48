"""Metrics and decisions in the terminal."""

from collections.abc import Sequence

from workbench.analysis.figures import denominator_text, level_text
from workbench.analysis.sentences import STATE_GLYPHS, STATE_WORDS, explanation_text, reading_texts, requirement_text
from workbench.cli.output import Styled, print_table, say
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import COMPARISON_KINDS, State

_COLOURS = {
    State.PASS: "green",
    State.FAIL: "red",
    State.INSUFFICIENT_EVIDENCE: "blue",
    State.MANUAL_REVIEW: "magenta",
}


def state_cell(state: State) -> Styled:
    return Styled(f"{STATE_GLYPHS[state]} {STATE_WORDS[state]}", _COLOURS[state])


def print_metrics(metrics: Sequence[Metric], *, signed: bool = False) -> None:
    headers = ["Metric", ">Difference" if signed else ">Estimate", _interval_header(metrics), "Cases"]
    print_table(headers, ([_name(each), *_numbers(each, signed)] for each in metrics))


def print_decisions(decisions: Sequence[Decision]) -> None:
    """A row per rule, then why each rule that does not pass has its state, and what would settle it."""
    rows = (
        [
            state_cell(each.state),
            each.rule_id,
            f"{_name(each)} {requirement_text(each)}",
            *_numbers(each, each.kind in COMPARISON_KINDS),
        ]
        for each in decisions
    )
    print_table(["State", "Rule", "Requires", ">Estimate", _interval_header(decisions), "Cases"], rows)
    unsettled = [each for each in decisions if each.state != State.PASS]
    if unsettled:
        say()
    for each in unsettled:
        say(f"{each.rule_id}: {explanation_text(each)}")


def _name(metric: Metric) -> str:
    in_slice = metric.scope.startswith("slice/")
    return metric.metric + (f" [{metric.scope.removeprefix('slice/')}]" if in_slice else "")


def _numbers(metric: Metric, signed: bool) -> list[str]:
    return [*reading_texts(metric, signed=signed), denominator_text(metric)]


def _interval_header(metrics: Sequence[Metric]) -> str:
    levels = {each.confidence_level for each in metrics} - {None}
    return f"{level_text(levels.pop())} interval" if len(levels) == 1 else "Interval"
