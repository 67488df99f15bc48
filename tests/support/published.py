"""Stores in the published engine's format: the real samples, and synthetic ones written row by row."""

import json
import random
import secrets
import sqlite3
import tarfile
from contextlib import contextmanager
from datetime import UTC, datetime

from scipy.special import betaincinv

from workbench.records.digests import new_run_id
from workbench.store.paths import Paths

SAMPLES = [
    "a1-support-rag",
    "a7-router",
    "cancelled",
    "churn-model",
    "clustered",
    "conversation",
    "early-stop-and-ungated",
    "errors-and-exclusions",
    "four-states",
    "imported-scores",
    "judge-and-labels",
    "killed",
    "odd-text",
    "rag-all-factors",
    "regated-signoff",
    "replicates",
    "run-error",
    "support-agent",
    "support-rag",
    "three-candidates",
]
_TABLES = [
    "runs",
    "run_cases",
    "comparisons",
    "registry_entries",
    "gates",
    "suites",
    "system_versions",
    "evaluator_versions",
    "executions",
    "judgments",
    "artifacts",
    "analyses",
    "diagnoses",
    "labels",
    "signoffs",
    "release_policies",
]
_WORDS = [
    "refund",
    "invoice",
    "parcel",
    "login",
    "password",
    "upgrade",
    "cancel",
    "delivery",
    "warranty",
    "address",
    "coupon",
    "receipt",
]


