"""Decisions and runs in plain words, the same in the terminal and on every page."""

from datetime import datetime

from workbench.analysis.figures import (
    NO_VALUE,
    bound_texts,
    counted,
    estimate_text,
    exact_figure,
    interval_text,
    listed,
    marks_of,
)
from workbench.records.gates import Decision, Gate, Plan
from workbench.records.metrics import Metric
from workbench.records.policy import COMPARISON_KINDS, State
from workbench.records.runs import Run

STATE_WORDS = {
    State.PASS: "Pass",
    State.FAIL: "Fail",
    State.INSUFFICIENT_EVIDENCE: "Insufficient evidence",
    State.MANUAL_REVIEW: "Manual review",
}
STATE_GLYPHS = {State.PASS: "✓", State.FAIL: "✕", State.INSUFFICIENT_EVIDENCE: "?", State.MANUAL_REVIEW: "◆"}

OUTCOME_VERBS = {"not_run": "did not run", "excluded": "did not apply", "scored": "got a score"}
_STATUS_WORDS = {"DECIDED": "Complete", "DECIDED_EARLY": "Stopped early", "RUN_ERROR": "Run error"}

REASONS = {
    "lower_bound_meets_minimum": "Even the lower bound, {lower}, reaches the floor of {mark}.",
    "upper_bound_meets_maximum": "Even the upper bound, {upper}, is within the ceiling of {mark}.",
    "upper_bound_below_minimum": "Even the upper bound, {upper}, is below the floor of {mark}.",
    "lower_bound_above_maximum": "Even the lower bound, {lower}, is above the ceiling of {mark}.",
    "interval_overlaps_threshold": "The interval, {interval}, lies on both sides of {mark}.",
    "interval_unbounded": "The interval is open on one side ({interval}), so it cannot settle the rule.",
    "interval_unavailable": "There is no interval to decide on.",
    "difference_above_zero": "The whole interval, {interval}, is on the better side of zero.",
    "difference_below_zero": "No part of the interval, {interval}, is on the better side of zero.",
    "interval_overlaps_zero": "The interval, {interval}, reaches zero, so the two may not differ.",
    "lower_bound_above_margin": "The whole interval, {interval}, stays within the margin of {mark}.",
    "upper_bound_below_margin": "The whole interval, {interval}, is beyond the margin of {mark}.",
    "interval_overlaps_margin": "The interval, {interval}, lies on both sides of the margin of {mark}.",
    "interval_within_margins": "The whole interval, {interval}, lies between the margins.",
    "interval_outside_margins": "The whole interval, {interval}, lies outside the margins.",
    "interval_overlaps_margins": "The interval, {interval}, crosses a margin.",
    "observed_failures_within_limit": "{failures} failed, within the limit of {limit}.",
    "observed_failures_exceed_limit": "{failures} failed, over the limit of {limit}.",
    "missing_could_change_outcome": "{failures} failed, and {missing} not measured could break the limit of {limit}.",
    "policy_requires_review": "The policy asks for a person to review this rule.",
    "unsupported_method": "No valid method gives an interval for this metric.",
    "unsupported_dependence_structure": "The cases depend on each other in a way that no method here allows for.",
    "approximate_method_not_permitted": "The only interval is approximate, and the policy does not allow that.",
    "no_observations": "No case was measured.",
    "missingness_exceeds_policy": "With {missing} not measured, more is missing than the rule allows.",
    "missingness_unbounded": "The method left out missing cases, and the rule sets no limit on them.",
    "evaluator_not_validated": "Its judge has not been validated against people's labels.",
    "evaluator_recalibration_required": "Its judge has changed since it was validated.",
    "evaluator_below_policy_bar": "Its judge does not meet the policy's bars against people's labels.",
    "evaluator_retired": "Its judge has been retired.",
    "evaluator_versions_differ": "The two runs were measured by different versions of its evaluator.",
    "insufficient_clusters": "There are too few clusters for the method.",
    "insufficient_support": "The slice has fewer cases than the rule requires.",
    "interval_monte_carlo_uncertain": "The threshold is within the resampling noise of a bound.",
    "family_correction_withheld": "Corrected for its family of rules, the evidence does not establish a failure.",
    "cost_ceiling_exceeded": "A case cost more than the declared ceiling, which voids the upper bound.",
}


def status_word(run: Run) -> str:
    """What happened to the run. Never a judgement of the system."""
    if run.status == "RUNNING" and run.silent_since:
        return "Silent"
    return status_name(run.status)


def status_name(status: str) -> str:
    return _STATUS_WORDS.get(status) or in_words(status)


def time_text(moment: datetime) -> str:
    """Every time is given in this machine's zone, and says so."""
    return moment.astimezone().strftime("%Y-%m-%d %H:%M %Z")


def outcomes_text(counts: dict[str, int]) -> str:
    """`Of 80 cases, 10 failed, 2 errored and 68 passed.`"""
    found = {name: number for name, number in counts.items() if number and name != "flaky"}
    parts = [f"{number:,} {OUTCOME_VERBS.get(name, name)}" for name, number in found.items()]
    return f"Of {counted(sum(found.values()), 'case')}, {listed(parts)}." if found else "No case matches."


