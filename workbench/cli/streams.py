"""Standard output and error, whatever they lead to."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import Any, TextIO


class _Outlet(io.FileIO):
    """A reader that leaves, as `head` does, ends the output but not the command, whose exit code is its answer."""

    _ended = False

    def write(self, data: Any) -> int:
        if not self._ended:
            try:
                return super().write(data)
            except OSError as error:
                self._ended = True
                # Windows reports a closed pipe as EINVAL.
                if error.errno not in (errno.EPIPE, errno.EINVAL):
                    raise
        return len(data)


def prepare_streams() -> None:
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO | None) -> TextIO:
    """A terminal keeps its own encoding. Files and pipes get UTF-8 in any locale."""
    if stream is None:
        return Path(os.devnull).open("w", encoding="utf-8", errors="replace")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="replace")
        return stream
    outlet = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(outlet, encoding="utf-8", errors="replace", line_buffering=True)