def unpack(shared, name, tmp_path):
    """A fresh copy of a sample project. Returns its folder."""
    with tarfile.open(shared / "stores" / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / name


def new_key():
    return f"sha256:{secrets.token_hex(32)}"


def now():
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


def scenarios(count, draw=None):
    draw = draw or random.Random(0)
    return [
        {
            "id": f"c{index:06}",
            "input": {"n": index, "question": f"Ticket {index}: " + " ".join(draw.choices(_WORDS, k=8))},
            "expected": {"label": draw.choice(_WORDS[:4])},
            "metadata": {"channel": draw.choice(["chat", "email", "phone"])},
            "group_id": None,
            "digest": new_key(),
        }
        for index in range(count)
    ]


class PublishedStore:
    """Writes as the engine does: in its order, and a row is only ever inserted or replaced."""

    def __init__(self, root):
        self.paths = Paths(root)
        self.paths.folder.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(self.paths.published, isolation_level=None)
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000")
        with self.transaction():
            for table in _TABLES:
                self.db.execute(f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, payload TEXT NOT NULL)")
            self.db.execute("PRAGMA user_version = 4")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.db.close()

    @contextmanager
    def transaction(self):
        self.db.execute("BEGIN")
        yield
        self.db.execute("COMMIT")

    def put(self, table, payload, key=None):
        """Text is stored as it is, so that it can be malformed. Returns the key."""
        key = key or new_key()
        text = payload if isinstance(payload, str) else json.dumps(payload, separators=(",", ":"))
        self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (key, text))
        return key

    def get(self, table, key):
        return json.loads(self.db.execute(f"SELECT payload FROM {table} WHERE key = ?", (key,)).fetchone()[0])

    def suite(self, cases):
        return self.put("suites", {"id": "cases", "scenario_count": len(cases), "scenarios": cases})

    def start(self, suite, criteria=("correct",), *, kind="DETERMINISTIC", config=None, **fields):
        """Store a RUNNING run and return its row."""
        evaluators = [{"criterion": name, "kind": kind, "value_type": "binary", "config": {}} for name in criteria]
        run = {
            "id": new_run_id(),
            "status": "RUNNING",
            "completeness": "PARTIAL",
            "created_at": now(),
            "suite_digest": suite,
            "system_version_id": self.put("system_versions", {"name": "desk", "version": "1", "config": config or {}}),
            "evaluator_version_ids": [self.put("evaluator_versions", each) for each in evaluators],
            "metric_specs": [{"id": name, "criterion": name, "type": "BINARY_RATE"} for name in criteria],
            "metrics": [],
            "gate": None,
        } | fields
        self.put("runs", run, run["id"])
        return run

    def answer(self, verdicts, **fields):
        """Store an execution and its judgments. A verdict is a bool, or the fields of a judgment."""
        key = new_key()
        execution = {
            "id": key,
            "key": key,
            "system_version_id": key,
            "status": "OK",
            "output": {"label": "refund"},
            "output_digest": key,
            "error": None,
            "latency_ms": 12.5,
            "usage": {"input_tokens": 318, "output_tokens": 99, "cost_usd": 0.002},
            "artifacts": [],
            "started_at": now(),
        } | fields
        return {
            "execution_id": self.put("executions", execution, key),
            "execution_status": execution["status"],
            "execution_from_cache": False,
            "judgment_ids": {name: self._judgment(name, verdict) for name, verdict in verdicts.items()},
            "judgments_from_cache": [],
        }

    def link(self, run, case_id, first, *extra):
        link = {"run_id": run["id"], "scenario_id": case_id, **first, "extra": list(extra)}
        return self.put("run_cases", link, f"{run['id']}:{case_id}")

    def rate(self, criterion, passed, total, level=0.95):
        """Store the analysis of a rate and return its result."""
        key, tail = new_key(), (1 - level) / 2
        metric = {
            "metric": criterion,
            "scope": "global",
            "type": "BINARY_RATE",
            "estimate": passed / total,
            "interval": {
                "lower": float(betaincinv(passed, total - passed + 1, tail)) if passed else 0.0,
                "upper": float(betaincinv(passed + 1, total - passed, 1 - tail)) if passed < total else 1.0,
            },
            "confidence_level": level,
            **dict.fromkeys(["n_total", "n_eligible", "n_observed"], total),
            "n_missing": 0,
            "observed_failures": total - passed,
            "method": "clopper_pearson_missing_bounded@1",
            "evidence_refs": [f"metric:{key}"],
        }
        self.put("analyses", {"key": key, "metric": metric}, key)
        return metric

    def gate(self, run, metric, floor):
        """Store a policy of one floor and return its gate, which like the oldest ones holds no threshold."""
        rule = {"kind": "interval_threshold", "id": "floor", "metric": metric["metric"], "direction": "min"}
        policy = {"block_on": ["FAIL", "INSUFFICIENT_EVIDENCE"], "rules": [rule | {"threshold": floor}]}
        state, reason, code = "INSUFFICIENT_EVIDENCE", "interval_overlaps_threshold", 3
        if metric["interval"]["lower"] >= floor:
            state, reason, code = "PASS", "lower_bound_meets_minimum", 0
        elif metric["interval"]["upper"] < floor:
            state, reason, code = "FAIL", "upper_bound_below_minimum", 1
        decision = {"rule_id": "floor", "metric": metric["metric"], "state": state, "reasons": [reason]}
        return {
            "gate_key": new_key(),
            "run_id": run["id"],
            "policy_digest": self.put("release_policies", policy | {"confidence_level": metric["confidence_level"]}),
            "release_action": "BLOCK" if code else "ALLOW",
            "exit_code": code,
            "decisions": [decision | {"evidence_refs": metric["evidence_refs"]}],
        }

    def gate_later(self, gate):
        return self.put("gates", gate, f"{gate['run_id']}:{gate['gate_key']}")

    def finish(self, run, metrics, floor=0.5):
        run |= {"status": "DECIDED", "completeness": "COMPLETE", "metrics": metrics}
        self.put("runs", run | {"gate": self.gate(run, metrics[0], floor)}, run["id"])
        return self.get("runs", run["id"])

    def event(self, run, timestamp, kind="case_executed"):
        live = self.paths.folder / "live"
        live.mkdir(exist_ok=True)
        with (live / f"{run['id']}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"run_id": run["id"], "timestamp": timestamp, "type": kind}) + "\n")

    def whole_run(self, size, criteria=("correct",), *, seed=0, floor=0.5):
        """A finished, gated run on a suite of its own. Returns its row and each criterion's verdicts."""
        draw = random.Random(seed)
        cases = scenarios(size, draw)
        verdicts = {name: [draw.random() < 0.85 for _ in cases] for name in criteria}
        with self.transaction():
            run = self.start(self.suite(cases), criteria)
            for index, case in enumerate(cases):
                output = {"label": draw.choice(_WORDS[:4]), "answer": " ".join(draw.choices(_WORDS, k=10))}
                judged = {name: verdicts[name][index] for name in criteria}
                self.link(run, case["id"], self.answer(judged, output=output, latency_ms=draw.expovariate(0.01)))
            return self.finish(run, [self.rate(name, sum(verdicts[name]), size) for name in criteria], floor), verdicts

    def _judgment(self, criterion, verdict):
        key = new_key()
        judgment = {"id": key, "key": key, "evaluator_version_id": key, "criterion": criterion, "status": "OK"}
        if isinstance(verdict, bool):
            verdict = {"outcome": {"passed": verdict, "rationale": None, "metadata": {}}}
        return self.put("judgments", judgment | {"not_applicable_reason": None, "error": None} | verdict, key)