def in_words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def requirement_text(decision: Decision) -> str:
    """What the rule asks: `≥ 90%`, `≤ 3 failures`, `no worse by more than 3 pts`."""
    if decision.kind == "observed_count":
        return f"≤ {counted(decision.max_failures, 'failure')}" if decision.max_failures else "never fails"
    if decision.kind == "superiority":
        return "higher" if decision.direction == "min" else "lower"
    if decision.margin is not None:
        margin = exact_figure(decision.margin, decision.unit, signed=True).lstrip("+")
        return f"within ±{margin}" if decision.kind == "equivalence" else f"no worse by more than {margin}"
    if decision.threshold is None:
        return "threshold not recorded"
    return f"{'≥' if decision.direction == 'min' else '≤'} {exact_figure(decision.threshold, decision.unit)}"


def reading_texts(metric: Metric, *, signed: bool = False) -> tuple[str, str]:
    """The estimate and its interval. A rule on a count rests on neither, so it shows its count."""
    if isinstance(metric, Decision) and metric.kind == "observed_count" and metric.n_false is not None:
        return f"{metric.n_false:,} failed", NO_VALUE
    return estimate_text(metric, signed=signed), interval_text(metric, signed=signed)


def reason_text(decision: Decision) -> str:
    """Why the rule has its state. A code that we do not know is spelled out as it is."""
    signed = decision.kind in COMPARISON_KINDS
    lower, upper = bound_texts(decision, signed=signed)
    marks = marks_of(decision)
    facts = {
        "lower": lower,
        "upper": upper,
        "interval": interval_text(decision, signed=signed),
        "mark": exact_figure(marks[0], decision.unit, signed=signed) if marks else "the threshold",
        "failures": counted(decision.n_false or 0, "case"),
        "missing": counted(decision.n_missing, "case"),
        "limit": decision.max_failures,
    }
    return " ".join(
        REASONS[code].format_map(facts) if code in REASONS else f"{in_words(code)}." for code in decision.reasons
    )


def next_step_text(decision: Decision) -> str:
    """What would settle an undecided rule; empty when it is settled or nothing is known."""
    plan = plan_text(decision.plan, decision.n_eligible) if decision.plan else ""
    return f"{decision.remedy or ''} {plan}".strip()


def explanation_text(decision: Decision) -> str:
    return f"{reason_text(decision)} {next_step_text(decision)}".strip()


def plan_text(plan: Plan, cases_now: int) -> str:
    if plan.even_odds is None:
        return plan.obstacle or ""
    way = f" as a {STATE_WORDS[plan.toward].lower()}" if plan.toward else ""
    text = f"At these rates, {counted(plan.even_odds, 'case')} in all would settle it{way} at even odds"
    text += f", and {plan.likely:,} four times in five" if plan.likely else ""
    return f"{text} (it has {cases_now:,})."


def run_answer(run: Run, gate: Gate | None) -> str:
    """Can this ship? One sentence."""
    if run.completeness == "PARTIAL":
        return _unfinished(run, gate)
    if gate is None or not gate.decisions:
        return "Measured, but not gated: no release policy has been applied to this run."
    return gate_answer(gate)


def gate_answer(gate: Gate) -> str:
    findings = _findings(gate)
    if gate.release_action == "BLOCK":
        failed = any(each.state == State.FAIL for each in gate.decisions)
        findings = findings or listed([reason.replace("_", " ") for reason in gate.reasons])
        return f"{'Cannot ship' if failed else 'Cannot ship yet'}: {findings}."
    if findings:
        opening = "Can ship, with a warning" if gate.release_action == "WARN" else "The policy lets it ship"
        return f"{opening}: {findings}."
    count = len(gate.decisions)
    passing = {1: "its one rule passes", 2: "both rules pass"}.get(count, f"all {count} rules pass")
    return f"Can ship: {passing}."


def _findings(gate: Gate) -> str:
    phrases = []
    for state, one, many in (
        (State.FAIL, "fails", "fail"),
        (State.INSUFFICIENT_EVIDENCE, "lacks the evidence to decide", "lack the evidence to decide"),
        (State.MANUAL_REVIEW, "needs manual review", "need manual review"),
    ):
        names = [each.rule_id for each in gate.decisions if each.state == state]
        if names:
            subject = listed(names) if len(names) <= 2 else counted(len(names), "rule")
            phrases.append(f"{subject} {one if len(names) == 1 else many}")
    return "; ".join(phrases)


def _unfinished(run: Run, gate: Gate | None) -> str:
    progress = f"{run.stored_cases:,} of {counted(run.suite.size, 'case')}"
    if run.status == "RUNNING":
        opening = "Silent, and perhaps killed" if run.silent_since else "Running"
        return f"{opening}: {progress} so far, and no result yet."
    happened = {"CANCELLED": "Cancelled", "RUN_ERROR": "The run broke"}.get(run.status) or in_words(run.status)
    if gate and (gate.release_action != "BLOCK" or any(each.state == State.FAIL for each in gate.decisions)):
        return f"{happened} after {progress}. {gate_answer(gate)}"
    return f"{happened} after {progress}, so there is no result to ship on."
