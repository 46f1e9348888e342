"""What surrounds an estimator's public methods: tensors in and out, and edits that are atomic.

Fitted state is spread over attributes, as scikit-learn expects. Copying or updating a dictionary of
strings is atomic between threads, so a method with its own copy never sees half an edit.
"""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

from nearkin.search.tensor import device_of, off_device, on_device

Method = TypeVar("Method", bound=Callable[..., Any])

# An estimator must be fit to pickle and clone, so it cannot hold a lock of its own.
_ONE_EDIT_AT_A_TIME = Lock()


def answering(method: Method) -> Method:
    """A method of `X`, whose arrays of numbers go back to the device that `X` came from."""

    @wraps(method)
    def answer(self: Any, X: Any = None, *arguments: Any, **keywords: Any) -> Any:
        found = method(_snapshot(self), X, *arguments, **keywords)
        device = self._home if X is None else device_of(X)
        return found if device is None else _sent(found, device)

    return cast(Method, answer)


def editing(method: Method) -> Method:
    """A method that changes the fitted state all at once or, if it fails, not at all."""

    @wraps(method)
    def edit(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with _ONE_EDIT_AT_A_TIME:
            vars(self).update(vars(method(_snapshot(self), *arguments, **keywords)))
        return self

    return cast(Method, edit)


def scoring(method: Method) -> Method:
    """scikit-learn's `score`, which cannot read a tensor that is on a device or has a gradient."""

    @wraps(method)
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        return method(self, off_device(X), off_device(y), off_device(sample_weight))

    return cast(Method, score)


def _snapshot(estimator: Any) -> Any:
    snapshot = object.__new__(type(estimator))
    snapshot.__dict__ = estimator.__dict__.copy()
    return snapshot


def _sent(found: Any, device: Any) -> Any:
    if isinstance(found, tuple | list):
        return type(found)(_sent(each, device) for each in found)
    return on_device(found, device) if isinstance(found, np.ndarray) else found
