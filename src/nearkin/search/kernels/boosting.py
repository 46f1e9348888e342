"""Growing and evaluating oblivious trees, in which all the nodes of a level share one split.

A row's leaf is then a number with one bit for each level, so there is no pointer to follow. Tables
have a row for each input, which lets the inner loops run along contiguous memory. No sum is
reordered, so a row's score does not depend on its batch or on the width of the processor.
"""

from typing import NamedTuple

import numpy as np

from nearkin.search.kernels.arrays import Bytes, Doubles, Ints, Singles, unsigned
from nearkin.search.kernels.jit import inlined, kernel, routine


class Sample(NamedTuple):
    """The rows that choose a tree's splits, with the derivatives of their loss."""

    rows: Ints
    slopes: Singles
    curvatures: Singles


class Histogram(NamedTuple):
    """Room for the sums of the derivatives by leaf and bin, and for the gain after each bin."""

    slopes: Singles
    curvatures: Singles
    gains: Singles


@kernel
def choose_splits(
    bins: Bytes,
    n_bins: Ints,
    sample: Sample,
    offered: Ints,
    penalty: np.float32,
    histogram: Histogram,
    leaves: Bytes,
    splits: Ints,
) -> None:
    """For each level, the input among those `offered` and the last bin on its low side.

    `leaves` is room for a byte for each sampled row.
    """
    rows = sample.rows
    for n in range(len(rows)):
        leaves[n] = 0
    for level in range(offered.shape[0]):
        most = np.float32(-1)
        for place in range(offered.shape[1]):
            column = offered[level, place]
            _fill(histogram, bins[column], n_bins[column], sample, leaves, 1 << level)
            cut = _best_cut(histogram, n_bins[column], 1 << level, penalty)
            if histogram.gains[cut] > most:
                most, splits[0, level], splits[1, level] = histogram.gains[cut], column, cut
        chosen, last_low = bins[splits[0, level]], splits[1, level]
        for n in range(len(rows)):
            leaves[n] |= (chosen[unsigned(rows[n])] > last_low) << level


@routine
def _fill(
    histogram: Histogram, bins: Bytes, n_bins: int, sample: Sample, leaves: Bytes, n_leaves: int
) -> None:
    slopes, curvatures, _ = histogram
    for n in range(n_leaves * n_bins):
        slopes[n] = curvatures[n] = 0
    for n in range(len(sample.rows)):
        cell = unsigned(leaves[n] * n_bins + bins[unsigned(sample.rows[n])])
        slopes[cell] += sample.slopes[n]
        curvatures[cell] += sample.curvatures[n]


@routine
def _best_cut(histogram: Histogram, n_bins: int, n_leaves: int, penalty: np.float32) -> int:
    """By the fall in the loss that a Newton step would give, summed over the leaves."""
    gains, best = histogram.gains, 0
    for cut in range(n_bins):
        gains[cut] = 0
    for start in range(0, n_leaves * n_bins, n_bins):
        slopes, curvatures = histogram.slopes[start:], histogram.curvatures[start:]
        slope = curvature = np.float32(0)
        for cut in range(n_bins):
            slope, curvature = slope + slopes[cut], curvature + curvatures[cut]
            slopes[cut], curvatures[cut] = slope, curvature
        for cut in range(n_bins):
            high_slope, high_curvature = slope - slopes[cut], curvature - curvatures[cut]
            gains[cut] += slopes[cut] * slopes[cut] / (curvatures[cut] + penalty)
            gains[cut] += high_slope * high_slope / (high_curvature + penalty)
    for cut in range(n_bins - 1):
        if gains[cut] > gains[best]:
            best = cut
    return best


@kernel
def take_step(
    bins: Bytes,
    splits: Ints,
    slopes: Singles,
    curvatures: Singles,
    rate: float,
    penalty: float,
    totals: Doubles,
    leaves: Bytes,
    values: Singles,
    scores: Singles,
) -> None:
    """Give each leaf its Newton step in `values`, and add that to its rows' `scores`.

    The derivatives are of the first rows. Any further rows are held out, and only get scores.
    """
    _find_leaves(bins, splits[0], splits[1], leaves)
    for output in range(len(scores)):
        for leaf in range(len(totals)):
            totals[leaf, 0], totals[leaf, 1] = 0, penalty
        for row in range(slopes.shape[1]):
            totals[leaves[row], 0] += slopes[output, row]
            totals[leaves[row], 1] += curvatures[output, row]
        for leaf in range(len(totals)):
            values[output, leaf] = -rate * totals[leaf, 0] / totals[leaf, 1]
        for row in range(len(leaves)):
            scores[output, row] += values[output, leaves[row]]


@kernel
def add_scores(
    inputs: Doubles,
    columns: Ints,
    thresholds: Doubles,
    values: Singles,
    leaves: Bytes,
    scores: Doubles,
) -> None:
    """Add every tree's values. `leaves` is room for a byte for each row."""
    for tree in range(len(columns)):
        _find_leaves(inputs, columns[tree], thresholds[tree], leaves)
        for output in range(len(scores)):
            by_leaf, sums = values[tree, output], scores[output]
            for row in range(len(leaves)):
                sums[row] += by_leaf[leaves[row]]


@inlined
def _find_leaves(
    inputs: Bytes | Doubles, columns: Ints, thresholds: Ints | Doubles, leaves: Bytes
) -> None:
    for row in range(len(leaves)):
        leaves[row] = 0
    for level in range(len(columns)):
        column, threshold = inputs[columns[level]], inputs.dtype.type(thresholds[level])
        bit = np.uint8(1 << level)
        for row in range(len(leaves)):
            leaves[row] |= bit if column[row] > threshold else np.uint8(0)
