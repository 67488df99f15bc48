"""The cases behind a selection. They are found from its runs when asked for, and are never part of the record."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from workbench.analysis.outcomes import Outcome, case_outcomes, event_criteria
from workbench.analysis.pairs import pair_runs
from workbench.records.selection import Selection
from workbench.records.values import Codes, Mask, RunValues

type Group = Literal["winner_only", "runner_up_only", "nobody"]


def aligned_outcomes(selection: Selection, values: RunValues, first: RunValues) -> Codes:
    """An Outcome per case, in the order that the first run has its cases in."""
    outcomes = case_outcomes(values, event_criteria(values.run, selection.policy.rules))
    if values.run.suite.layout == first.run.suite.layout:
        return outcomes
    return outcomes[pair_runs(first, values).in_baseline]


def telling_cases(selection: Selection, outcomes: Mapping[str, Codes]) -> dict[Group, Mask]:
    """From `aligned_outcomes` by candidate name. A group is left out if a run that it needs is not there."""
    passed = {name: each == np.uint8(Outcome.PASSED) for name, each in outcomes.items()}
    beaten = {name: each >= np.uint8(Outcome.ERRORED) for name, each in outcomes.items()}
    groups: dict[Group, Mask] = {}
    winner, runner_up = selection.selected or "", selection.runner_up or ""
    if winner in outcomes and runner_up in outcomes:
        groups["winner_only"] = passed[winner] & beaten[runner_up]
        groups["runner_up_only"] = passed[runner_up] & beaten[winner]
    if outcomes and all(each.name in outcomes for each in selection.candidates if each.evaluated):
        groups["nobody"] = np.logical_and.reduce(list(beaten.values()))
    return groups
