"""A comparison in plain words: which way each metric went, and what differs in how the runs were set up."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from workbench.analysis.figures import NO_VALUE, counted, listed
from workbench.analysis.pairs import Change
from workbench.analysis.sentences import gate_answer, in_words
from workbench.records.digests import short_digest
from workbench.records.gates import Gate
from workbench.records.jsontext import Json, as_label
from workbench.records.metrics import Interval, Metric
from workbench.records.runs import Run

type Trend = Literal["worse", "better", "lower", "higher", "unclear", "unknown"]
TREND_WORDS = {"unclear": "No clear change", "unknown": NO_VALUE} | {
    way: way.capitalize() for way in ("worse", "better", "lower", "higher")
}

_MAX_NESTING = 6


class SettingChange(Struct, frozen=True):
    """Each side as text; None where that run lacks the setting."""

    setting: str
    baseline: str | None
    candidate: str | None


def gap_between(candidate: Interval, baseline: Interval) -> Interval:
    """Excludes zero only where the two do not overlap."""
    return Interval(
        None if candidate.lower is None or baseline.upper is None else candidate.lower - baseline.upper,
        None if candidate.upper is None or baseline.lower is None else candidate.upper - baseline.lower,
    )


def trend_of(difference: Metric, *, lower_is_better: bool | None) -> Trend:
    """Read off the interval alone, never the estimate. With no known better side, it is only higher or lower."""
    lower, upper = difference.interval.lower, difference.interval.upper
    rose, fell = lower is not None and lower > 0, upper is not None and upper < 0
    if not rose and not fell:
        return "unknown" if lower is None and upper is None else "unclear"
    if lower_is_better is None:
        return "higher" if rose else "lower"
    return "worse" if rose == lower_is_better else "better"


def comparison_answer(gate: Gate) -> str:
    """A comparison that does not block says nothing of the run's own rules, so it never says "can ship"."""
    answer = gate_answer(gate)
    if gate.release_action == "BLOCK":
        return answer
    opening = "warns, but does not block" if gate.release_action == "WARN" else "does not block the release"
    return f"The comparison {opening}: {answer.partition(': ')[2]}"


def change_words(*, scored: bool, event: bool) -> dict[str, str]:
    """What each count of `pairs.count_changes` is called. A score is not said to break, only to move."""
    words = {name: in_words(name) for name in (*(each.name.lower() for each in Change), "newly_unmeasured")}
    bad, good = ("Higher", "Lower") if event else ("Lower", "Higher")
    return words | {"broke": bad, "fixed": good, "both_pass": "Same"} if scored else words


def trend_text(differences: Sequence[Metric], trends: Mapping[str, Trend]) -> str:
    """Did the change help? A shift of under a millisecond may be real, but it is not the news."""
    if not differences:
        return "Nothing to compare: the runs have no metric in common."
    notable = [each.metric for each in differences if each.unit != "ms" or abs(each.estimate or 0) >= 1]
    ways = {way: [name for name in notable if trends[name] == way] for way in ("worse", "better", "lower", "higher")}
    phrases = [
        f"{way} on {listed(names) if len(names) <= 3 else counted(len(names), 'metric')}"
        for way, names in ways.items()
        if names
    ]
    return f"The candidate is {', and '.join(phrases)}." if phrases else "Neither run is shown to be better."


def changes_text(counts: Mapping[str, int]) -> str:
    """What broke?"""
    broke, fixed, lost = counts["broke"], counts["fixed"], counts["newly_unmeasured"]
    parts = [
        f"{counted(broke, 'case') if broke else 'No case'} broke",
        f"{fixed:,} were fixed" if fixed > 1 else f"{fixed or 'none'} was fixed",
    ]
    return f"{listed([*parts, f'{lost:,} could no longer be measured'] if lost else parts)}."


def difference_notes(differences: Iterable[Metric]) -> tuple[str, ...]:
    """Each note once, after the metrics that it qualifies."""
    named: dict[str, list[str]] = {}
    for each in differences:
        for note in each.notes:
            named.setdefault(note, []).append(each.metric)
    return tuple(f"{listed(names)}: {note}" for note, names in named.items())


def setting_changes(candidate: Run, baseline: Run) -> list[SettingChange]:
    now, before = dict(_settings(candidate)), dict(_settings(baseline))
    changes = [SettingChange(name, before.get(name), now.get(name)) for name in now | before]
    changes = [each for each in changes if each.baseline != each.candidate]
    # The digest covers the name, version and config, so it is news only when they do not explain it.
    explained = any(each.setting.startswith(("system.", "config.")) for each in changes)
    return [each for each in changes if not (explained and each.setting == "code")]


def _settings(run: Run) -> Iterator[tuple[str, str | None]]:
    yield "system.name", run.system.name
    yield "system.version", run.system.version
    yield from _flattened("config", run.system.config, _MAX_NESTING)
    yield "code", short_digest(run.system.digest)
    yield "git commit", run.provenance.git_commit and run.provenance.git_commit[:12]
    yield "repeats", str(run.repeats)
    for each in run.evaluators:
        yield f"evaluator {each.criterion}", f"{each.type} {short_digest(each.digest)}"


def _flattened(name: str, value: Json, nesting: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and nesting:
        for key, item in value.items():
            yield from _flattened(f"{name}.{key}", item, nesting - 1)
    else:
        yield name, as_label(value)
