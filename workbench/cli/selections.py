"""A selection in the terminal."""

from workbench.analysis.figures import estimate_text, figure, level_text
from workbench.analysis.selection.wording import goal_text, role_word
from workbench.analysis.sentences import reading_texts, requirement_text
from workbench.cli.output import Styled, print_table, say
from workbench.cli.verdicts import state_cell
from workbench.records.digests import short_run_id
from workbench.records.selection import Candidate, Selection


def print_selection(selection: Selection) -> None:
    say(selection.answer, "bold")
    say(f"Goal: the {goal_text(selection.objective, selection.unit)}. {selection.level_reason}", "dim")
    say()
    candidates = selection.best_first
    headers = ["Candidate", "Run", "Standing", f">{selection.objective.metric}"]
    print_table(headers, (_standing(selection, each) for each in candidates))
    if rows := [row for each in candidates for row in _rules(each)]:
        say()
        interval = f"{level_text(selection.level)} interval"
        print_table(["Candidate", "State", "Rule", "Requires", ">Estimate", interval, ">Observed"], rows)
    if selection.lead:
        say("\n" + " ".join(selection.lead.sentences))
    losers = [each for each in candidates if each.name != selection.selected]
    if losers:
        say()
    for candidate in losers:
        say(f"{candidate.name}: {candidate.summary}")
        for each in candidate.shortfalls:
            say(f"  {each.rule_id}: {each.why} {each.next_step}".rstrip())
    for note in selection.notes:
        say(f"\n{note.text}")


def _standing(selection: Selection, candidate: Candidate) -> list[str]:
    value = estimate_text(candidate.objective) if candidate.objective else ""
    if (score := candidate.score) and score.observed != score.worst_case:
        worst = "unbounded" if score.worst_case is None else figure(score.worst_case, selection.unit)
        value = f"{figure(score.observed, selection.unit)} (at worst {worst})"
    elif score:
        value = figure(score.observed, selection.unit)
    name = Styled(candidate.name, "bold" if candidate.rank == 1 else "")
    return [name, short_run_id(candidate.run_id), role_word(candidate), value]


def _rules(candidate: Candidate) -> list[list[str]]:
    return [
        [
            "" if index else candidate.name,
            state_cell(each.state),
            each.rule_id,
            f"{each.metric} {requirement_text(each)}",
            *reading_texts(each),
            f"{each.n_observed:,} of {each.n_eligible:,}",
        ]
        for index, each in enumerate(candidate.decisions)
    ]
