"""Whether each judge may gate. Validation is computed from the labels every time, never declared."""

from msgspec.structs import replace

from workbench.actions.labelled import Labels, person
from workbench.analysis.judge_status import Change, JudgeReport, Status, advice_for
from workbench.analysis.judges import validate
from workbench.records.gates import JudgeStanding
from workbench.records.labels import RegistryEntry, question_of
from workbench.records.policy import Policy, State
from workbench.records.runs import Evaluator, Run
from workbench.records.validations import Pair, Validation
from workbench.store.attached import find_attached
from workbench.store.runs import read_values
from workbench.store.store import Store

_WORST_FIRST = (State.FAIL, State.INSUFFICIENT_EVIDENCE, State.PASS)
_RECENT_RUNS = 5


def standings(store: Store, run: Run, policy: Policy) -> tuple[JudgeStanding, ...]:
    """One for each of the run's judges, whether or not the policy requires validation."""
    return standings_from(Labels(store), run, policy)


def standings_from(labels: Labels, run: Run, policy: Policy) -> tuple[JudgeStanding, ...]:
    return tuple(judge_report(labels, run, each, policy).standing for each in run.evaluators if each.judge)


def judge_report(labels: Labels, run: Run, evaluator: Evaluator, policy: Policy) -> JudgeReport:
    served_model, pairs, validation = _weakest_model(labels, run, evaluator, policy)
    published = find_attached(labels.store, RegistryEntry, evaluator.digest)
    change = None
    status: Status
    if published and published.status == "RETIRED":
        status = "retired"
    elif validation.state == State.PASS:
        status = "validated"
    elif validation.state == State.FAIL:
        status = "below_policy_bar"
    else:
        change = _change_since_validation(labels, run, evaluator, policy, served_model)
        status = "recalibration_required" if change else "not_validated"
    report = JudgeReport(
        run_id=run.run_id,
        criterion=evaluator.criterion,
        evaluator=evaluator,
        served_model=served_model,
        status=status,
        validation=validation,
        disagreements=tuple(pair for pair in pairs if pair.verdict not in (None, pair.label.passed)),
        labellers=tuple({person(pair.label.labelled_by): pair.label.labelled_by for pair in pairs}.values()),
        labels_under_other_rubrics=len(labels.of_criterion(evaluator.criterion)) - len(labels.under_rubric(evaluator)),
        labels_on_unseen_answers=len(labels.current(evaluator)) - len(pairs),
        published=published,
    )
    return replace(report, advice=advice_for(report, run, change))


def _weakest_model(
    labels: Labels, run: Run, evaluator: Evaluator, policy: Policy
) -> tuple[str | None, list[Pair], Validation]:
    """A provider may serve several models under one name, and each must meet the bars alone."""
    if evaluator.value_type != "binary" or not labels.of_criterion(evaluator.criterion):
        return None, [], validate([], policy)
    models = read_values(labels.store, run).served_models(evaluator.criterion)
    found = [(model, labels.pairs(run, evaluator, model)) for model in models or [None]]
    validated = [(model, pairs, validate(pairs, policy)) for model, pairs in found]
    return min(validated, key=lambda each: _WORST_FIRST.index(each[2].state))


def _change_since_validation(
    labels: Labels, run: Run, evaluator: Evaluator, policy: Policy, served_model: str | None
) -> Change | None:
    """What sets this judge apart from one that was validated on an earlier run, if there is one."""
    tried = {(evaluator.digest, served_model)}
    labelled = [each.run_id for each in reversed(labels.of_criterion(evaluator.criterion))]
    # A judge can be validated by labels that were given on a run of its predecessor.
    recent = [run_id for run_id, each in labels.runs.items() if each.created_at < run.created_at][:_RECENT_RUNS]
    for run_id in dict.fromkeys(labelled and [*labelled, *recent]):
        earlier = labels.runs[run_id]
        then = earlier.evaluator(evaluator.criterion)
        if then is None or earlier.created_at >= run.created_at or evaluator.value_type != "binary":
            continue
        for model in read_values(labels.store, earlier).served_models(then.criterion):
            if (then.digest, model) in tried:
                continue
            tried.add((then.digest, model))
            if validate(labels.pairs(earlier, then, model), policy, plan=False).state == State.PASS:
                if question_of(then) != question_of(evaluator):
                    return "rubric"
                return "served model" if then.digest == evaluator.digest else "version"
    return None
