"""Synthetic result files in other tools' formats, and reading back what an import stored."""

import json

from workbench.actions.importing import ImportOptions, import_files
from workbench.store.cases import all_cases, all_observations


def write(store, name, content):
    path = store.paths.root / name
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, list):
        content = "".join(json.dumps(each) + "\n" for each in content)
    elif isinstance(content, dict):
        content = json.dumps(content, indent=1)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def imported(store, files, **options):
    return import_files(store, [write(store, *each) for each in files.items()], ImportOptions(**options))


def metric(run, name):
    return next(each for each in run.metrics if each.metric == name)


def counts(run, name):
    """The sum of the observed values, and how many cases were observed and missing."""
    found = metric(run, name)
    return round((found.estimate or 0) * found.n_observed, 9), found.n_observed, found.n_missing


def observations(store, run):
    """By case id and repeat."""
    ids = [case.id for case in all_cases(store, run)]
    return {(ids[each.position], each.repeat): each for each in all_observations(store, run)}


def inspect_sample(case, scores, epoch=1, **more):
    asked = {"id": f"m{epoch}", "role": "user", "content": f"Question {case}"}
    return {
        "id": case,
        "epoch": epoch,
        "input": [asked],
        "target": "4",
        "messages": [asked, {"role": "assistant", "content": [{"type": "text", "text": "Four"}]}],
        "scores": {name: {"value": value} for name, value in scores.items()},
    } | more


def inspect_log(samples, status="success", **spec):
    return {"version": 2, "status": status, "eval": {"task": "quiz", "model": "mock/m"} | spec, "samples": samples}


def promptfoo_row(question, outcome, provider="small", assertion="contains", **more):
    """`outcome` is PASS, FAIL or ERROR."""
    passed = outcome == "PASS"
    part = {"pass": passed, "reason": "Because", "assertion": {"type": assertion, "metric": "right"}}
    return {
        "provider": {"id": provider},
        "prompt": {"label": "Answer {{q}}"},
        "testCase": {"vars": {"q": question}},
        "success": passed,
        "score": int(passed),
        "error": None if passed else "Because",
        "failureReason": ["PASS", "FAIL", "ERROR"].index(outcome),
        "namedScores": {} if outcome == "ERROR" else {"right": int(passed)},
        "gradingResult": None if outcome == "ERROR" else {"reason": "Because", "componentResults": [part]},
    } | more


def promptfoo_output(rows):
    return {"evalId": "eval-1", "results": {"version": 3, "results": rows}}


BUNDLE_HEADER = {
    "run": {},
    "suite": {"id": "s"},
    "system": {"name": "bot"},
    "evaluators": [{"criterion": "ok", "digest": "sha256:1", "kind": "DETERMINISTIC", "status": "VALIDATED"}],
}


def bundle_line(case, first, *later):
    """Judgments are named by their verdict: `yes` or `no`."""
    first_link, *extra = (
        {"execution_id": key, "execution_status": "OK", "judgment_ids": {"ok": key}} for key in (first, *later)
    )
    return {
        "scenario": {"id": case},
        "link": first_link | {"run_id": "r", "scenario_id": case, "extra": extra},
        "execution": {"status": "OK"},
        "judgments": {"ok": {"status": "OK", "outcome": {"passed": first == "yes"}}},
    }


def harness_line(doc_id, name, value):
    found = {
        "doc_id": doc_id,
        "doc": {"q": f"Q{doc_id}"},
        "target": "4",
        "resps": [["It is 4"]],
        "filtered_resps": ["4"],
    }
    return found | {"filter": name, "metrics": ["exact_match", "bleu"], "exact_match": value, "bleu": ["4", "4"]}
