"""A judge's status, and what to do about it, in plain words."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from workbench.analysis.figures import counted, listed
from workbench.analysis.sentences import requirement_text
from workbench.records.digests import short_run_id
from workbench.records.gates import Decision, JudgeStanding
from workbench.records.labels import RegistryEntry
from workbench.records.policy import State
from workbench.records.runs import Evaluator, Run
from workbench.records.validations import AGREEMENT, BIAS, CATCHES, RECOGNISES, Pair, Validation

type Status = Literal["validated", "not_validated", "recalibration_required", "below_policy_bar", "retired"]
type Change = Literal["rubric", "served model", "version"]

STATUS_WORDS = {
    "validated": "Validated",
    "not_validated": "Not validated",
    "recalibration_required": "Changed since validation",
    "below_policy_bar": "Below the bar",
    "retired": "Retired",
}
BAR_WORDS = {
    AGREEMENT: "agreement",
    BIAS: "bias",
    CATCHES: "catching failures",
    RECOGNISES: "recognising passes",
}
BAR_MEANINGS = {
    AGREEMENT: "How often it gives the verdict that people give.",
    BIAS: "Its pass rate less people's. Above zero, it is too lenient.",
    CATCHES: "Of the answers that people failed, how many it failed.",
    RECOGNISES: "Of the answers that people passed, how many it passed.",
}
FIRST_BATCH = 30
"""Cases to label before there is anything to plan from."""
_LEAST_BATCH, _GREATEST_BATCH = 10, 100
_DIRECTIONS = re.compile(
    r" Label from the Judges page .*?`oloproof gate \S+`\.| The Judges page \S+ ui`\) lists them\."
)
_WHY_HELD = {
    "not_validated": " yet: too few of its verdicts have been checked by people",
    "recalibration_required": " yet: it has changed since it was validated",
    "below_policy_bar": ": it disagrees with people too often",
    "retired": ": it has been retired",
}


class JudgeReport(Struct, frozen=True, kw_only=True):
    """One judge as one run used it."""

    run_id: str
    criterion: str
    evaluator: Evaluator
    served_model: str | None
    status: Status
    validation: Validation
    disagreements: tuple[Pair, ...]
    labellers: tuple[str, ...]
    labels_under_other_rubrics: int
    labels_on_unseen_answers: int
    """Labels under this rubric on answers that were never put to this version of the judge."""
    published: RegistryEntry | None
    advice: str | None = None
    """What stands between it and validation."""

    @property
    def wants_labels(self) -> bool:
        undecided = self.status in ("not_validated", "recalibration_required")
        return undecided and self.evaluator.value_type == "binary"

    @property
    def remedy(self) -> str | None:
        """The advice, for a reader who is not on the Judges page."""
        name = short_run_id(self.run_id)
        if self.wants_labels:
            return (
                f"{self.advice} Label from the Judges page (`oloproof ui`) or with "
                f"`oloproof labels export {name} --criterion {shlex.quote(self.criterion)}`, "
                f"then run `oloproof gate {name}`."
            )
        if self.status == "below_policy_bar":
            return f"{self.advice} The Judges page (`oloproof ui`) lists them."
        return self.advice

    @property
    def standing(self) -> JudgeStanding:
        holds = () if self.status == "validated" else (f"evaluator_{self.status}",)
        return JudgeStanding(self.criterion, holds, self.remedy)


def without_directions(remedy: str) -> str:
    """A stored remedy less its way to the Judges page, for where a button leads there."""
    return _DIRECTIONS.sub("", remedy)


def advice_for(report: JudgeReport, run: Run, change: Change | None) -> str | None:
    """`change` is what voided an earlier validation, if one was voided."""
    if report.status == "validated":
        return None
    if report.status == "retired":
        return "It was retired in the published engine. Replace the judge, and validate the new one."
    declare = _declaration(report.evaluator, run)
    if report.evaluator.value_type != "binary":
        return (
            f"{declare}Labels are pass or fail, so they cannot validate a score. Have the judge give pass or fail, "
            "or set `require_validated_evaluators: false` to gate on it unchecked."
        )
    if report.status == "below_policy_bar":
        missed = listed([BAR_WORDS[bar.rule_id] for bar in report.validation.bars if bar.state == State.FAIL])
        return (
            f"It misses the bar for {missed}, and more labels are unlikely to change that. "
            "Change its rubric or its model in the light of its disagreements with people."
        )
    return f"{declare}{_what_changed(report, change)}{_labels_needed(report, run)}"


def _labels_needed(report: JudgeReport, run: Run) -> str:
    """How many more labels would settle it, or why no number can be given."""
    validation = report.validation
    bars = {bar.rule_id: bar for bar in validation.bars}
    if not validation.labelled_cases:
        return f"No label counts for it yet; start with {counted(min(FIRST_BATCH, run.suite.size), 'case')}."
    if more := validation.more_labels:
        text = f"At these rates, about {counted(more, 'more labelled case')} would validate it"
        short = validation.labelled_cases + more > run.suite.size
        return f"{text}; this suite has only {run.suite.size:,}, so add cases first." if short else f"{text}."
    for name, kind in ((CATCHES, "failure"), (RECOGNISES, "pass")):
        if bars[name].state != State.PASS and not bars[name].n_total:
            return (
                f"No {kind} has been labelled yet, so nothing shows it {BAR_WORDS[name]}. "
                f"Label more cases, or a run in which a {kind} is more common."
            )
    if validation.confusion.unjudged:
        unjudged = counted(validation.confusion.unjudged, "labelled answer")
        return f"It gave no verdict on {unjudged}, which counts against it. Run again to retry, and label more cases."
    return "At these rates it would not meet every bar. More labels will show whether that is so."


def _what_changed(report: JudgeReport, change: Change | None) -> str:
    if report.labels_under_other_rubrics and (change == "rubric" or not report.validation.labelled_cases):
        return "Its rubric has changed, and labels given under another rubric do not count. "
    if not change:
        return ""
    reuse = "; earlier labels count once it has judged their answers" if report.labels_on_unseen_answers else ""
    return f"Its {change} has changed{reuse}. "


def _declaration(evaluator: Evaluator, run: Run) -> str:
    if run.origin == "engine" and evaluator.type == "python":
        return (
            "If it calls no model, add `deterministic: true` to its evaluator and run again; it then needs no labels. "
        )
    return ""


def judges_answer(reports: Sequence[JudgeReport]) -> str:
    """Can these judges gate a release? One sentence."""
    held = [each for each in reports if each.status != "validated"]
    if not held:
        subject = f"The judge of {reports[0].criterion} is" if len(reports) == 1 else f"All {len(reports)} judges are"
        return f"{subject} validated against people's labels, and can gate a release."
    if len(held) > 1:
        return f"The judges of {listed([each.criterion for each in held])} cannot gate a release yet."
    why = _WHY_HELD[held[0].status] if held[0].evaluator.value_type == "binary" else ": it gives a score"
    return f"The judge of {held[0].criterion} cannot gate a release{why}."


def next_batch(report: JudgeReport) -> int:
    """How many cases to label before looking at the judge again."""
    return min(max(report.validation.more_labels or FIRST_BATCH, _LEAST_BATCH), _GREATEST_BATCH)


def bar_requirement(bar: Decision) -> str | None:
    """None for a measure that the policy sets no bar on."""
    return None if bar.threshold is None and bar.margin is None else requirement_text(bar)
