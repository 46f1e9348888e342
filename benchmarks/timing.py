"""Measuring time and memory, and printing what was measured."""

import ctypes
import math
import platform
import re
import time
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

SECONDS_FOR_REPEATS = 2


def best_time(work, repeats=7, seconds=SECONDS_FOR_REPEATS):
    """The shortest of a few runs, and the result. Long work is repeated less."""
    times = []
    while True:
        result = None  # The last one must not count towards peak memory.
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        deserves_another = len(times) == 1 and times[0] < 2 * seconds
        if len(times) == repeats or (sum(times) > seconds and not deserves_another):
            return min(times), result


@contextmanager
def peak_memory():
    """Yields a function that gives the most megabytes added since entry. It needs Linux."""

    def status(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)  # Or memory freed earlier would be reused unseen.
    try:
        Path("/proc/self/clear_refs").write_text("5")  # This resets the high-water mark.
    except OSError:
        yield lambda: math.nan
        return
    before = status("VmRSS")
    yield lambda: (status("VmHWM") - before) * 1024 / 1e6


def duration(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def print_table(heading, lines):
    for cells in [heading, ["---"] * len(heading), *lines]:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()


def machine():
    from nearkin.search.kernels.vectors import SHAPE
    from nearkin.search.threads import thread_count

    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "scikit-learn"))
    return (
        f"{platform.machine()}, {thread_count(None)} threads, {32 * SHAPE.lanes}-bit vectors; "
        f"Python {platform.python_version()}, {libraries}"
    )
