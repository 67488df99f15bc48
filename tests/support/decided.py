"""Small projects, decided and stored, for tests of pages and commands."""

from tests.support.runs import store_run
from workbench.actions.gating import conclude_run
from workbench.records.policy import Policy, Rule


def floor(metric, threshold):
    return Rule(f"{metric}-floor", metric, threshold=threshold)


def ceiling(metric, threshold):
    return Rule(f"{metric}-ceiling", metric, direction="max", threshold=threshold)


def decided_run(store, criteria, *rules, **options):
    """See `tests.support.runs.build` for the criteria and options."""
    return conclude_run(store, store_run(store, criteria, **options), Policy(rules) if rules else None)[0]
