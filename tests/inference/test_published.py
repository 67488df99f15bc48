"""On the published engine's own stores, we count as it does, and its exact intervals are ours."""

import json

import pytest

from tests.support.intervals import counts, ends
from tests.support.published import SAMPLES, unpack
from workbench.actions.comparing import pair, report_on
from workbench.actions.gating import gate_run, what_if
from workbench.actions.opening import open_project
from workbench.analysis.metrics import estimate_metrics
from workbench.analysis.slices import slice_metrics
from workbench.records.policy import Policy
from workbench.store.gates import read_gates
from workbench.store.paths import Paths
from workbench.store.runs import find_run, read_values

# Its cluster bootstrap needs an opt-in where our interval does not; and labels came after the first gate.
DECIDED_OTHERWISE = ("clustered", "judge-and-labels")


def assert_same(ours, theirs):
    assert counts(ours) == tuple(theirs[f"n_{name}"] for name in ("total", "eligible", "observed", "missing"))
    assert ours.estimate == pytest.approx(theirs["estimate"])
    if theirs["method"].startswith(("clopper_pearson", "order_statistic_quantile", "cost_per_accepted")):
        assert ends(ours) == pytest.approx((theirs["lower"], theirs["upper"]))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_published_store_is_counted_and_decided_alike(shared, tmp_path, name):
    expected = json.loads((shared / "stores" / f"{name}.expected.json").read_text(encoding="utf-8"))
    with open_project(Paths(unpack(shared, name, tmp_path))) as store:
        for stored in expected["runs"]:
            run = find_run(store, stored["run_id"])
            values = read_values(store, run)
            ours = {
                (each.metric, each.scope): each
                for each in (*estimate_metrics(values, 0.95), *slice_metrics(values, 0.95))
            }
            for theirs in stored["metrics"] + stored["slice_metrics"]:
                from_outputs = theirs["type"] == "RANKING" or theirs["scope"].startswith("slice/confidence")
                if not from_outputs and theirs["method"] != "unsupported":
                    assert_same(ours[theirs["metric"], theirs["scope"]], theirs)
            for gate in read_gates(store, run.run_id) if name not in DECIDED_OTHERWISE else ():
                again = what_if(store, run, gate, {})
                assert (again.exit_code, again.reasons) == (gate.exit_code, gate.reasons)
                assert [each.reasons for each in again.decisions] == [each.reasons for each in gate.decisions]
        for stored in expected["comparisons"]:
            runs = (find_run(store, stored[f"{side}_run_id"]) for side in ("candidate", "baseline"))
            differences = {each.metric: each for each in report_on(store, pair(store, *runs), Policy()).differences}
            for theirs in stored["differences"]:
                assert_same(differences[theirs["metric"]], theirs)


def test_our_gate_on_a_published_run_becomes_its_newest(shared, tmp_path):
    with open_project(Paths(unpack(shared, "four-states", tmp_path))) as store:
        run = find_run(store, "latest")
        (theirs,) = read_gates(store, run.run_id)
        ours = gate_run(store, run, theirs.policy)
        assert read_gates(store, run.run_id) == [theirs, ours]
