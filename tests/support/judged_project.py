"""A synthetic project whose one evaluator is a rubric judge. Every fourth answer is rude."""

import json

from tests.support.labels import RUBRIC
from tests.support.provider import verdict

_APP = """\
from oloproof import current_case


def reply(ticket):
    current_case().usage(cost_usd=0)
    return f"{'rude' if ticket['n'] % 4 == 0 else 'kind'} {ticket['n']}"
"""


def by_rule(request):
    return verdict(request.output.startswith("kind"))


def write_judged_project(folder, url, size=8, judge=None, **project):
    """`judge` amends the evaluator's entry, and `project` the rest of the file."""
    entry = {
        "type": "rubric_judge",
        "criterion": "polite",
        "provider": "openai_compatible",
        "model": "mock",
        "base_url": url,
        "rubric_text": RUBRIC,
    }
    system = {"name": "desk", "version": "1", "callable": "app:reply"}
    top = {"project": "judged", "dataset": "cases.jsonl", "system": system, "evaluators": [entry | (judge or {})]}
    files = {
        "app.py": _APP,
        "cases.jsonl": "".join(json.dumps({"id": f"c{n:06}", "input": {"n": n}}) + "\n" for n in range(size)),
        "oloproof.yaml": json.dumps(top | project, indent=1),
        "release.yaml": "rules: [{id: civil, metric: polite, min: 0.5}]\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder
