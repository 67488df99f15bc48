"""Synthetic projects whose systems record whatever a case's input says, in the published engine's own terms."""

import json
import random

AGENT_APP = """\
from oloproof import current_case


def run(case):
    current_case().agent_trajectory(case["trajectory"])
    return {"answer": "done"}
"""
AGENT_PROJECT = """\
project: echo
dataset: cases.jsonl
system: {name: echo, version: "1", callable: "app:run", records: [agent_trajectory/v1]}
evaluators:
  - {type: agent_tool_called, tool_name: find}
  - {type: agent_tool_called, tool_name: pay, min_calls: 2}
  - {type: agent_max_steps, max_steps: 4}
  - {type: agent_no_tool_loop}
  - {type: agent_tool_sequence}
  - {type: agent_tool_sequence, ordered: false, criterion: any_order}
  - {type: agent_no_undeclared_tool}
  - {type: agent_constraints_satisfied}
  - {type: agent_constraints_satisfied, constraints: [safe, polite], criterion: both_held}
  - {type: agent_route}
  - {type: agent_tool_permissions, permissions: {front: [find], back: [find, pay]}}
  - {type: agent_max_handoffs, max_handoffs: 1}
metrics:
  - {id: steps, type: quantile, source: agent_steps, quantile: 0.5}
  - {id: calls, type: quantile, source: agent_tool_calls, quantile: 0.5}
slices: [first_tool, repeated_action, route, "trajectory_length:2,4", "tool_calls:1,2"]
"""
RAG_APP = """\
from oloproof import Passage, Retrieval, rag_system


@rag_system(name="echo", version="1", depth=6, top_k=3, token_budget=10, index_version="1")
class Echo:
    def retrieve(self, input, depth):
        return Retrieval(depth=depth, candidates=tuple(Passage(**each) for each in input["found"][:depth]))

    def generate(self, input, passages):
        right = any("fact" in each.text for each in passages[: input["reads"]])
        return {"answer": "right" if right else "wrong", "citations": input["cites"]}

    def count_tokens(self, passage):
        return len(passage.text.split())


def backwards(input, passages):
    return list(passages)[::-1]
"""
RAG_PROJECT = """\
project: echo
dataset: cases.jsonl
system: {name: echo, version: "1", rag: {object: "app:Echo"}}
evaluators:
  - {type: exact_match, criterion: right, field: answer}
  - {type: hit_rate, k: 2}
  - {type: hit_rate, k: 2, relevance_unit: chunk, criterion: chunk_hit}
  - {type: recall, k: 3}
  - {type: mrr, k: 4}
  - {type: ndcg, k: 5}
  - {type: ndcg, k: 3, relevance_unit: chunk, criterion: chunk_ndcg}
  - {type: citation_validity}
  - {type: citation_validity, require_citations: true, criterion: cited}
slices: [relevant_position, context_truncated]
"""


def write_project(folder, app, project, cases):
    folder.mkdir(exist_ok=True, parents=True)
    lines = "".join(json.dumps({"id": f"c{n:03}", **case}) + "\n" for n, case in enumerate(cases))
    for name, text in {"app.py": app, "oloproof.yaml": project, "cases.jsonl": lines}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def random_agent_project(folder, size):
    draw = random.Random(7)
    return write_project(folder, AGENT_APP, AGENT_PROJECT, [_agent_case(draw, n) for n in range(size)])


def random_rag_project(folder, size, *, chunked):
    """With `chunked`, every label names a chunk; otherwise only some do, and no evaluator asks for one."""
    draw = random.Random(7)
    project = "".join(line for line in RAG_PROJECT.splitlines(keepends=True) if chunked or "chunk" not in line)
    cases = [_rag_case(draw, n, chunked or draw.random() < 0.4) for n in range(size)]
    return write_project(folder, RAG_APP, project, cases)


def _agent_case(draw, number):
    agent, steps = draw.choice(["front", "front", "back", None]), []
    for index in range(1, draw.randrange(9)):
        step = {"index": index, "kind": draw.choice(["tool_call"] * 3 + ["message", "handoff" if agent else "final"])}
        step |= {"agent": agent} if agent else {}
        if step["kind"] == "tool_call":
            step |= {"tool_name": draw.choice(["find", "find", "pay"]), "arguments": {"n": draw.choice([1, 1, 1, 2])}}
        if step["kind"] == "handoff":
            step["to_agent"] = agent = draw.choice([each for each in ("front", "back", "person") if each != agent])
        steps.append(step)
    trajectory = {"steps": steps}
    if steps and draw.random() < 0.4:
        trajectory |= {"truncated": True, "step_limit": len(steps)}
    names = [name for name in ("safe", "polite", "quick") if draw.random() < 0.6]
    trajectory["constraints"] = [{"name": name, "passed": draw.random() < 0.8} for name in names]
    expected = {
        "tools": draw.choices(["find", "find", "pay"], k=draw.randrange(4)),
        "route": draw.choice([["front"], ["back"], ["front", "back"], ["front", "back", "person"]]),
    }
    return {
        "input": {"n": number, "trajectory": trajectory},
        "expected": {key: value for key, value in expected.items() if draw.random() < 0.85},
    }


def _rag_case(draw, number, chunked):
    units = [(doc, chunk) for doc in "abcde" for chunk in "12"]
    relevant = [
        {"doc_id": doc, "grade": draw.choice([0, 1, 1, 2, 3])} | ({"chunk_id": "1"} if chunked else {})
        for doc in draw.sample("abcde", draw.choice([0, 1, 1, 1, 2]))
    ]
    useful = [each["doc_id"] for each in relevant if each["grade"]]
    found = [
        {"doc_id": doc, "chunk_id": chunk, "text": ("fact " if doc in useful and chunk == "1" else "x ") * size}
        for (doc, chunk), size in zip(draw.sample(units, draw.randrange(7)), draw.choices([1, 3, 8], k=6), strict=False)
    ]
    if draw.random() < 0.2:
        found = [{"doc_id": each["doc_id"], "text": each["text"]} for each in {e["doc_id"]: e for e in found}.values()]
    expected = {"answer": "right"} | ({"relevant": relevant} if relevant else {})
    if draw.random() < 0.9:
        expected["gold_context"] = [{"doc_id": (useful or ["a"])[0], "text": "fact " * draw.choice([1] * 9 + [12])}]
    cites = draw.sample(["a", "b", "c", "1", "a#1", "b#2", "a:1"], draw.choice([0, 1, 1, 1]))
    given = {"n": number, "found": found, "cites": cites, "reads": draw.choice([0, 1, 3, 3, 3, 3])}
    return {"input": given, "expected": expected}
