"""A selection in plain words. Names come in ranked or sorted order, so the declared order changes no sentence."""

from collections.abc import Sequence

from workbench.analysis.figures import bound_texts, counted, estimate_text, exact_figure, figure, level_text, listed
from workbench.analysis.sentences import status_name
from workbench.records.gates import Decision
from workbench.records.metrics import MetricSpec, Unit
from workbench.records.policy import Policy, State
from workbench.records.selection import Candidate, Lead, Note, Objective, Score, Selection

_EXAMPLE_CAPS = {"usd": 100, "ms": 60_000, "tokens": 100_000}
_ENDINGS = {
    "CANCELLED": "was cancelled",
    "RUN_ERROR": "broke",
    "INTERRUPTED": "was interrupted",
    "RUNNING": "is still going",
}


def objective_name(objective: Objective, spec: MetricSpec) -> str:
    return f"capped {objective.metric}" if spec.cap is not None and spec.type == "mean" else objective.metric


def goal_text(objective: Objective, unit: Unit) -> str:
    """`lowest cost_per_task, capped at $5 a case`."""
    text = f"{'lowest' if objective.minimizes else 'highest'} {objective.metric}"
    if objective.cap is not None:
        return f"{text}, capped at {exact_figure(objective.cap, unit)} a case"
    if objective.range:
        return f"{text}, each case between {listed([exact_figure(end, unit) for end in objective.range])}"
    return text


def outcome_word(selection: Selection) -> str:
    """The answer in a few words, for a list."""
    if selection.selected is None:
        return "None qualifies"
    if selection.lead is None:
        return "Only qualifier"
    return "Lead established" if selection.lead.established else "Lead not established"


def role_word(candidate: Candidate) -> str:
    if not candidate.evaluated:
        return f"Not evaluated ({status_name(candidate.status).lower()})"
    if candidate.rank is None:
        return "Does not qualify"
    return {1: "Selected", 2: "Runner-up"}.get(candidate.rank, "Qualifies")


def limit_line(spec: MetricSpec) -> str:
    """The example is a round number on purpose: a limit taken from the results would not be valid."""
    if spec.unit == "score":
        line, meaning = "range: [0, 10]", "the least and the greatest possible score"
    else:
        line, meaning = f"cap: {_EXAMPLE_CAPS.get(spec.unit, 100)}", "the most that one case should count for"
    return f"Add a line such as `{line}` under `objective:`, with {meaning}, chosen without looking at these results."


def level_reason(policy: Policy, count: int, level: float) -> str:
    if count == 1:
        return f"With one candidate, intervals are at the policy's own {level_text(level)}."
    return (
        f"Intervals are at {level_text(level)}: the policy's {level_text(policy.confidence_level)}, corrected for "
        f"{count} candidates. The chance that any candidate which breaks a rule qualifies is then at most "
        f"{level_text((1 - policy.confidence_level) / 2)}."
    )


def answer(candidates: Sequence[Candidate], ranked: Sequence[str], lead: Lead | None, name: str, level: float) -> str:
    """`ranked` holds the qualifiers, best first, and `name` is the objective's."""
    absent = sorted(each.name for each in candidates if not each.evaluated)
    if len(absent) == len(candidates):
        return "No candidate qualifies: none has a complete run, so nothing was evaluated."
    if not ranked:
        text = f"No candidate qualifies: none establishes every rule at {level_text(level)}."
    elif lead is None:
        text = f"{ranked[0]} is selected: it is the only candidate that passes every rule."
    elif lead.established:
        how = ", by an approximate method" if lead.decision.approximate else ""
        text = f"{ranked[0]} is selected, and its lead over {ranked[1]} on {name} is established{how}."
    else:
        why = f"its lead over {ranked[1]} on {name} is not established"
        if lead.tie:
            why = f"it ties with {ranked[1]} on {name} and no lead is established"
        text = f"{ranked[0]} is selected, but {why}, so the runner-up is as defensible."
    if absent:
        runs = "run" if len(absent) == 1 else "runs"
        text += f" The choice was made without {listed(absent)}, whose {runs} did not complete."
    return text


def summary(candidate: Candidate, winner: Candidate | None, qualifiers: int, objective: Objective, unit: Unit) -> str:
    """Why this candidate won or lost."""
    if not candidate.evaluated:
        ending = _ENDINGS.get(candidate.status) or f"is incomplete ({status_name(candidate.status).lower()})"
        return f"Not evaluated: its run {ending}, which says nothing of its quality."
    if candidate.score is None or winner is None or winner.score is None:
        return _not_ranked(candidate, winner, objective)
    if candidate is winner and qualifiers == 1:
        return "The only candidate that passes every rule."
    if candidate is winner:
        return f"Ranks first on {objective.metric} of the {qualifiers} candidates that pass every rule."
    return f"Passes every rule, but {_behind(candidate.score, winner.name, winner.score, objective, unit)}."


def _behind(score: Score, winner: str, best: Score, objective: Objective, unit: Unit) -> str:
    if score.worst_case is None:
        lacking = f" for {counted(score.n_missing, 'case')}" if score.n_missing else ""
        return f"has no {objective.metric}{lacking}, and with no limit that could be any amount"
    if score.worst_case == best.worst_case:
        return f"ties with {winner} at {figure(score.worst_case, unit)}"
    own, other = _apart(score.worst_case, best.worst_case, unit)
    filled = f"with its {counted(score.n_missing, 'missing case')} at the worst, " if score.n_missing else ""
    way = "higher" if objective.minimizes else "lower"
    return f"{filled}its {objective.metric} is {way}: {own}, against {other} for {winner}"


