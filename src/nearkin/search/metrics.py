"""The metrics: one table of what each is and which engines can screen it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import NearkinError, listing, suggest
from nearkin.search.gower import column_scales
from nearkin.search.kernels import exact, tile
from nearkin.search.kernels.exact import Formula
from nearkin.search.matrices import Array, Matrix, stored_matrix
from nearkin.search.tensor import off_device

Pairwise = Callable[[Array, Array], NDArray[np.float64]]

_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True)
class Metric:
    """A distance: by our own formula, by another library's `pairwise`, or else precomputed."""

    name: str
    formula: Formula | None = None
    pairwise: Pairwise | None = None
    step: int | None = None
    """The step by which the register tile screens it, if one does."""
    takes_sparse: bool = True
    takes_nan: bool = False
    calls_python: bool = False
    """Whether it runs the caller's code, which holds the GIL and may not be safe in threads."""

    @property
    def on_unit_vectors(self) -> bool:
        return self.formula is not None and self.formula.kind == exact.COSINE

    @property
    def is_bounded(self) -> bool:
        return self.formula is not None and self.formula.kind in (exact.COSINE, exact.GOWER)

    @property
    def is_precomputed(self) -> bool:
        return self.formula is None and self.pairwise is None


def _own(name: str, kind: int, p: float, **traits: Any) -> Metric:
    """A metric of ours. `p` is the power to which it raises differences."""
    return Metric(name, Formula(kind, p, _NO_WEIGHTS), **traits)


def _scipy(name: str, dtype: type = np.float64) -> Metric:
    return Metric(name, pairwise=partial(_by_scipy, name, dtype), takes_sparse=False)


def _by_scipy(name: str, dtype: type, queries: Array, rows: Array, **params: Any) -> Any:
    from scipy.spatial.distance import cdist

    try:
        return cdist(queries.astype(dtype), rows.astype(dtype), name, **params)
    except (TypeError, ValueError) as error:
        raise NearkinError(
            f"SciPy could not work out the {name} distance ({error}). Check metric_params."
        ) from error


def _by_scikit_learn(metric: Any, queries: Array, rows: Array, /, **params: Any) -> Any:
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(queries.astype(float), rows.astype(float), metric, **params)


_METRICS = {
    metric.name: metric
    for metric in [
        _own("euclidean", exact.EUCLIDEAN, 2.0, step=tile.ADD_PRODUCT),
        _own("cosine", exact.COSINE, 2.0, step=tile.ADD_PRODUCT),
        _own("manhattan", exact.MANHATTAN, 1.0, step=tile.ADD_GAP),
        _own("chebyshev", exact.CHEBYSHEV, math.inf, step=tile.LARGEST_GAP),
        _own("minkowski", exact.MINKOWSKI, 2.0),
        _own("haversine", exact.HAVERSINE, 1.0, takes_sparse=False),
        _own("nan_euclidean", exact.NAN_EUCLIDEAN, 2.0, takes_sparse=False, takes_nan=True),
        _own("gower", exact.GOWER, 1.0, takes_sparse=False, takes_nan=True),
        Metric("precomputed"),
        _scipy("braycurtis"),
        _scipy("canberra"),
        _scipy("correlation"),
        _scipy("hamming"),
        _scipy("mahalanobis"),
        _scipy("seuclidean"),
        _scipy("sqeuclidean"),
        _scipy("dice", bool),
        _scipy("jaccard", bool),
        _scipy("rogerstanimoto", bool),
        _scipy("russellrao", bool),
        _scipy("sokalsneath", bool),
        _scipy("yule", bool),
    ]
}
_ALIASES = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
    "sokalmichener": "rogerstanimoto",
}
METRICS_BY_POWER = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}


def resolve_metric(metric: Any, p: Any, metric_params: Mapping[str, Any] | None) -> Metric:
    """The metric that scikit-learn means by these three parameters."""
    params = dict(metric_params or {})
    if metric == "pyfunc":
        metric = params.pop("func", None)
        if not callable(metric):
            raise NearkinError("metric='pyfunc' needs a function: metric_params={'func': f}.")
    if callable(metric):
        pairwise = partial(_by_scikit_learn, metric, **params)
        takes_nan = params.get("ensure_all_finite", True) is not True
        return Metric("a callable", pairwise=pairwise, takes_nan=takes_nan, calls_python=True)
    name = _ALIASES.get(str(metric), str(metric))
    if name not in _METRICS:
        raise NearkinError(f"Unknown metric {metric!r}. {suggest(name, _METRICS)}")

    found, p = _METRICS[name], params.pop("p", p)
    if "w" in params and params["w"] is None:
        del params["w"]
    if name == "jaccard" and not params:  # Only SciPy, which needs dense rows, can weight it.
        return replace(found, takes_sparse=True)
    if found.pairwise is not None:
        return replace(found, pairwise=partial(found.pairwise, **_with_variances(name, params)))
    if name == "nan_euclidean" and params:
        return replace(found, formula=None, pairwise=partial(_by_scikit_learn, name, **params))
    if name == "gower":
        scales = column_scales(params.pop("ranges", None), params.pop("categorical", None))
        found = replace(found, formula=Formula(exact.GOWER, 1.0, scales))
    if found.formula is not None and (name == "minkowski" or name in METRICS_BY_POWER.values()):
        found = _minkowski(p if name == "minkowski" else found.formula.p, params.pop("w", None))
    if params:
        raise NearkinError(f"The {name} metric takes no {listing(params)}. Mend metric_params.")
    return found


