"""What to change when more cases would not settle a rule."""

import math

from workbench.analysis.case_bounds import CaseBounds
from workbench.records.gates import Decision
from workbench.records.metrics import MetricSpec
from workbench.records.runs import Evaluator

_BY_REASON = {
    "policy_requires_review": "Have a person review it, or remove `requires_manual_review` from the rule.",
    "approximate_method_not_permitted": "Set `allow_approximate_methods: true` in the policy to accept it.",
    "missingness_exceeds_policy": "Fix what kept those cases from being measured, and run again.",
    "missing_could_change_outcome": "Fix what kept those cases from being measured, and run again.",
    "evaluator_versions_differ": "Run the baseline again under the candidate's evaluators.",
    "insufficient_support": "Add cases to the slice, or lower the rule's `min_support`.",
}


def remedy_for(decision: Decision, cases: CaseBounds | None) -> str | None:
    """`cases` is None for a metric that cannot be recomputed."""
    found = [_BY_REASON.get(code) or _about_cases(code, decision, cases) for code in decision.reasons]
    return " ".join(dict.fromkeys(filter(None, found))) or None


def judge_remedy(evaluator: Evaluator) -> str:
    """For a judge about which nothing is known."""
    labels = "validate it against people's labels (`oloproof labels export`)"
    if evaluator.type == "python":
        return (
            f"If {evaluator.criterion} is plain code that calls no model, add `deterministic: true` to its "
            f"evaluator and run again. Otherwise {labels}."
        )
    return f"Before {evaluator.criterion} can gate, {labels}, or set `require_validated_evaluators: false`."


def _about_cases(code: str, decision: Decision, cases: CaseBounds | None) -> str | None:
    if code == "unsupported_method" and decision.kind == "observed_count":
        return "`max_failures` counts failed cases, so it needs a pass/fail metric. Use `min` or `max` here."
    if cases is None:
        return " ".join(decision.notes) if code == "unsupported_method" else None
    if code == "unsupported_dependence_structure":
        if cases.time_ordered:
            return "Cases in time order are not independent. Replace `time_order` by a `group_id` for each session."
        return "Clustered cases have intervals for rates and means only. Gate on a mean with a `cap` instead."
    if code == "unsupported_method" and cases.spec.type == "quantile":
        return "A quantile needs one value per case. Run with `replicates: 1`, or gate on a mean with a `cap`."
    if code == "no_observations":
        return _nothing_observed(cases)
    if code in ("unsupported_method", "interval_unbounded") and cases.spec.type != "quantile":
        return _limit_needed(cases)
    return None


def _nothing_observed(cases: CaseBounds) -> str:
    if not cases.eligible.any():
        return "The metric applies to no case. Check that the cases have the `expected` values that it reads."
    if cases.spec.unit in ("usd", "tokens") and not cases.none_finished:
        return "Record it in the system with `current_case().usage(...)`, and run again."
    return "See what kept the cases from being measured with `oloproof inspect RUN --failures`."


def _limit_needed(cases: CaseBounds) -> str | None:
    spec = cases.spec
    if spec.type == "cost_per_accepted":
        if cases.voided:
            return "A case cost more than `cost_ceiling_usd`. Set it to the most that one case can cost."
        unlimited = math.isinf(cases.range[1])
        return "For an upper bound, set `cost_ceiling_usd` to the most that one case can cost." if unlimited else None
    if cases.voided:
        return "A value lies outside the declared range. Widen the range to all that is possible, or use a `cap`."
    if spec.source:
        return (
            "One rare, huge value could move this mean any distance, so it needs a limit chosen before the run. "
            f"Add `{_capped_line(spec)}` to `metrics` in oloproof.yaml, with the most that one case should count."
        )
    return "Declare the scores that are possible: `score_range: [LOW, HIGH]`, or `--range COLUMN=LOW:HIGH` on import."


def _capped_line(spec: MetricSpec) -> str:
    return f"{{id: {spec.id}, type: mean, source: {spec.source}, cap: LIMIT}}"
