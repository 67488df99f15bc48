"""Holding a run to its budget. Calls already under way finish, so a ceiling can be passed by those."""

import threading
from collections.abc import Sequence
from typing import Literal

from workbench.engine.recorder import Usage
from workbench.project.config import Budget

type Caller = Literal["system", "judge"]
UNREPORTED = "The system reported no usage, so the budget counted its calls as free. Report it if they are not."


class Meter:
    def __init__(self, budget: Budget, judged: bool) -> None:
        """Where a model judges, the budget may be meant for it alone, and a system need not report."""
        self.passed_over = False
        """Whether a call of the system was taken to be free."""
        self.refusal: str | None = None
        """Why a call was refused, once one has been."""
        self._budget, self._judged = budget, judged
        self._calls = 0
        self._tokens = self._dollars = 0.0
        self._unseen: str | None = None
        self._lock = threading.Lock()

    def admit(self) -> bool:
        with self._lock:
            self.refusal = self.refusal or self._unseen or self._exhausted()
            self._calls += 1
            return self.refusal is None

    def charge(self, usages: Sequence[Usage], caller: Caller | None = None) -> None:
        """With no caller, as for a call that failed, a figure may be absent."""
        if caller == "system" and self._judged and not usages:
            self.passed_over = self._budget.counts_usage
            return
        with self._lock:
            for cost, read, written in usages or [(None, None, None)]:
                self._dollars += cost or 0
                self._tokens += (read or 0) + (written or 0)
                if caller and self._budget.usd is not None and cost is None:
                    self._unseen = _unseen("cost", "Report cost_usd (0 for a free call)")
                if caller and self._budget.tokens is not None and read is None and written is None:
                    self._unseen = _unseen("tokens", "Report them through current_case().usage()")

    def _exhausted(self) -> str | None:
        for used, ceiling, words in (
            (self._calls, self._budget.model_calls, "{:,} calls"),
            (self._tokens, self._budget.tokens, "{:,} tokens"),
            # Sums of prices are inexact: ten calls at 0.1 have spent 1.
            (round(self._dollars, 9), self._budget.usd, "${:,g}"),
        ):
            if ceiling is not None and used >= ceiling:
                return f"It reached its budget of {words.format(ceiling)}. Run again to go on from here."
        return None


def _unseen(what: str, remedy: str) -> str:
    return f"A call reported no {what}, so the budget could not be kept. {remedy}."
