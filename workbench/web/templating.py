"""The filters and functions that templates use, so that they hold no arithmetic or wording of their own."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from workbench.analysis import figures, sentences
from workbench.analysis.judge_status import without_directions
from workbench.records.digests import short_digest, short_run_id
from workbench.records.gates import Decision
from workbench.records.jsontext import INVISIBLE, as_label, as_text, preview, spelled_out, to_json
from workbench.records.metrics import Metric
from workbench.records.policy import State
from workbench.web import bars, links
from workbench.web.rule_plot import rule_plot


def configure(environment: Environment) -> None:
    environment.undefined = StrictUndefined
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update(
        text=shown_exactly,
        plain=shown_plainly,
        prose=prose,
        naming_rules=naming_rules,
        when=sentences.time_text,
        n="{:,}".format,
        json=to_json,
        as_text=as_text,
        as_label=as_label,
        preview=preview,
        short_id=short_run_id,
        short_digest=short_digest,
        figure=figures.figure,
        estimate=figures.estimate_text,
        interval=figures.interval_text,
        level=figures.level_text,
        denominator=figures.denominator_text,
        counted=figures.counted,
        share=partial(figures.figure, unit="rate"),
        in_words=sentences.in_words,
        status_word=sentences.status_word,
        status_name=sentences.status_name,
        requirement=sentences.requirement_text,
        reason=sentences.reason_text,
        next_step=sentences.next_step_text,
        without_directions=without_directions,
    )
    environment.globals.update(
        workspace=False,
        STATES=tuple(State),
        STATE_WORDS=sentences.STATE_WORDS,
        OUTCOME_VERBS=sentences.OUTCOME_VERBS,
        STATE_GLYPHS=sentences.STATE_GLYPHS,
        outcomes_text=sentences.outcomes_text,
        run_answer=sentences.run_answer,
        WHOLE_RATE=bars.Axis(0, 1),
        shared_notes=shared_notes,
        rule_plot=rule_plot,
        bar_of=bars.bar_of,
        axis_of=bars.axis_of,
        cases_url=links.cases_url,
        metric_cases_url=links.metric_cases_url,
        slice_named=links.slice_named,
    )


def shared_notes(metrics: Iterable[Metric]) -> dict[str, int]:
    """The notes that more than one metric has, each with its number as a footnote."""
    counts = Counter(note for metric in metrics for note in metric.notes)
    return {note: number for number, note in enumerate((note for note in counts if counts[note] > 1), 1)}


def shown_exactly(text: object) -> Markup:
    """A user's text, escaped, with control characters spelled out."""
    return Markup(INVISIBLE.sub(lambda match: f'<span class="control">U+{ord(match[0]):04X}</span>', str(escape(text))))


def shown_plainly(text: object) -> Markup:
    """As `shown_exactly`, for where no element may stand: a title or an option."""
    return Markup(spelled_out(str(escape(text))))


def naming_rules(answer: str, decisions: Iterable[Decision]) -> Markup:
    """A gate's answer with its rules' names marked, since a name such as `same` would read as part of the sentence."""
    states = {str(shown_exactly(each.rule_id)): each.state.lower() for each in decisions if each.rule_id in answer}
    if not states:
        return shown_exactly(answer)
    subjects = rf"(?:(?<=[:;] )|(?<= and ))(?:{'|'.join(map(re.escape, states))})(?= (?:and |fail|lack|need))"
    marked = '<bdi class="toned {}">{}</bdi>'
    return Markup(re.sub(subjects, lambda name: marked.format(states[name[0]], name[0]), str(shown_exactly(answer))))


def prose(sentence: str) -> Markup:
    """One of our sentences, with its `backticks` set as code."""
    coded = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(shown_exactly(sentence)))
    # A browser would end a line between a sign and its dollars.
    return Markup(re.sub(r"[−+]\$[\d.,]*\d", r'<span class="nowrap">\g<0></span>', coded))
