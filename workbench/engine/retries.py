"""Which failures are tried again, and how long to wait: the same for systems and judges."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress

_FIRST_WAIT_S = 0.5
_LONGEST_WAIT_S = 30
_LONGEST_RETRY_AFTER_S = 300

# Our own generator, so that waiting never disturbs a system that seeded the shared one.
_jitter = random.Random()


class TransientError(Exception):
    """A failure that may pass, such as a rate limit. Raise it from a system or an evaluator to be tried again."""

    attempts = 4
    """In all, if it keeps failing so."""

    def __init__(self, message: str = "", *, retryable: bool = True, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after_s = retry_after_s


class HttpError(TransientError):
    status = 0
    """0 when there was no answer, or one that could not be used."""
    body = ""


class TransientTimeout(TransientError):
    """A request that took too long. If every attempt does, the case has timed out."""


def wait_before_retry(error: BaseException, attempts_made: int) -> float | None:
    """Seconds to wait, or None to give up."""
    if not isinstance(error, TransientError) or not error.retryable or attempts_made >= error.attempts:
        return None
    asked = error.retry_after_s if isinstance(error.retry_after_s, int | float) else 0
    if not asked <= _LONGEST_RETRY_AFTER_S:
        return None
    return max(asked, _jitter.uniform(0, min(_LONGEST_WAIT_S, _FIRST_WAIT_S * 2 ** (attempts_made - 1))))


def status_error(status: int, message: str, headers: Mapping[str, str], body: str) -> HttpError:
    """The error for an HTTP status that is not a success."""
    error = HttpError(message, retryable=status in (408, 429) or status >= 500, retry_after_s=_asked_wait(headers))
    error.status, error.body = status, body
    return error


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime  # Slow to import, and only HTTP needs it.

    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