def with_ranges(metric: Any, params: Mapping[str, Any] | None, X: Any) -> Mapping[str, Any] | None:
    """Gower's ranges default to those of an index's first rows, so no edit moves a distance."""
    if metric != "gower" or (params or {}).get("ranges") is not None:
        return params
    return {**(params or {}), "ranges": _spans(stored_matrix(X, 1, allow_nan=True))}


def _minkowski(p: Any, w: Any) -> Metric:
    if not isinstance(p, Real) or not float(p) > 0:
        raise NearkinError(f"p is {p!r}, and the Minkowski distance needs a number above 0.")
    if w is None and p in METRICS_BY_POWER:
        return _METRICS[METRICS_BY_POWER[float(p)]]
    weights = _NO_WEIGHTS if w is None else np.array(w, np.float64)
    are_valid = np.all(np.isfinite(weights) & (weights >= 0))
    if w is not None and not (weights.ndim == 1 and weights.size and are_valid):
        raise NearkinError("The weights w must be finite and not negative, one for each column.")
    return Metric("minkowski", Formula(exact.MINKOWSKI, float(p), weights))


def _with_variances(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """Insist on the variances, which SciPy would otherwise estimate anew from every batch."""
    if name == "mahalanobis" and "V" in params:
        params.setdefault("VI", np.linalg.inv(params.pop("V")))
    needed = {"seuclidean": "V", "mahalanobis": "VI"}.get(name)
    if needed and needed not in params:
        example = "X.var(axis=0)" if needed == "V" else "np.linalg.inv(np.cov(X.T))"
        raise NearkinError(f"The {name} metric needs metric_params={{{needed!r}: {example}}}.")
    return params


def fit_rows(metric: Metric, stored: Matrix) -> Matrix:
    """The stored rows as the metric needs them. Those that it cannot measure are refused."""
    if metric.name == "haversine":
        if stored.width != 2:
            raise NearkinError(
                f"X has {stored.width} columns. Give the haversine metric two: latitude and "
                "longitude, in radians."
            )
        if stored.is_sparse:  # Two columns take less room as an array.
            stored = replace(stored, array=stored.array.toarray())
    if stored.is_sparse and not metric.takes_sparse:
        raise NearkinError(
            f"The {metric.name} metric does not take sparse rows. Pass X.toarray(), or use "
            "euclidean, cosine, manhattan, chebyshev, minkowski or unweighted jaccard."
        )
    if metric.is_precomputed and stored.width != len(stored):
        raise NearkinError(
            f"X has shape {stored.array.shape}, and a precomputed matrix must be square. "
            "Give the distances among the stored rows."
        )
    if metric.formula is not None and len(metric.formula.weights) not in (0, stored.width):
        given = "ranges" if metric.name == "gower" else "weights w"
        raise NearkinError(
            f"There are {len(metric.formula.weights)} {given} for {stored.width} columns. "
            "Give one for each column."
        )
    check_values(metric, stored, stored)
    return stored


def check_values(metric: Metric, stored: Matrix, queries: Matrix) -> None:
    """Refuse values for which a distance would be negative, or could overflow."""
    if metric.is_precomputed and queries.values.min(initial=0) < 0:
        raise NearkinError(
            "Negative values in data passed as precomputed distances. Give distances of 0 or more."
        )
    if metric.formula is None or metric.is_bounded:
        return
    magnitude = max(stored.magnitude, queries.magnitude)
    if _could_overflow(metric.formula, magnitude, stored.width) and _overflows(
        metric.formula, _spans(stored, queries)
    ):
        raise NearkinError(
            f"Values as large as {magnitude:.3g} would overflow float64 in the {metric.name} "
            "distance. Scale the columns down."
        )


def _could_overflow(formula: Formula, magnitude: float, width: int) -> bool:
    """A test in a few scalar operations, which clears all ordinary data."""
    p = 1.0 if formula.p == math.inf else formula.p
    weight = formula.weights.max() if len(formula.weights) else 1.0
    bits = p * math.log2(2 * magnitude + 1) + math.log2(width * max(weight, 1.0))
    return bits / min(p, 1.0) > 1020


def _overflows(formula: Formula, spans: NDArray[np.float64]) -> bool:
    """Whether the distance across a box with these sides overflows."""
    with np.errstate(over="ignore", invalid="ignore"):
        if formula.p == math.inf:
            return not np.isfinite(spans).all()
        terms = spans**formula.p
        if len(formula.weights):
            terms = (formula.weights * terms)[formula.weights > 0]
        # nan_euclidean scales a sum over some columns up to all of them.
        total = terms.max() * len(terms) if formula.kind == exact.NAN_EUCLIDEAN else terms.sum()
        return not np.isfinite((total * (1 + 2.0**-20)) ** (1 / formula.p))


def _spans(*matrices: Matrix) -> NDArray[np.float64]:
    """The sides of the smallest box around all the rows."""
    corners = []
    for matrix in filter(len, matrices):
        if matrix.is_sparse:
            corners += [matrix.array.min(axis=0).toarray(), matrix.array.max(axis=0).toarray()]
        else:
            corners += [np.fmin.reduce(rows := off_device(matrix.array)), np.fmax.reduce(rows)]
    box = np.vstack(corners, dtype=np.float64)
    with np.errstate(over="ignore"):
        return np.fmax(np.fmax.reduce(box) - np.fmin.reduce(box), 0)
