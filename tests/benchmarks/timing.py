"""How long one call takes."""

import os
import time
from typing import Any, NamedTuple


class Timing(NamedTuple):
    result: Any
    wall: float
    cpu: float
    """With that of the processes that it waited for."""


def timed(work, *arguments, **options):
    cpu, wall = _cpu(), time.perf_counter()
    result = work(*arguments, **options)
    return Timing(result, time.perf_counter() - wall, _cpu() - cpu)


def reported(label, work, *arguments, **options):
    """Print the times, and return the result."""
    result, wall, cpu = timed(work, *arguments, **options)
    print(f"{label:<44}{wall:8.3f} s wall {cpu:8.3f} s CPU", flush=True)
    return result


def request_ms(client, path, **options):
    response, wall, _ = timed(client.get, path, **options)
    response.raise_for_status()
    return wall * 1000


def _cpu():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