def _apart(first: float, second: float | None, unit: Unit) -> tuple[str, str]:
    """Two different values, with enough digits to look different."""
    texts = [(figure(first, unit, digits), figure(second, unit, digits)) for digits in (None, *range(3, 9))]
    return next((pair for pair in texts if pair[0] != pair[1]), texts[0])


def _not_ranked(candidate: Candidate, winner: Candidate | None, objective: Objective) -> str:
    phrases = []
    for state, phrase in (
        (State.FAIL, "fails {}"),
        (State.INSUFFICIENT_EVIDENCE, "has not established {}"),
        (State.MANUAL_REVIEW, "needs manual review of {}"),
    ):
        if rules := [f'"{each.rule_id}"' for each in candidate.decisions if each.state == state]:
            phrases.append(phrase.format(listed(rules)))
    text = f"Not ranked: it {', and '.join(phrases)}."
    own, best = candidate.objective, winner and winner.objective
    if own and best and own.estimate is not None and best.estimate is not None and own.estimate != best.estimate:
        way = "lower" if own.estimate < best.estimate else "higher"
        if (way == "lower") == objective.minimizes:
            text += f" Its {way} {objective.metric}, {estimate_text(own)}, cannot make up for a rule."
    return text


def raw_numbers_note(pick: Candidate, objective: Objective) -> Note:
    assert pick.objective is not None
    opening = (
        f"The raw numbers would have picked {pick.name}: every estimate meets its rule, and its {objective.metric} "
        f"is {estimate_text(pick.objective)}. That is unsafe: "
    )
    if doubts := [_doubt(each) for each in pick.decisions if each.state != State.PASS]:
        return Note("raw_numbers", f"{opening}{'; '.join(doubts)}.", pick.name)
    if pick.objective.n_missing:
        reason = f"that figure leaves out {counted(pick.objective.n_missing, 'missing case')}, which may be its worst."
    else:
        reason = "that figure is not taken over the same cases as the others'."
    return Note("raw_numbers", opening + reason, pick.name)


def _doubt(decision: Decision) -> str:
    if decision.reasons != ("interval_overlaps_threshold",) or decision.threshold is None:
        return f'"{decision.rule_id}" is not established'
    lower, upper = bound_texts(decision)
    mark = exact_figure(decision.threshold, decision.unit)
    if decision.direction == "min":
        return f"{decision.metric} could really be as low as {lower}, under the floor of {mark}"
    return f"{decision.metric} could really be as high as {upper}, over the ceiling of {mark}"


def uncorrected_note(pick: str, policy: Policy, count: int) -> Note:
    tail = (1 - policy.confidence_level) / 2
    risk = f"as much as {level_text(count * tail)}" if count * tail < 0.99 else "near certainty"
    text = (
        f"Uncorrected {level_text(policy.confidence_level)} intervals would have picked {pick}. That is unsafe: each "
        f"of {count} candidates gets its own chance to pass by luck, which raises the risk that a rule-breaker "
        f"qualifies from {level_text(tail)} to {risk}."
    )
    return Note("uncorrected", text, pick)


def missing_note(qualifiers: Sequence[Candidate], objective: Objective, spec: MetricSpec) -> Note | None:
    gaps = {each.name: each.score for each in qualifiers if each.score and each.score.n_missing}
    if not gaps:
        return None
    counts = listed([f"{counted(score.n_missing, 'case')} of {name}" for name, score in gaps.items()])
    text = f"There is no {objective.metric} for {counts}. "
    if all(score.worst_case is not None for score in gaps.values()):
        return Note("missing", text + "The ranking puts each at its worst, so that crashing cannot look better.")
    if spec.range or spec.cap is not None:
        voided = "A value lies beyond the declared limit, so such a candidate ranks behind every fully measured one."
        return Note("missing", text + voided)
    text += "With no limit on one case's value, such a candidate ranks behind every fully measured one."
    return Note("missing", text if spec.type == "quantile" else f"{text} {limit_line(spec)}")


def left_out_note(left_out: int, ranked_on: int, objective: Objective) -> Note:
    text = (
        f"The ranking is over the {counted(ranked_on, 'case')} to which {objective.metric} applies for every "
        f"qualifier, leaving out {left_out:,}."
    )
    return Note("left_out", text)


def capped_note(spec: MetricSpec, over: dict[str, int]) -> Note:
    counts = listed([f"{counted(number, 'case')} of {name}" for name, number in sorted(over.items()) if number])
    limit = exact_figure(spec.cap or 0, spec.unit)
    text = f"The objective is a capped mean: each case counts for at most {limit}. "
    return Note("capped", text + (f"Over the cap: {counts}." if counts else "No case is over the cap."))


def rule_on_objective_note(rules: list[str], objective: Objective) -> Note:
    limit = "range" if objective.cap is None else "cap"
    text = (
        f"The objective's {limit} applies to the ranking and the lead only. For {listed(rules)}, {objective.metric} "
        "is taken as the runs define it."
    )
    return Note("rule_on_objective", text)
