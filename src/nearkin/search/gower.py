"""The parameters of Gower's distance."""

from typing import Any

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.kernels.arrays import Doubles


def column_scales(ranges: Any, categorical: Any) -> Doubles:
    """What each column's difference is multiplied by, before it is capped at 1.

    For a category that is infinity, so that any difference at all counts 1.
    """
    if ranges is None:
        raise NearkinError(
            "The gower metric needs each column's range here: "
            "metric_params={'ranges': np.nanmax(X, axis=0) - np.nanmin(X, axis=0)}."
        )
    spans = np.array(ranges)
    are_numbers = spans.dtype.kind in "iuf" and spans.ndim == 1 and spans.size
    if not (are_numbers and np.all(np.isfinite(spans) & (spans >= 0))):
        raise NearkinError(
            "The gower metric needs finite ranges that are not negative, one for each column. "
            "Mend metric_params, or scale the columns down."
        )
    try:
        spans[[] if categorical is None else list(categorical)] = 0
    except (IndexError, TypeError) as error:
        raise NearkinError(
            f"categorical={categorical!r} does not pick among {len(spans):,} columns. "
            "Give a list of column numbers, or of True or False for each column."
        ) from error
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / abs(spans.astype(np.float64))
