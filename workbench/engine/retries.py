"""Which failures are tried again, and how long to wait: the same for systems and judges."""

import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

ATTEMPTS = 4
_FIRST_WAIT_S = 0.5
_LONGEST_RETRY_AFTER_S = 300

# Our own generator, so that waiting never disturbs a system that seeded the shared one.
_jitter = random.Random()


class TransientError(Exception):
    """A failure that may pass, such as a rate limit. Raise it from a system or an evaluator to be tried again."""

    def __init__(self, message: str = "", *, retryable: bool = True, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after_s = retry_after_s


class TransientTimeout(TransientError):
    """A request that took too long. If every attempt does, the case has timed out."""


def wait_before_retry(error: BaseException, attempts_made: int) -> float | None:
    """Seconds to wait, or None to give up."""
    if not isinstance(error, TransientError) or not error.retryable or attempts_made >= ATTEMPTS:
        return None
    asked = error.retry_after_s if isinstance(error.retry_after_s, int | float) else 0
    if not asked <= _LONGEST_RETRY_AFTER_S:
        return None
    return max(asked, _jitter.uniform(0, _FIRST_WAIT_S * 2 ** (attempts_made - 1)))


def status_error(status: int, message: str, retry_after: str | None) -> TransientError:
    """The error for an HTTP status that is not a success, given the Retry-After header."""
    retryable = status in (408, 429) or status >= 500
    return TransientError(message, retryable=retryable, retry_after_s=_seconds(retry_after))


def _seconds(retry_after: str | None) -> float | None:
    if retry_after is None:
        return None
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return None
