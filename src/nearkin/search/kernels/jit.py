"""The decorators that compile. Every choice of Numba option is made here.

`fastmath` is absent because the exact distances must keep their order of operations, and
`parallel` because its runtimes abort under concurrent calls or hang in a forked child.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

from nearkin.garbage import without_collection
from nearkin.search.kernels.cache import KernelCache
from nearkin.search.kernels.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, passing a tuple of arrays costs no atomic reference counts.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Pipeline,
}
# A function that leaves either of the last two unsaid takes after its first caller.
_CALLED = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": False, "fastmath": False}
_INLINED = {**_CALLED, "forceinline": True}
_REORDERED = {"reassoc", "nsz"}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Function) -> Function:
    """An entry point from Python: compiled on first use, cached on disk, run without the GIL."""
    return _entry_point(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise. Never for a distance."""
    return _entry_point(function, fastmath=_REORDERED)


def _entry_point(function: Function, **options: Any) -> Function:
    dispatcher = _compiled(function, nogil=True, **_OPTIONS, **options)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile = _jit_enabled()(without_collection()(dispatcher.compile))
    return dispatcher


def _compiled(function: Function, **options: Any) -> Any:
    with _jit_enabled():
        return numba.njit(**options)(function)


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Kernels cannot run as Python, so NUMBA_DISABLE_JIT applies only to other code."""
    with global_compiler_lock:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = disabled


def with_fixed_types(call: partial[Any]) -> Callable[[], Any]:
    """A kernel with all its arguments, whose types are not worked out again on each call."""
    dispatcher: Any = call.func
    return partial(dispatcher.compile(tuple(map(numba.typeof, call.args))), *call.args)


def routine(function: Function) -> Function:
    """A function that only kernels call."""
    return _compiled(function, **_CALLED)


def summing_routine(function: Function) -> Function:
    """A routine whose sums may be reordered. Never for a distance."""
    return _compiled(function, **_CALLED | {"fastmath": _REORDERED})


def inlined(function: Function) -> Function:
    """A routine in a hot loop, where a real call would copy every field of its tuples."""
    return _compiled(function, **_INLINED)


def method(declaration: Function) -> Function:
    """A routine that stands for the method of the same name on its first argument.

    Numba cannot call a NamedTuple's methods. This picks one while compiling, and inlines it.
    """

    @overload(declaration, jit_options=_INLINED, strict=False)
    def choose(*arguments: Any) -> Any:
        return getattr(arguments[0].instance_class, declaration.__name__)

    return declaration
