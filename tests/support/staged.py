"""A synthetic staged system that logs its calls. A case's input names the pages that are found, best first."""

import json

from tests.support.echoes import write_project

APP = """\
import json
from pathlib import Path

from oloproof import Passage, Retrieval, current_case, rag_system


def log(stage):
    with open("calls.log", "a") as file:
        file.write(stage + "\\n")
    return Path("calls.log")


@rag_system(name="pages", depth=4, top_k=1)
class Pages:
    def retrieve(self, input, depth):
        log("retrieve")
        pages = json.loads(Path("pages.json").read_text())
        current_case().usage(cost_usd=0.25)
        current_case().artifact("query_plan", input["finds"])
        return Retrieval(depth=depth, candidates=[Passage(doc_id=d, text=pages[d]) for d in input["finds"][:depth]])

    async def generate(self, input, passages):
        log("generate")
        print("thinking")
        current_case().usage(cost_usd=1)
        mood = input.get("mood")
        if mood == "lucky" and not Path(".oloproof/luck").exists():
            Path(".oloproof/luck").touch()
            return {"answer": "wrong"}
        if mood == "crashing" or (mood == "brittle" and passages[0].doc_id == "a"):
            raise ValueError("no answer")
        read = passages[:1] if mood == "hasty" else passages
        right = mood == "lucky" or (mood != "dim" and any("fact" in each.text for each in read))
        return {"answer": "right" if right else "wrong", "citations": [each.doc_id for each in read]}

    def count_tokens(self, passage):
        return len(passage.text.split())


def backwards(input, passages):
    return passages[::-1]


def inventing(input, passages):
    return [Passage(doc_id="a", text="a fact that was never retrieved")]
"""
PAGES = {"a": "the fact", "x": "noise", "y": "more noise", "l": "a long page of five"}


def case(finds, mood=None, **expected):
    usual = {"answer": "right", "relevant": [{"doc_id": "a"}], "gold_context": [{"doc_id": "a", "text": PAGES["a"]}]}
    return {"input": {"finds": finds, "mood": mood}, "expected": usual | expected}


def write_staged(folder, cases, rag="top_k: 2, token_budget: 6", more=""):
    project = (
        f"project: p\ndataset: cases.jsonl\nsystem: {{name: pages, rag: {{object: 'app:Pages', {rag}}}}}\n{more}\n"
        "evaluators:\n  - {type: exact_match, criterion: right, field: answer}\n  - {type: hit_rate, k: 2}\n"
    )
    write_project(folder, APP, project, cases)
    (folder / "pages.json").write_text(json.dumps(PAGES), encoding="utf-8")


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def calls(folder):
    """How often each stage was called since this was last asked: retrieve, generate."""
    log = folder / "calls.log"
    stages = log.read_text(encoding="utf-8").split() if log.exists() else []
    log.unlink(missing_ok=True)
    return stages.count("retrieve"), stages.count("generate")
