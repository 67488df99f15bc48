"""Synthetic projects with hostile values in every field, one for each way in."""

import json
import math

from tests.support.projects import Project
from tests.support.published import PublishedStore, new_key

MARKUP = "\"'><x-odd onodd=1></script></pre></title>{{7*7}}%{x}"
NAME = f"=1 {MARKUP}\x1b[31m\u202e日本/..?#&+%2F`x`[b]"
"""Each kind of trouble that fits in one name."""
KEY = f"key{NAME}"
TEXTS = [
    NAME,
    "nul\0inside",
    "half\ud83d",
    " padded ",
    "two\nlines\r\nthree\rfour",
    "@SUM(A1)",
    "..",
    "0",
    "null",
    "a=b",
    "long" * 700,
]
NUMBERS = [math.nan, math.inf, -math.inf, 1.7e308, -1.7e308, 9e99, 5e-324, -0.0, 10**30, 0.5, None]


def nested(depth):
    value = "deep"
    for _ in range(depth):
        value = [value]
    return value


VALUES = [*TEXTS, *NUMBERS, "", [], {}, True, {text: text for text in TEXTS}, "x" * 30_000, nested(190)]
_KINDS = {
    "retrieval/v1": "candidates",
    "context/v1": "items",
    "agent_trajectory/v1": "steps",
    "conversation/v1": "turns",
    "messages/v1": "messages",
}
_KEYS = ["doc_id", "chunk_id", "score", "text", "kind", "tool_name", "agent", "index", "asked", "role", "reason"]
SIZE = 70


def pick(choices, n):
    return choices[n % len(choices)]


def case_id(n):
    return TEXTS[n] if n < len(TEXTS) else f"c{n}"


def _published_id(n):
    """It is part of a key there, which SQLite must be able to encode."""
    return case_id(n).encode(errors="replace").decode()


def cases():
    return [
        {
            "id": case_id(n),
            "input": {"n": n, NAME: pick(VALUES, n)},
            "expected": pick([pick(VALUES, n + 1), {"relevant": pick(VALUES, n), NAME: NAME}], n),
            "metadata": {
                KEY: pick(TEXTS[:2], n),
                "text": pick(TEXTS, n),
                "any": pick(VALUES, n),
                "x": pick(NUMBERS, n),
            },
        }
        for n in range(SIZE)
    ]


def artifacts(n):
    """Of the known kinds, in the wrong shapes."""
    value = pick(VALUES, n)
    item = dict.fromkeys(_KEYS, value)
    extra = dict.fromkeys(["query", "terminal_status", "truncated", "depth"], value) | {"constraints": [item, value]}
    shapes = [lambda key: value, lambda key: {key: value}, lambda key: {key: [item, value], "dropped": [item], **extra}]
    return {NAME: value} | {kind: pick(shapes, n)(key) for kind, key in _KINDS.items()}


_APP = """
import json, pathlib
from contextlib import suppress
from oloproof import current_case

SCRIPT = json.loads(pathlib.Path(__file__).with_name("script.json").read_text())


def answer(case):
    step = SCRIPT[case["n"]]
    if step["error"]:
        raise ValueError(step["error"])
    with suppress(Exception):
        current_case().usage(cost_usd=step["number"], input_tokens=step["number"])
    for kind, payload in step["artifacts"].items():
        with suppress(Exception):
            current_case().artifact(kind, payload)
    return step["output"]


def _step(case):
    return SCRIPT[case.input["n"]]


def verdict(case):
    return case.input["n"] % 2 == 0, _step(case)["text"]


def score(case):
    return _step(case)["number"]
"""


def _script(shift):
    return [
        {
            "output": pick(VALUES, n + shift),
            "error": pick(TEXTS, n) if n % 13 == 12 else None,
            "number": pick(NUMBERS, n + shift),
            "text": pick(TEXTS, n),
            "artifacts": artifacts(n),
        }
        for n in range(SIZE)
    ]


def policy(metric, *, comparing=True):
    rules = [{"id": NAME, "metric": metric, "min": 0.1}, {"id": "tiny", "metric": metric, "min": 1e-300}]
    if comparing:
        rules.append({"id": f"no worse {NAME}", "metric": metric, "kind": "non_inferiority", "margin": 0.01})
    return json.dumps({"rules": rules}, ensure_ascii=False).replace("\u202e", "\\u202e")


