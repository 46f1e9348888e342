"""What the dense engines share: the coordinates in which they screen."""

import numpy as np

from nearkin.search.kernels.arrays import Doubles
from nearkin.search.kernels.dense import Frame
from nearkin.search.kernels.margins import scale_for
from nearkin.search.kernels.rows import DenseRows

_ROWS_SAMPLED = 64


def frame_for(rows: DenseRows, magnitude: float) -> Frame:
    """A frame centred on the median of a sample, which outliers do not move.

    Any centre is correct. One near the queries keeps their margins narrow.
    """
    sample = sample_of(rows, _ROWS_SAMPLED)
    centre = np.sort(sample, axis=0)[len(sample) // 2].copy()
    return Frame(centre, scale_for(1.0 if len(rows.lengths) else magnitude))


def sample_of(rows: DenseRows, most: int) -> Doubles:
    """Evenly spaced rows, as the distance sees them."""
    stride = -(-len(rows.values) // most)
    sample = rows.values[::stride].astype(np.float64)
    if len(rows.lengths):
        sample = sample * rows.lengths[::stride, :1] / rows.lengths[::stride, 1:]
    return sample
