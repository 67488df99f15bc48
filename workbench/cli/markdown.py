"""Summaries for a pull request, in GitHub's Markdown. Users' text stays text: no markup, link or mention."""

import re
from collections.abc import Iterable, Sequence

from workbench.analysis.figures import NO_VALUE, denominator_text, level_text
from workbench.analysis.sentences import STATE_GLYPHS, STATE_WORDS, explanation_text, reading_texts, requirement_text
from workbench.cli.output import printable
from workbench.records.digests import short_run_id
from workbench.records.gates import Decision
from workbench.records.metrics import Metric
from workbench.records.policy import COMPARISON_KINDS, State
from workbench.records.runs import Run

_MARKUP = re.compile(r"[\\`*\[\]<>|~#&$!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def plain(text: str) -> str:
    # A backslash does not stop a mention; a zero-width space does.
    return _MARKUP.sub(r"\\\g<0>", _one_line(text)).replace("@", "@&#8203;")


def code(text: str) -> str:
    """For a name, in or out of a table."""
    text = _one_line(text)
    return plain(text) if not text or re.search(r"[`|\\]", text) else f"`{text}`"


def prose(sentence: str) -> str:
    """One of our sentences, which may quote a user's names, with its `backticks` kept as code."""
    parts = re.split(r"`([^`]+)`", sentence)
    return "".join(code(part) if index % 2 else plain(part) for index, part in enumerate(parts))


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Of cells that are already escaped. A header that starts with `>` makes its column right-aligned."""
    rules = ["--:" if header.startswith(">") else "---" for header in headers]
    lines = ([header.removeprefix(">") for header in headers], rules, *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def run_name(run: Run) -> str:
    return f"{code(run.system.label)} (run {short_run_id(run.run_id)})"


def metric_name(metric: Metric) -> str:
    in_slice = metric.scope.startswith("slice/")
    return code(metric.metric) + (f" in {code(metric.scope.removeprefix('slice/'))}" if in_slice else "")


def numbers(metric: Metric, *, signed: bool) -> list[str]:
    estimate, interval = reading_texts(metric, signed=signed)
    level = f" ({level_text(metric.confidence_level)})" if interval not in ("no interval", NO_VALUE) else ""
    return [plain(estimate), plain(interval + level), denominator_text(metric)]


def decisions(decided: Sequence[Decision]) -> list[str]:
    """The table of rules, then why each one that does not pass has its state."""
    rows = (
        [
            f"{STATE_GLYPHS[each.state]} {STATE_WORDS[each.state]}",
            code(each.rule_id),
            f"{metric_name(each)} {plain(requirement_text(each))}",
            *numbers(each, signed=each.kind in COMPARISON_KINDS),
        ]
        for each in decided
    )
    reasons = "\n".join(
        f"- {code(each.rule_id)}: {prose(explanation_text(each))}" for each in decided if each.state != State.PASS
    )
    return [table(["State", "Rule", "Requires", ">Estimate", "Interval", "Cases"], rows), reasons]


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _one_line(text: str) -> str:
    return re.sub(r"[\n\t\u2028\u2029]", " ", printable(text))
