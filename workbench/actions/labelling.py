"""Labelling a run's answers: in a random order that nobody chooses, and blind to the judge."""

import getpass
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from workbench.actions.labelled import Labelled, Labels, answer_key, person
from workbench.analysis.figures import listed
from workbench.analysis.label_order import label_order, labellable
from workbench.records.digests import digest, short_digest, short_run_id
from workbench.records.errors import NotFoundError, UsageError
from workbench.records.jsontext import Json
from workbench.records.labels import Label, rubric_of
from workbench.records.runs import Evaluator, Run
from workbench.store.cases import read_cases
from workbench.store.labels import put_labels
from workbench.store.runs import read_values
from workbench.store.store import Store

MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 10_000


class BlindAnswer(Struct, frozen=True):
    """All that a labeller sees of a case. It holds nothing of any evaluator's."""

    ticket: str
    """Names the answer: its place in the run, and a digest of what was shown."""
    case_id: str
    repeat: int
    input: Json
    expected: Json
    output: Json


class Desk(Struct, frozen=True, kw_only=True):
    """Where one person stands in labelling one run."""

    run_id: str
    criterion: str
    rubric: str | None
    labeller: str
    answers: int
    labelled: int
    """Cases of this run whose answer anybody has labelled under this rubric."""
    next: BlindAnswer | None
    second_opinion: bool
    """Whether somebody else has labelled the next answer already."""
    last: Label | None
    """What undo would take back."""


class Batch(Struct, frozen=True):
    done: int
    size: int


def batch_of(desk: Desk, size: int, since: int) -> Batch | None:
    """Progress through `size` further cases, begun when `since` had labels. None if no case was left."""
    size = min(size, desk.answers - since)
    return Batch(min(max(desk.labelled - since, 0), size), size) if size > 0 else None


def judge_named(run: Run, criterion: str | None) -> Evaluator:
    """The pass-or-fail judge to label for. Its criterion may be left out where the run has only one."""
    judges = {each.criterion: each for each in run.evaluators if each.judge}
    name = short_run_id(run.run_id)
    if not judges:
        raise UsageError(f"Run {name} has no judge, so there is nothing for labels to validate.")
    if not criterion and len(judges) == 1:
        (criterion,) = judges
    if criterion not in judges:
        problem = f'has no judged criterion "{criterion}"' if criterion else "has several judged criteria"
        raise UsageError(f"Run {name} {problem}. Name one of: {listed(list(judges))}.")
    if judges[criterion].value_type != "binary":
        raise UsageError(f"{criterion} is a score, and labels are pass or fail. Have the judge give pass or fail.")
    return judges[criterion]


def default_labeller(project: Path) -> str:
    """Git's user, or else the account's."""
    with suppress(OSError, subprocess.SubprocessError):
        found = subprocess.run(["git", "config", "user.name"], cwd=project, capture_output=True, timeout=5, check=True)
        if name := found.stdout.decode(errors="replace").strip():
            return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "anonymous"


