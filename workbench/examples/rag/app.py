"""A synthetic assistant for a staff handbook: BM25 finds pages, and one sentence of them is the answer.

To evaluate your own, call your index in `retrieve` and your model in `generate`.
"""

import json
import math
import re
from collections import Counter
from pathlib import Path

from oloproof import Passage, Retrieval

SKIP_SMALL_TALK = False
FILLER = re.compile(
    r"\b(a|an|and|are|at|be|by|can|do|does|for|get|have|how|i|if|in|is|it|many|me|much|my|of|on|or"
    r"|the|to|we|what|when|which|who|will|with|you|your)\b"
)


def words(text):
    return [re.sub(r"(ing|ed|s)$", "", word) for word in re.findall(r"\w\w+", FILLER.sub(" ", text.lower()))]


def last_sentence(input):
    return input["question"].rpartition(". ")[2]


def question(input):
    return last_sentence(input) if SKIP_SMALL_TALK else input["question"]


class Handbook:
    def __init__(self):
        lines = Path(__file__).with_name("handbook.jsonl").read_text(encoding="utf-8").splitlines()
        self.pages = {page["doc_id"]: page["text"] for page in map(json.loads, lines)}
        self.counts = {doc_id: Counter(words(text)) for doc_id, text in self.pages.items()}
        spread = Counter(word for counts in self.counts.values() for word in counts)
        self.rarity = {word: math.log(1 + (len(self.pages) - n + 0.5) / (n + 0.5)) for word, n in spread.items()}
        self.usual_length = sum(counts.total() for counts in self.counts.values()) / len(self.pages)

    def retrieve(self, input, depth):
        asked = sorted(set(words(question(input))))
        scores = {doc_id: self.bm25(asked, counts) for doc_id, counts in self.counts.items()}
        ranked = sorted((doc_id for doc_id in scores if scores[doc_id]), key=scores.get, reverse=True)
        passages = [Passage(doc_id=doc_id, score=scores[doc_id], text=self.pages[doc_id]) for doc_id in ranked]
        return Retrieval(query=question(input), depth=depth, candidates=passages[:depth])

    def generate(self, input, passages):
        sentences = [(each, page.doc_id) for page in passages for each in re.split(r"(?<=\.) ", page.text)]
        if not sentences:
            return {"answer": "The handbook does not say.", "citations": []}
        asked = set(words(question(input)))
        answer, doc_id = max(sentences, key=lambda pair: len(asked.intersection(words(pair[0]))))
        return {"answer": answer, "citations": [doc_id]}

    def count_tokens(self, passage):
        return len(passage.text.split())

    def bm25(self, asked, counts):
        damping = 1.2 * (0.25 + 0.75 * counts.total() / self.usual_length)
        score = sum(self.rarity[word] * 2.2 * counts[word] / (counts[word] + damping) for word in asked if counts[word])
        return round(score, 3)


def by_last_sentence(input, passages):
    """A reranker that passes over the small talk with which emails open."""
    asked = set(words(last_sentence(input)))
    return sorted(passages, key=lambda page: -len(asked.intersection(words(page.text))))
