"""The real command in a process of its own, forked from one with the libraries loaded, so that it starts at once."""

import ctypes
import io
import json
import multiprocessing
import os
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, POSIX signals or POSIX permissions")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")

_ACTIONS = ("running", "importing", "select_file", "comparing", "diagnosing", "label_sheets", "exporting", "reporting")
_WARM = (
    *(__name__, "_pytest.config", "clevercsv", "rich.table", "sqlite_utils", "scipy.special"),
    *("workbench.cli.main", "workbench.web.app", "workbench.sources.published.mirroring"),
    *(f"workbench.actions.{name}" for name in _ACTIONS),
)
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAPABILITY_VERSION = 24, 1, 0x20080522


@dataclass
class Done:
    returncode: int
    stdout: str
    stderr: str

    @property
    def document(self):
        return json.loads(self.stdout)


class Forked:
    """`memory` is what it may take beyond its start, `seconds` its CPU time, and `file_size` its largest file."""

    def __init__(self, target, *arguments, cwd, **limits):
        self._folder = tempfile.TemporaryDirectory()
        self._files = [Path(self._folder.name, name) for name in ("out", "err")]
        for file in self._files:
            file.touch()
        order = (target, arguments, cwd, dict(os.environ), self._files)
        self.process = _context().Process(target=_child, args=order, kwargs=limits, daemon=True)
        self.process.start()

    @property
    def printed(self):
        return b"\n" in self._files[0].read_bytes()

    def wait(self):
        self.process.join(120)
        self.process.kill()
        self.process.join()
        with self._folder:
            return Done(self.process.exitcode, *(each.read_text("utf-8", "replace") for each in self._files))


def command(*arguments):
    from workbench.cli.main import main

    sys.argv = ["oloproof", *map(str, arguments)]
    main()


def forked(*arguments, cwd, **limits):
    """Run `oloproof` to its end. It must not print a traceback."""
    done = Forked(command, *arguments, cwd=cwd, **limits).wait()
    assert "Traceback" not in done.stderr, done.stderr
    return done


@cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(list(_WARM))
    return context


def _child(target, arguments, cwd, environment, files, memory=None, seconds=None, file_size=None, ordinary=False):
    import resource

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, file in enumerate(files, 1):
        os.dup2(os.open(file, os.O_WRONLY), number)
    sys.stdout, sys.stderr = (io.TextIOWrapper(io.FileIO(n, "w", closefd=False), write_through=True) for n in (1, 2))
    limits = {
        resource.RLIMIT_AS: memory and memory + psutil.Process().memory_info().vms,
        resource.RLIMIT_CPU: seconds,
        resource.RLIMIT_FSIZE: file_size,
    }
    for kind, most in limits.items():
        if most:
            resource.setrlimit(kind, (most, most))
    if ordinary and os.geteuid() == 0:
        _obey_permissions()
    target(*arguments)


def _obey_permissions():
    """The superuser gives up writing where a file's mode forbids it, for this process and those that it starts."""
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)
    assert libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()) == 0
