"""Factors in plain words. A factor goes with failure; nothing here says that it causes it."""

from collections.abc import Iterable

from workbench.analysis.conditions import describe
from workbench.analysis.factors.subject import counts_effort
from workbench.analysis.figures import counted, estimate_text, figure, interval_text
from workbench.analysis.sentences import requirement_text
from workbench.records.conditions import Condition
from workbench.records.diagnosis import INPUT_WORD, MEASURED, Diagnosis, Factor
from workbench.records.gates import Decision

_PHRASES = {
    ("context_truncated", "true"): "the context was cut to fit",
    ("context_truncated", "false"): "the context was not cut",
    ("relevant_position", "not_retrieved"): "no relevant passage was retrieved",
    ("relevant_position", "beyond_top_k"): "the relevant passage ranked below top_k",
    ("relevant_position", "top_k"): "the relevant passage ranked within top_k",
    ("relevant_position", "retrieved"): "a relevant passage was retrieved",
    ("repeated_action", "true"): "the agent repeated a call",
    ("repeated_action", "false"): "the agent repeated no call",
    ("trajectory_truncated", "true"): "the trajectory was cut short",
    ("trajectory_truncated", "false"): "the trajectory ran to its end",
}
_TEMPLATES = {
    INPUT_WORD: "the input has the word “{}”",
    "tool_called": "the agent called {}",
    "first_tool": "the agent called {} first",
}

_SYMPTOM = "the effort spent may be a sign of harder cases, or of the system going astray"
_IDEAS: dict[tuple[str, str] | str, str] = {
    ("context_truncated", "true"): "what the answer needs may be lost to the token budget",
    ("relevant_position", "not_retrieved"): "the index or the query may be missing the documents that they need",
    ("relevant_position", "beyond_top_k"): "a larger top_k or a reranker may help",
    ("repeated_action", "true"): "the agent may be getting stuck in a loop",
    ("trajectory_truncated", "true"): "the step limit may stop the agent before it finishes",
    "tool_called": "that tool, or the agent's use of it, may be worth a look",
    "first_tool": "the agent may be starting down the wrong path",
    INPUT_WORD: "the word may mark a kind of request that the system handles badly",
    "input_length": "the length, or whatever goes with it, may matter",
    "expected": "the system may find this answer hard to give, or it may be labelled inconsistently",
    **dict.fromkeys(("agent_steps", "agent_tool_calls"), _SYMPTOM),
}


def condition_text(condition: Condition) -> str:
    if phrase := _PHRASES.get((condition.field, condition.value)):
        return phrase
    if template := _TEMPLATES.get(condition.field):
        return template.format(condition.value)
    return describe(Condition(condition.field.removeprefix(MEASURED), condition.value))


def conditions_text(conditions: Iterable[Condition]) -> str:
    return " and ".join(map(condition_text, conditions))


def hypothesis_for(factor: Factor) -> str:
    """One sentence: what was seen, and what might lie behind it."""
    inside, rest = estimate_text(factor.inside), estimate_text(factor.rest)
    seen = f"score {inside} on average" if factor.failures is None else f"fail {inside} of the time"
    return f"Cases where {conditions_text(factor.conditions)} {seen}, against {rest} for the rest; {idea_text(factor)}."


def idea_text(factor: Factor) -> str:
    """The second half of the hypothesis, for a table that already shows the first."""
    if not factor.marked:
        return "among so many comparisons, that may be chance"
    if factor.failures is not None and factor.share == 1 and factor.inside.estimate == 1:
        return "the match is exact, so this may be the weak spot, or may have been recorded from the verdict"
    if factor.apart:
        first, second = (figure(each, factor.inside.unit) for each in factor.apart)
        measure = "mean" if factor.failures is None else "rate"
        return f"it may take both, as the {measure} is {first} with only the first and {second} with only the second"
    (only,) = factor.conditions
    if only.field.startswith(MEASURED) and counts_effort(only.field):
        return _SYMPTOM
    general = _IDEAS.get(only.field.partition(".")[0], "they may share something that the system handles badly")
    return _IDEAS.get((only.field, only.value), general)


def if_fixed_reading(decision: Decision) -> str:
    """What a rule would read without a factor, up to where its state is named."""
    reading = f"{estimate_text(decision)} ({interval_text(decision)}) against {requirement_text(decision)}"
    if decision.kind == "observed_count":
        reading = counted(decision.n_false or 0, "failure")
    return f"If they fared as the rest do, {decision.rule_id} would read {reading}"


def share_text(share: float) -> str:
    return figure(share, "rate", 0 if 0.01 <= share <= 0.99 or share in (0, 1) else None)


def excess_text(factor: Factor) -> str:
    return figure(factor.excess, "score", 0 if factor.excess >= 100 else 1 if factor.excess >= 1 else None, signed=True)


def answer_for(diagnosis: Diagnosis) -> str:
    """Where do the failures come from? When nothing stands out, that comes first."""
    overall, name, failures = diagnosis.overall, diagnosis.criterion, diagnosis.failures
    measured = counted(overall.n_observed, "measured case")
    if not overall.n_observed:
        return f"Nothing to diagnose: no case was measured on {name}."
    if failures == 0:
        return f"Nothing to diagnose: no failure on {name} in {measured}."
    if failures == overall.n_observed:
        return f"Nothing stands out: every measured case fails {name}, so look for something that they all share."
    subject = (
        f"the {counted(failures, 'failure')}" if failures else f"the {'high' if diagnosis.event else 'low'} scores"
    )
    marked = [each for each in diagnosis.factors if each.marked]
    if "unsupported_dependence_structure" in overall.unsupported_reasons:
        return f"Nothing can be marked: the cases are ordered in time, which no test of {subject} on {name} allows for."
    if not marked and not diagnosis.searched:
        return f"Nothing stands out: nothing that was recorded divides the {measured} into groups to compare."
    if not marked:
        return f"Nothing stands out: no group of cases is shown to have more than its share of {subject} on {name}."
    top = marked[0]
    inside, rest = estimate_text(top.inside), estimate_text(top.rest)
    where = conditions_text(top.conditions)
    if failures is None:
        return f"Scores on {name} are worse where {where}: {inside} on average, against {rest} for the rest."
    part = "every one of them" if top.failures == failures else f"{top.failures:,} of the {failures:,}"
    return f"Failures on {name} concentrate where {where}: {part}, at a rate of {inside} against {rest} for the rest."


def method_text(diagnosis: Diagnosis) -> str:
    unit = "clusters" if diagnosis.overall.n_clusters else "distinct inputs" if diagnosis.copies_count_once else "cases"
    return (
        f"{counted(diagnosis.searched, 'condition or pair', 'conditions and pairs')} searched, on "
        f"{counted(len(diagnosis.fields), 'field')}. What stands out allows for that, at a false-discovery rate of "
        f"{share_text(diagnosis.false_discovery_rate)}, with {unit} as the unit. "
        "A factor goes with failure, and may not be its cause."
    )