def open_desk(store: Store, run: Run, judge: Evaluator, labeller: str) -> Desk:
    labels = Labels(store)
    current = labels.current(judge)
    mine = [each for each in current if person(each.label.labelled_by) == person(labeller)]
    done, done_by_me = _labelled_slots(labels, run, current), _labelled_slots(labels, run, mine)
    values = read_values(store, run)
    waiting = chain(label_order(values, judge.criterion, done), label_order(values, judge.criterion, done_by_me))
    slot = next(waiting, None)
    undoable = [each.label for each in mine if each.label.run_id == run.run_id and _is_ours(each.label)]
    return Desk(
        run_id=run.run_id,
        criterion=judge.criterion,
        rubric=rubric_of(judge),
        labeller=labeller,
        answers=int(labellable(values, judge.criterion).any(axis=1).sum()),
        labelled=len({each // run.repeats for each in done}),
        next=None if slot is None else _blind_answer(store, run, slot),
        second_opinion=slot in done,
        last=max(reversed(undoable), key=lambda each: each.labelled_at, default=None),
    )


def draw_sample(store: Store, run: Run, judge: Evaluator, size: int) -> list[BlindAnswer]:
    """The next answers that nobody has labelled, in the order that the labelling page shows them."""
    labels = Labels(store)
    done = _labelled_slots(labels, run, labels.current(judge))
    slots = islice(label_order(read_values(store, run), judge.criterion, done), size)
    return [answer for slot in slots if (answer := _blind_answer(store, run, slot))]


def answer_for(store: Store, run: Run, ticket: str) -> BlindAnswer:
    """The answer that a ticket was issued for, if the run holds that very answer."""
    slot = ticket.removeprefix("a").partition("-")[0]
    if slot.isdecimal() and len(slot) < 12 and int(slot) < run.suite.size * run.repeats:
        answer = _blind_answer(store, run, int(slot))
        if answer and answer.ticket == ticket:
            return answer
    raise UsageError(f'Run {short_run_id(run.run_id)} has no answer "{ticket}".')


def new_label(run: Run, judge: Evaluator, answer: BlindAnswer, *, passed: bool, by: str, note: str = "") -> Label:
    """It replaces the same person's earlier label on this answer."""
    if not 0 < len(by.strip()) <= MAX_NAME_LENGTH:
        raise UsageError(f"A labeller needs a name of 1 to {MAX_NAME_LENGTH} characters.")
    if len(note) > MAX_NOTE_LENGTH:
        raise UsageError(f"A note holds at most {MAX_NOTE_LENGTH:,} characters. Shorten it.")
    return Label(
        id=_label_id(run.run_id, judge.criterion, answer.case_id, answer.repeat, by),
        run_id=run.run_id,
        case_id=answer.case_id,
        repeat=answer.repeat,
        criterion=judge.criterion,
        passed=passed,
        labelled_by=by.strip(),
        labelled_at=datetime.now(UTC),
        note=note.strip() or None,
    )


def give_label(store: Store, run: Run, judge: Evaluator, ticket: str, *, passed: bool, by: str, note: str) -> None:
    put_labels(store, [new_label(run, judge, answer_for(store, run, ticket), passed=passed, by=by, note=note)])


def undo_label(store: Store, run: Run, judge: Evaluator, labeller: str, label_id: str) -> None:
    """Only the person's newest label, so that a form sent twice takes back no more than one."""
    last = open_desk(store, run, judge, labeller).last
    if last is None or last.id != label_id:
        raise NotFoundError("That label is no longer your newest, so nothing was undone. Open the page again.")
    store.writer.remove(Label, last.id)


def _blind_answer(store: Store, run: Run, slot: int) -> BlindAnswer | None:
    position, repeat = divmod(slot, run.repeats)
    (record,) = read_cases(store, run, [position])
    case = record.case
    for seen in record.observations:
        if seen.repeat == repeat and seen.status == "OK":
            ticket = f"a{slot}-{short_digest(answer_key(run, case, seen))}"
            return BlindAnswer(ticket, case.id, repeat, case.input, case.expected, seen.output)
    return None


def _label_id(run_id: str, criterion: str, case_id: str, repeat: int, by: str) -> str:
    return digest("label", [run_id, criterion, case_id, repeat, person(by)])


def _is_ours(label: Label) -> bool:
    """The published engine's labels are in a store that we only read."""
    return label.id == _label_id(label.run_id, label.criterion, label.case_id, label.repeat, label.labelled_by)


def _labelled_slots(labels: Labels, run: Run, labelled: list[Labelled]) -> set[int]:
    """Where in the run the answers with these labels lie, whichever run they were labelled in."""
    keys = {each.answer_key for each in labelled}
    answers = labels.answers(run, [each.label.case_id for each in labelled])
    return {each.position * run.repeats + each.repeat for each in answers if each.key in keys}
