"""Running users' coroutines from worker threads, all on one event loop, so that they can share a client."""

import asyncio
import threading
from collections.abc import Awaitable
from contextlib import suppress

_BLOCKED_AFTER_S = 1


class Awaiter:
    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        """With no loop, one of our own starts when first needed."""
        self._loop = loop
        self._ours = loop is None
        self._lock = threading.Lock()

    def wait(self, awaitable: Awaitable[object], timeout_s: float) -> object:
        """Its result. It runs in the calling thread's context, and is cancelled when its time is up."""
        loop = self._current()
        future = asyncio.run_coroutine_threadsafe(_outcome(awaitable), loop)
        try:
            value, error = future.result(timeout_s)
        except TimeoutError:
            future.cancel()
            self._leave_if_blocked(loop)
            raise
        if error:
            raise error
        return value

    def close(self) -> None:
        if self._ours and self._loop:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._loop.stop)

    def _current(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="oloproof-loop", daemon=True).start()
            return self._loop

    def _leave_if_blocked(self, loop: asyncio.AbstractEventLoop) -> None:
        """A coroutine that hangs without awaiting stops the loop, and would time out every later case."""
        with self._lock:
            if self._ours and loop is self._loop:
                responsive = threading.Event()
                loop.call_soon_threadsafe(responsive.set)
                if not responsive.wait(_BLOCKED_AFTER_S):
                    self._loop = None


async def _outcome(awaitable: Awaitable[object]) -> tuple[object, BaseException | None]:
    # Raised from a task, SystemExit would stop the loop.
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error
