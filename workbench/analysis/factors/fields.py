"""Which of a run's fields can explain failures: not identifiers, and not the verdict under another name."""

import re
from itertools import chain

import numpy as np

from workbench.analysis.conditions import field_named, field_names
from workbench.analysis.factors import inputs
from workbench.analysis.factors.sample import Sample
from workbench.records.diagnosis import CONFUSION, ERROR_GROUP, INPUT_WORD, MEASURED, SAME_INPUT
from workbench.records.fields import GROUP, INPUT_LENGTH, Field
from workbench.records.runs import Evaluator
from workbench.records.values import USAGE, RunValues

IDENTIFIER = "nearly every case has a value of its own"
RESTATES = "it restates the verdict"

# Tokens, cost and latency follow from the answer, and would crowd out what can be fixed.
_NEVER = {GROUP, ERROR_GROUP, CONFUSION, SAME_INPUT, *USAGE}
_IDENTIFIER_NAME = re.compile(r"(^|[._ -])(id|idx|index|row|line|uuid|seed)$", re.IGNORECASE)
_VERDICT_WORDS = re.compile(
    "pass|fail|correct|wrong|succe|error|verdict|result|outcome|status|score|grade|reward|solved|match|valid|judg"
    "|accura|reason|(?<![a-z])(ok|good|bad)(?![a-z])"
)
# By the evaluator's type or, since a published run does not keep that, by the name that it gives its criterion.
_READ_BY_EVALUATOR = {
    r"agent_tool_(\S+_)?called": ("tool_called", "first_tool", "agent_tool_calls"),
    r"agent_max_steps|agent_steps_le_\d+": ("agent_steps", "agent_tool_calls", "trajectory_truncated"),
    "agent_no_tool_loop": ("repeated_action", "agent_steps", "agent_tool_calls"),
    r"(hit_rate|recall|mrr|ndcg)(_at_\d+)?": ("relevant_position",),
}
_FLAGS = {"true", "false", "yes", "no", "y", "n", "1", "0"}
_NEARLY_ALL = 0.9
_FEW_VALUES = 20


def searchable_fields(
    values: RunValues, sample: Sample, evaluator: Evaluator | None
) -> tuple[dict[str, Field], dict[str, str]]:
    """The fields to search, and the reason for each that is left out."""
    fields, left_out, names = {}, {}, field_names(values)
    # The length of a row of features says only how many digits they have.
    only_features = INPUT_WORD not in names and any(name.startswith(inputs.PREFIX) for name in names)
    for name in names:
        if name in _NEVER or (name == INPUT_LENGTH and only_features):
            continue
        field = field_named(values, name)
        if _is_identifier(name, field):
            left_out[name] = IDENTIFIER
        elif _restates(name, field, sample, evaluator, imported=values.run.origin == "import"):
            left_out[name] = RESTATES
        else:
            fields[name] = field
    return fields, left_out


def _is_identifier(name: str, field: Field) -> bool:
    if field.kind == "category":
        return not field.levels or len(field.levels) > max(_FEW_VALUES, np.count_nonzero(field.data >= 0) / 2)
    if field.kind == "number" and _IDENTIFIER_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name)):
        return len(np.unique(field.data)) > _FEW_VALUES
    return False


def _restates(name: str, field: Field, sample: Sample, evaluator: Evaluator | None, *, imported: bool) -> bool:
    """A field that predicts every failure may be the very finding, so it must also look like a verdict."""
    if evaluator and name in _read_by(evaluator):
        return True
    if not name.startswith(("metadata.", MEASURED)) or field.kind == "tags":
        return False
    key, levels = name.partition(".")[2].lower(), {level.lower() for level in field.levels}
    signs = (
        _VERDICT_WORDS.search(key),
        evaluator and evaluator.criterion.lower() in key,
        levels and all(map(_VERDICT_WORDS.search, levels)),
        # A results file's other columns were written after the run, so a flag or a number there is suspect.
        imported and levels <= _FLAGS,
    )
    return any(signs) and _explained_share(field, sample) >= _NEARLY_ALL


def _read_by(evaluator: Evaluator) -> list[str]:
    names = (evaluator.type, evaluator.criterion)
    read = [fields for kind, fields in _READ_BY_EVALUATOR.items() if any(re.fullmatch(kind, each) for each in names)]
    return [MEASURED + evaluator.criterion, *chain.from_iterable(read)]


def _explained_share(field: Field, sample: Sample) -> float:
    """Of the variance between cases."""
    data, centred = field.data[sample.observed], sample.badness[sample.observed] - sample.total / sample.size
    if field.kind == "number":
        edges = np.unique(np.sort(data)[:: max(1, len(data) // (5 * _FEW_VALUES))])
        data = np.searchsorted(edges, data, side="right")
    sizes, totals = np.bincount(data + 1), np.bincount(data + 1, centred)
    if field.kind == "number" and sample.binary:
        before, running = np.cumsum(sizes), np.cumsum(totals)
        between = (running**2 * sample.size / np.maximum(before * (sample.size - before), 1)).max()
    else:
        between = (totals**2 / np.maximum(sizes, 1)).sum()
    return float(between / (sample.variance * sample.size))
