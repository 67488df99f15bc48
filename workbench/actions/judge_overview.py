"""Every judge in the project, with the rules that wait on it."""

from msgspec import Struct

from workbench.actions.gating import gate_run, load_policy
from workbench.actions.judges import judge_report
from workbench.actions.labelled import Labels
from workbench.analysis.judge_status import JudgeReport
from workbench.project.policy import POLICY_FILE
from workbench.records.errors import UsageError
from workbench.records.gates import Decision, Gate
from workbench.records.policy import Policy
from workbench.records.runs import Evaluator, Run
from workbench.records.validations import Pair
from workbench.store.gates import newest_gate
from workbench.store.store import Store

CELLS = {
    "both_pass": (True, True),
    "human_only": (True, False),
    "judge_only": (False, True),
    "both_fail": (False, False),
}
"""Of the confusion table: whether the person passed the answer, and whether the judge did."""


class Bars(Struct, frozen=True):
    """The policy that a run's judges are held to."""

    policy: Policy
    source: str
    problem: str | None = None
    """Why the project's own policy file does not apply."""


class JudgeCard(Struct, frozen=True):
    run: Run
    report: JudgeReport
    bars: Bars
    decisions: tuple[Decision, ...]
    """Those of the run's newest gate that read this judge."""
    outdated: bool
    """Whether the newest gate was decided on another standing than the judge has now."""
    listed: tuple[Pair, ...]
    """The labels in the cell that was asked for, or else the disagreements."""


def judge_cards(store: Store, run: Run | None = None, cell: str = "") -> list[JudgeCard]:
    """The judges of one run, or else each judged criterion as the newest run with it has it."""
    labels = Labels(store)
    newest: dict[str, tuple[Run, Evaluator]] = {}
    for each in [run] if run else labels.runs.values():
        for evaluator in each.evaluators:
            if evaluator.judge:
                newest.setdefault(evaluator.criterion, (each, evaluator))
    return [_card(labels, *found, cell) for found in newest.values()]


def decide_again(store: Store, run: Run) -> Gate:
    policy = _bars(store, run, newest_gate(store, run.run_id)).policy
    if not policy.run_rules:
        raise UsageError(f"There are no rules to decide this run by. Add some to {POLICY_FILE}.")
    return gate_run(store, run, policy)


def _card(labels: Labels, run: Run, evaluator: Evaluator, cell: str) -> JudgeCard:
    gate = newest_gate(labels.store, run.run_id)
    bars = _bars(labels.store, run, gate)
    report = judge_report(labels, run, evaluator, bars.policy)
    metrics = {spec.id for spec in run.specs if evaluator.criterion in spec.criteria}
    decisions = tuple(each for each in (gate.decisions if gate else ()) if each.metric in metrics)
    holds_now = set(report.standing.holds if bars.policy.require_validated_evaluators else ())
    outdated = any({code for code in each.reasons if code.startswith("evaluator_")} != holds_now for each in decisions)
    listed = report.disagreements
    if cell and report.validation.labelled_cases:
        pairs = labels.pairs(run, evaluator, report.served_model)
        listed = tuple(each for each in pairs if (each.label.passed, each.verdict) == CELLS[cell])
    return JudgeCard(run, report, bars, decisions, outdated, listed)


def _bars(store: Store, run: Run, gate: Gate | None) -> Bars:
    problem = None
    try:
        if policy := load_policy(store, None, run):
            return Bars(policy, POLICY_FILE)
    except UsageError as error:
        problem = str(error)
    if gate and gate.policy:
        return Bars(gate.policy, "the policy of its last gate", problem)
    return Bars(Policy(), "the default policy", problem)
