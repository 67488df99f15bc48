"""Files written by the tools themselves, against the totals that those tools and their authors report."""

import json

import pytest

from tests.support.results import counts, metric, observations
from workbench.actions.importing import import_files

SWE_BENCH = {
    "claude-opus-4.5": (372, 0.7212),
    "gemini-3-pro": (371, 0.4600),
    "claude-sonnet-4.5": (353, 0.5583),
    "gpt-5": (325, 0.2804),
    "gpt-5-mini": (299, 0.0355),
    "deepseek-v3.2-reasoner": (300, 0.0281),
}


def expected(shared, name):
    return json.loads((shared / "imports" / f"{name}.expected.json").read_text(encoding="utf-8"))


def test_swe_bench(store, shared):
    runs = import_files(store, [shared / "real/swe-bench-verified" / f"{name}.csv" for name in SWE_BENCH])
    for run, (name, (resolved, cost)) in zip(runs, SWE_BENCH.items(), strict=True):
        assert (run.system.name, counts(run, "resolved"), run.slices) == (name, (resolved, 500, 0), ("metadata.repo",))
        assert round(metric(run, "cost_per_task").estimate, 4) == cost


def test_tau_bench(store, shared):
    (run,) = import_files(store, [shared / "real/tau-bench-airline/gpt-4o.csv"])
    assert (counts(run, "reward"), counts(run, "reward_pass^4")) == ((21, 50, 0), (10, 50, 0))


def test_harness_samples(store, shared):
    runs = import_files(store, sorted((shared / "real/lm-eval-gsm8k").glob("*.jsonl")))
    assert [counts(run, "exact_match.strict-match") for run in runs] == [(1, 3, 0), (2, 3, 0)]


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("kind", ["inspect-quiz", "inspect-quiz-epochs"])
def test_inspect(store, shared, kind, side):
    totals = expected(shared, f"{kind}-{side}")
    (run,) = import_files(store, [shared / "imports" / totals["files"][0]])
    rows = observations(store, run)
    assert (len(rows), run.suite.size, run.repeats) == (totals["counted"]["rows"], 50, totals["reported"]["epochs"])
    errored = {(case, repeat + 1) for (case, repeat), each in rows.items() if each.error}
    assert errored == {(each["id"], each["epoch"]) for each in totals["counted"]["errored"]}
    verdicts = [each.measurements["includes"].value for each in rows.values() if not each.error]
    assert {"C": verdicts.count(True), "I": verdicts.count(False)} == totals["counted"]["score_values"]["includes"]
    for score in totals["reported"]["scores"] if not errored else ():
        reported = score["metrics"].get("accuracy", score["metrics"].get("mean"))
        assert metric(run, score["name"]).estimate == pytest.approx(reported)


@pytest.mark.parametrize("side", ["before", "after"])
def test_promptfoo(store, shared, side):
    totals = expected(shared, f"promptfoo-faq-{side}")
    digests = set()
    for file in totals["files"]:
        runs = import_files(store, [shared / "imports" / file])
        for run, reported in zip(runs, totals["reported"]["providers"], strict=True):
            passed, failed, errors = (reported[f"test{word}Count"] for word in ("Pass", "Fail", "Error"))
            assert (run.system.name, counts(run, "pass")) == (reported["provider"], (passed, passed + failed, errors))
            assert counts(run, "score")[0] == reported["score"]
            for name, total in reported["namedScores"].items():
                assert counts(run, name)[:2] == (total, reported["namedScoresCount"][name])
            digests.add(run.suite.digest)
        errored = {
            (case, run.system.name) for run in runs for (case, _), row in observations(store, run).items() if row.error
        }
        assert errored == {(each["case_id"], each["provider"]) for each in totals["counted"]["errored"]}
    assert len(digests) == 1