def by_engine(folder):
    """Two runs of one suite."""
    evaluators = [
        {"type": "exact_match", "criterion": NAME},
        {"type": "python", "criterion": f"even{NAME}", "callable": "app:verdict"},
        {
            "type": "python",
            "criterion": "size",
            "callable": "app:score",
            "deterministic": True,
            "score_range": [0, 1e100],
        },
    ]
    project = Project(folder, _APP, evaluators=evaluators, slices=[f"metadata.{KEY}", "metadata.any"])
    project.cases(cases())
    project.write("release.yaml", policy(NAME))
    for shift in (0, 1):
        project.write("script.json", json.dumps(_script(shift)))
        project.configure(system={"name": NAME, "version": f"{shift}{NAME}", "callable": "app:answer"})
        project.run()


def result_files(folder):
    """Two systems' results, as JSON lines. An import refuses larger numbers than these."""
    files = [folder / f"results-{shift}.jsonl" for shift in (0, 1)]
    for shift, file in enumerate(files):
        rows = [
            case
            | {"output": step["output"], "error": step["error"], NAME: (n + shift) % 3 > 0}
            | dict.fromkeys(["size", "cost_usd", "latency_ms"], pick([math.nan, 9e99, 5e-324, None, 0.5], n + shift))
            for n, (case, step) in enumerate(zip(cases(), _script(shift), strict=True))
        ]
        file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return files


PREDICTIVE = [
    {"confusion": [1], "calibration": "none"},
    {"confusion": {"true_positive": NAME, "unobserved": None}, "calibration": {"bins": [1, {"lower": NAME, "n": []}]}},
    {"calibration": {"bins": [{"lower": math.nan, "upper": 1e308, "n": 3, "mean_score": None}]}},
]


def by_published_engine(folder):
    """Runs of one suite. The last two have gates whose policy is gone, and with it their thresholds."""
    with PublishedStore(folder) as store, store.transaction():
        suite = store.suite([case | {"id": _published_id(n)} for n, case in enumerate(cases())])
        judge = store.put(
            "evaluator_versions", {"criterion": NAME, "kind": "LLM_JUDGE", "config": {"rubric_text": NAME}}
        )
        for shift, predictive in enumerate(PREDICTIVE):
            system = store.put("system_versions", {"name": NAME, "version": f"{shift}{NAME}", "config": {NAME: VALUES}})
            run = store.start(
                suite, [NAME], evaluator_version_ids=[judge], system_version_id=system, predictive=predictive
            )
            for n, step in enumerate(_script(shift)):
                store.link(run, _published_id(n), _answer(store, step, passed=n % 2 == 0))
            metric = store.rate(NAME, SIZE // 2, SIZE)
            sliced = [store.rate(NAME, 9, SIZE // 2) | {"scope": f"slice/metadata.{KEY}={text}"} for text in TEXTS[:2]]
            huge = metric | {"metric": "huge", "type": "MEAN", "estimate": pick(NUMBERS[3:], shift)}
            huge["interval"] = {"lower": -1.7e308, "upper": pick([1.7e308, math.inf, math.nan], shift)}
            gate = store.gate(run, metric, 0.4) | ({"policy_digest": new_key()} if shift else {})
            gate["decisions"][0] |= (
                {"rule_id": NAME, "reasons": [*gate["decisions"][0]["reasons"], NAME]} if shift else {}
            )
            done = {"status": "DECIDED", "completeness": "COMPLETE", "slice_names": [f"metadata.{KEY}"], "gate": gate}
            store.put("runs", run | done | {"metrics": [metric, huge], "slice_metrics": sliced}, run["id"])


def _answer(store, step, *, passed):
    outcome = {"passed": passed, "rationale": step["text"], "metadata": {NAME: step["output"]}}
    fields = {
        "output": nested(700) if step["output"] is True else step["output"],
        "latency_ms": step["number"],
        "usage": dict.fromkeys(["input_tokens", "cost_usd"], step["number"]),
        "artifacts": [
            {"kind": kind, "digest": store.put("artifacts", {"kind": kind, "payload": payload})}
            for kind, payload in step["artifacts"].items()
        ],
    }
    if step["error"]:
        return store.answer({}, **fields, status="ERROR", error={"type": NAME, "message": step["error"]})
    return store.answer({NAME: {"outcome": outcome}}, **fields)
