"""Holding back the cycle collector, which would otherwise walk a growing heap again and again."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def collect_rarely() -> None:
    """For the rest of the process, and not as it exits. Reference counts free most things."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def without_collection() -> Iterator[None]:
    """For a bounded stretch of work that makes a great many objects, and keeps most of them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
