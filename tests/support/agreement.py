"""What a run found, in a form in which ours and the published engine's can be compared."""

import pytest

from workbench.analysis.conditions import condition_of_scope, matching
from workbench.store.cases import all_observations, case_ids
from workbench.store.runs import read_slice_metrics, read_values


def verdicts(store, run):
    ids = case_ids(store, run)
    return {
        (ids[each.position], name): (found.status, found.value if found.value is None else round(found.value, 9))
        for each in all_observations(store, run)
        for name, found in each.measurements.items()
    }


def figures(store, run):
    return {
        (each.metric, each.scope): (each.estimate, each.n_total, each.n_eligible, each.n_observed, each.n_missing)
        for each in (*run.metrics, *read_slice_metrics(store, run))
    }


def assert_slices_find_their_cases(store, run):
    values = read_values(store, run)
    sizes = {each.scope: each.n_total for each in read_slice_metrics(store, run)}
    assert sizes
    assert {scope: matching(values, condition_of_scope(scope, run)).sum() for scope in sizes} == sizes


def assert_same_findings(store, ours, theirs):
    assert verdicts(store, ours) == verdicts(store, theirs)
    found, expected = figures(store, ours), figures(store, theirs)
    metrics = {metric for metric, _ in expected}
    assert {key for key in found if key[0] in metrics} == set(expected)
    assert {key: found[key] for key in expected} == {key: pytest.approx(each) for key, each in expected.items()}
    assert_slices_find_their_cases(store, theirs)
