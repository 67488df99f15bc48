"""A limit on checks that apply a user's regular expression, since one that backtracks can search for years."""

import signal
import sys
import threading
from collections.abc import Callable

from workbench.engine.evaluators.registry import Answer
from workbench.project.yamlfile import Section
from workbench.records.cases import Measurement

MAX_CHECK_SECONDS = 5.0

type Measure = Callable[[Answer], Measurement]


class _TooLong(BaseException):
    """Not an Exception, so that no library on the way out takes it for one of its own."""


def _interrupt(number: int, frame: object) -> None:
    raise _TooLong


def time_limited(measure: Measure, section: Section, key: str) -> Measure:
    """Past the limit, the run ends. Only a signal can stop `re`, so it holds in the main thread, and not on Windows."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return measure
    signal.signal(signal.SIGVTALRM, _interrupt)
    stuck_on: str | None = None

    def limited(answer: Answer) -> Measurement:
        nonlocal stuck_on
        if stuck_on is None:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CHECK_SECONDS)
                return measure(answer)
            except _TooLong:
                stuck_on = answer.case.id
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        raise section.error(
            f"the {key} took over {MAX_CHECK_SECONDS:g} s on case {stuck_on}. "
            "Rewrite any repetition that can match the same text in several ways, such as (a+)+.",
            key,
        )

    return limited
