"""Refusing bad parameters and input, with the cause and the remedy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import assert_all_finite

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats
from nearkin.learn.neighbors import Ties
from nearkin.learn.voting import VoteName


class _Requirement(NamedTuple):
    wording: str
    holds: Callable[[Any], bool]


def _one_of(*names: str) -> _Requirement:
    return _Requirement(f"one of {listing(names)}", lambda v: isinstance(v, str) and v in names)


def _are_radii(value: Any) -> bool:
    radii = np.asarray(value)
    return radii.dtype.kind in "iuf" and radii.ndim <= 1 and bool((radii >= 0).all())


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(weights, dict) for weights in value)
    return value is None or isinstance(value, dict) or _one_of("balanced").holds(value)


# The plain types come first, since testing for an abstract one is slow beside a small search.
_WHOLE, _REAL = int | Integral, float | Real
_COUNT = _Requirement("a whole number, 1 or more", lambda v: isinstance(v, _WHOLE) and int(v) > 0)
_POSITIVE = _Requirement("a number above 0", lambda v: isinstance(v, _REAL) and float(v) > 0)
_FRACTION = _Requirement(
    "a number from 0 to 1", lambda v: isinstance(v, Real) and 0 <= float(v) <= 1
)
_FLAG = _Requirement("True or False", lambda v: isinstance(v, bool | np.bool_))
_VOTE = _one_of(*get_args(VoteName))

# `Index` checks the rest: `metric`, `engine`, `device` and `n_jobs`.
_REQUIREMENTS = {
    "add_indicator": _FLAG,
    "algorithm": _one_of("auto", "ball_tree", "kd_tree", "brute"),
    "alpha": _FRACTION,
    "bandwidth": _POSITIVE,
    "class_weight": _Requirement(
        "None, 'balanced', a dict from label to weight, or a list with such a dict for each output",
        _is_class_weight,
    ),
    "contamination": _Requirement(
        "'auto', or a number above 0 and at most 0.5",
        lambda v: _one_of("auto").holds(v) or (_POSITIVE.holds(v) and v <= 0.5),
    ),
    "copy": _FLAG,
    "include_self": _Requirement(
        "True, False or 'auto'", lambda v: _FLAG.holds(v) or _one_of("auto").holds(v)
    ),
    "keep_empty_features": _FLAG,
    "leaf_size": _COUNT,
    "metric_params": _Requirement("a dict or None", lambda v: v is None or isinstance(v, dict)),
    "missing_values": _Requirement(
        "a number, NaN or None",
        lambda v: v is None or isinstance(v, _REAL) or type(v).__name__ == "NAType",
    ),
    "mode": _one_of("connectivity", "distance"),
    "n_iter": _Requirement(f"None or {_COUNT.wording}", lambda v: v is None or _COUNT.holds(v)),
    "n_neighbors": _COUNT,
    "novelty": _FLAG,
    "p": _POSITIVE,
    "radius": _Requirement("a number, 0 or more, or one for each query", _are_radii),
    "target": _one_of("auto", "numbers", "classes"),
    "test": _one_of("auto", "ols", "likelihood_ratio"),
    "threshold": _FRACTION,
    "ties": _one_of(*get_args(Ties)),
    "weights": _Requirement(
        f"{_VOTE.wording}, or a function of the distances",
        lambda v: v is None or callable(v) or _VOTE.holds(v),
    ),
}


def check_parameters(**parameters: Any) -> None:
    for name, value in parameters.items():
        if (requirement := _REQUIREMENTS.get(name)) and not requirement.holds(value):
            raise NearkinError(f"{name}={value!r} is not valid. Make it {requirement.wording}.")


def check_plain_weights(weights: Any) -> None:
    """For a vote with no k-th distance to set a Gaussian's width."""
    if not (weights is None or callable(weights) or _one_of("uniform", "distance").holds(weights)):
        raise NearkinError(
            f"weights={weights!r} is not valid. "
            "Make it 'uniform', 'distance' or a function of the distances."
        )


@contextmanager
def refusing(remedy: str, *also: type[Exception]) -> Iterator[None]:
    """Raise a library's `ValueError` as ours. Its words stay, since callers match on them."""
    mendable: tuple[type[Exception], ...] = (ValueError, *also)
    try:
        yield
    except mendable as error:
        raise NearkinError(f"{str(error).rstrip()}\n{remedy}") from error


def check_targets(y: Any) -> None:
    if issparse(y):
        raise NearkinError("y is a sparse matrix. Make it dense with y.toarray().")
    # pandas' missing value answers a comparison with a `TypeError`.
    with refusing("Drop the rows that have no target.", TypeError):
        assert_all_finite(np.asarray(y), input_name="y")


def checked_weights(weights: ArrayLike, length: int, name: str) -> Floats:
    """`length` finite weights, none negative. A single number stands for all of them."""
    with refusing(f"Give {name} as numbers."):
        values = np.array(weights, dtype=np.float64)
    if values.shape not in ((), (length,)):
        raise NearkinError(
            f"{name} has shape {values.shape}, but X has {length:,} rows. Give one weight a row."
        )
    if not (np.isfinite(values) & (values >= 0)).all():
        raise NearkinError(
            f"{name} holds a negative number, NaN or infinity. Use finite weights, 0 or more."
        )
    return np.full(length, values)
