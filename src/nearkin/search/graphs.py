"""Precomputed neighbour graphs, in which a stored zero is an edge of length 0.

CSR, CSC, COO, LIL and DOK store just what they were given. BSR and DIA fill out each block or
diagonal with zeros, which are no edges.
"""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.errors import NearkinError
from nearkin.search.kernels.arrays import Ints

_REMEDY = "Build the graph as CSR, which stores only its edges."


def as_graph(given: Any) -> Any:
    """A sparse matrix as CSR, with only its edges stored. Anything else is returned as it is."""
    if not sparse.issparse(given):
        return given
    if given.format == "dia" or (given.format == "bsr" and given.blocksize != (1, 1)):
        return _without_padding(given)
    return given.tocsr()


def _without_padding(padded: Any) -> Any:
    rows, columns, values, blocks = _entries(padded)
    is_edge, on_diagonal = values != 0, rows == columns
    # A block with nothing but zeros is stored for a distance of 0, somewhere in it.
    blank = np.setdiff1d(blocks, blocks[is_edge])
    if padded.shape == (on_diagonal.sum(),) * 2 and np.isin(blocks[on_diagonal], blank).any():
        is_edge |= on_diagonal  # Each row lists itself.
        blank = np.setdiff1d(blank, blocks[on_diagonal])
    cause = f"The {padded.format.upper()} format pads a graph with zeros"
    if len(blank):
        raise NearkinError(f"{cause}, which cannot be told from its distances of 0. {_REMEDY}")
    if not is_edge.all():
        message = f"{cause}, so they are left out, as is any distance of 0 among them. {_REMEDY}"
        warnings.warn(message, stacklevel=5)
    return sparse.csr_array((values[is_edge], (rows[is_edge], columns[is_edge])), padded.shape)


def _entries(padded: Any) -> tuple[Ints, Ints, Any, Ints]:
    """The row, column, value and block of all that is stored. A diagonal counts as a block."""
    numbered = padded.copy()
    # Converting may drop zeros, so it is done on the values' places, counted from 1.
    numbered.data = np.arange(1, padded.data.size + 1).reshape(padded.data.shape)
    entries = numbered.tocoo()
    places = np.unravel_index(entries.data - 1, padded.data.shape)
    return entries.row, entries.col, padded.data[places], places[0]
