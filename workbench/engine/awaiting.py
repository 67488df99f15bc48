"""Running users' coroutines from worker threads, all on one event loop, so that they can share a client.

A coroutine that blocks, as one does that uses a sync client, keeps the others from starting. That wait is
neither their latency nor part of their timeout.
"""

import threading
from collections.abc import Awaitable
from contextlib import closing, suppress
from time import perf_counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_BLOCKED_AFTER_S = 1
_POLL_S = 0.1


class _Call:
    """One awaitable and how it went."""

    def __init__(self, awaitable: Awaitable[object]) -> None:
        self.started = self.ended = 0.0
        self.value: object = None
        self.error: BaseException | None = None
        self.done = threading.Event()
        self._awaitable = awaitable
        self._taken = threading.Lock()

    def take(self) -> bool:
        """True only once: for the loop that starts it, or for whoever moves it to another."""
        return self._taken.acquire(blocking=False)

    async def run(self) -> None:
        if not self.take():
            return
        self.started = perf_counter()
        # Raised from a task, SystemExit would stop the loop.
        try:
            self.value = await self._awaitable
        except BaseException as error:
            self.error = error
        self.ended = perf_counter()
        self.done.set()


class Awaiter:
    def __init__(self, loop: AbstractEventLoop | None = None) -> None:
        """With no loop, one of our own starts when first needed."""
        self._loop = loop
        self._ours = loop is None
        self._lock = threading.Lock()
        self._last_ended = 0.0

    def wait(self, awaitable: Awaitable[object], timeout_s: float) -> tuple[object, BaseException | None, float]:
        """Its value, its error and its seconds. It runs in the caller's context, and is cancelled when time is up."""
        import asyncio  # Slow to import, and most systems have no coroutine.

        loop, call, offered = self._current(), _Call(awaitable), perf_counter()
        future = asyncio.run_coroutine_threadsafe(call.run(), loop)
        while not call.done.wait(min(_POLL_S, timeout_s)):
            if loop is not self._loop and call.take():
                return self.wait(awaitable, timeout_s)
            # One that has not started gives up only after the one that blocks it has had its time.
            since = call.started or max(offered, self._last_ended) + timeout_s + 2 * _BLOCKED_AFTER_S
            if perf_counter() > since + timeout_s:
                future.cancel()
                self._leave_if_blocked(loop)
                return None, None, float("inf")
        self._last_ended = call.ended
        return call.value, call.error, call.ended - call.started

    def close(self) -> None:
        if self._ours and self._loop:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._loop.stop)

    def _current(self) -> AbstractEventLoop:
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=[self._loop], name="oloproof-loop", daemon=True).start()
            return self._loop

    def _leave_if_blocked(self, loop: AbstractEventLoop) -> None:
        """A coroutine that hangs without awaiting stops the loop, and would time out every later case."""
        with self._lock:
            if self._ours and loop is self._loop:
                responsive = threading.Event()
                loop.call_soon_threadsafe(responsive.set)
                if not responsive.wait(_BLOCKED_AFTER_S):
                    self._loop = None


def _serve(loop: AbstractEventLoop) -> None:
    with closing(loop):
        loop.run_forever()
