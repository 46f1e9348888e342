"""The index: rows in this process, which can be searched and edited."""

from collections.abc import Callable, Mapping, Set
from copy import copy
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np

from nearkin.errors import NearkinError
from nearkin.search.kernels.arrays import Ints
from nearkin.search.metrics import with_ranges
from nearkin.search.saving import read_stack, write_stack
from nearkin.search.searchable import Searchable, matching_matrix
from nearkin.search.segment import Recipe, _rebuilt
from nearkin.search.stack import Stack
from nearkin.search.tensor import device_of, off_device

_STATE_VERSION = 1


class Index(Searchable):
    """Exact nearest-neighbour search over the rows of a matrix.

    A search returns what a float64 scan of every row would, ordered by (distance, row number),
    whatever the engine, the threads, the device or the container. Many threads may search and
    edit at once: a search sees all of an edit or none of it.

    Parameters
    ----------
    X : array-like, SciPy sparse matrix or tensor of shape (n_rows, n_columns)
        The rows to search, of any real dtype. They are copied.
    metric : str or callable, default="euclidean"
        Any of scikit-learn's names, "gower", or a function of two rows. "euclidean", "cosine",
        "manhattan" and "chebyshev" are the fast ones.
    p : float, default=2
        The power of the "minkowski" metric.
    metric_params : dict, optional
        The metric's other parameters, such as Minkowski's weights `w`, or Gower's `categorical`
        columns and `ranges`.
    engine : str, default="auto"
        How to search: "tiled", "quantized", "tree", "projected", "inverted", "scan" or "torch".
        `repr(index)` shows what "auto" chose.
    device : str or torch.device, optional
        Where to search, such as "cuda". By default, where `X` is.
    n_jobs : int, optional
        The number of threads. By default all cores, within joblib's and threadpoolctl's limits.

    Examples
    --------
    >>> index = Index([[0, 0], [3, 4], [6, 8]])
    >>> index.search([[3, 4]], k=2)
    (array([[0., 5.]]), array([[1, 0]]))
    """

    _corpus: Stack

    def __init__(
        self,
        X: Any,
        metric: str | Callable[..., float] = "euclidean",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        engine: str = "auto",
        device: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        if device is None and engine in ("auto", "torch"):
            device = device_of(X)
        recipe = Recipe(metric, p, with_ranges(metric, metric_params, X), engine, device, n_jobs)
        self._start_from(Stack.of(X, recipe), device_of(X))

    def __repr__(self) -> str:
        stack = self._corpus
        engines = "".join(f", on the {each.lazy.name} engine" for each in stack.segments[:1])
        return f"<Index of {len(stack):,} x {stack.width:,} by {stack.recipe.metric.name}{engines}>"

    def __copy__(self) -> Self:
        """A copy that shares the engines, and is edited apart."""
        twin = object.__new__(type(self))
        twin._start_from(self._corpus, self._input_device)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        stack = self._corpus
        return {
            "version": _STATE_VERSION,
            "arguments": stack.recipe.arguments(),
            "no_rows": stack.blank,
            "segments": [(off_device(e.stored.array), e.numbers, e.alive) for e in stack.segments],
            "next_number": stack.n_numbers,
            "input_device": self._input_device,
        }

    def __setstate__(self, state: dict[str, Any] | tuple[Stack, Any]) -> None:
        if isinstance(state, tuple):  # From before the state had a version.
            return self._start_from(*state)
        if state["version"] > _STATE_VERSION:
            raise NearkinError(
                f"This index was pickled by a newer nearkin, as version {state['version']}, and "
                f"this one reads up to {_STATE_VERSION}. Upgrade nearkin, or build the index again."
            )
        recipe = Recipe(*state["arguments"])
        segments = tuple(_rebuilt(rows, recipe, *rest) for rows, *rest in state["segments"])
        stack = Stack(recipe, state["no_rows"], segments, state["next_number"])
        return self._start_from(stack, state["input_device"])

    def _start_from(self, stack: Stack, device: Any) -> None:
        self._corpus, self._input_device, self._editing = stack, device, Lock()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the index, with its edits, to one file. An old one is replaced whole or not at all.

        Parameters
        ----------
        path : str or path
            Where to write it.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Index([[0, 0], [3, 4]]).save(f"{folder}/points.index")
        ...     len(Index.load(f"{folder}/points.index"))
        2
        """
        write_stack(Path(path).expanduser(), self._corpus)

    @classmethod
    def load(cls, path: str | PathLike[str], mmap: bool = False) -> Self:
        """Open an index that `save` wrote. It searches on the CPU.

        Parameters
        ----------
        path : str or path
            The file.
        mmap : bool, default=False
            Leave dense rows in the file, and read them as they are needed. An index on the
            "quantized" engine then opens at once, and may be larger than memory. The checksum of
            the large arrays is not verified.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Index([[0, 0], [3, 4]]).save(f"{folder}/points.index")
        ...     Index.load(f"{folder}/points.index", mmap=True).search([[3, 3]], k=1)[1]
        array([[1]])
        """
        index = object.__new__(cls)
        index._start_from(read_stack(Path(path).expanduser(), mapped=mmap), None)
        return index

    def add(self, X: Any) -> Ints:
        """Store more rows.

        Parameters
        ----------
        X : array-like, SciPy sparse matrix or tensor of shape (n_new_rows, n_columns)
            The new rows. They are copied.

        Returns
        -------
        ndarray of int64
            Their row numbers. A number is never given twice.

        Examples
        --------
        >>> Index([[0, 0], [3, 4]]).add([[6, 8]])
        array([2])
        """
        more = matching_matrix(self._corpus, X, "X")
        with self._editing:
            first = self._corpus.n_numbers
            if len(more):
                self._corpus = self._corpus.plus(more)
        return np.arange(first, first + len(more), dtype=np.int64)

    def remove(self, rows: Any) -> None:
        """Forget some rows. The others keep their numbers.

        Parameters
        ----------
        rows : int, or array-like or set of int
            Their row numbers. If one is not in the index, none is removed.

        Examples
        --------
        >>> index = Index([[0, 0], [3, 4], [6, 8]])
        >>> index.remove([1])
        >>> index.search([[4, 4]], k=2)[1]
        array([[2, 0]])
        """
        numbers = np.asarray(off_device(list(rows) if isinstance(rows, Set) else rows)).ravel()
        if numbers.size and numbers.dtype.kind not in "iu":
            raise NearkinError(
                f"rows holds {numbers.dtype} values. Give row numbers; from a mask, "
                "np.flatnonzero(mask) makes them."
            )
        with self._editing:
            self._corpus = self._corpus.minus(numbers.astype(np.int64))


def closed_up(index: Index, without: Ints) -> Index:
    """A copy without these rows, and the rest numbered from 0. It shares the engines."""
    edited = copy(index)
    edited._corpus = index._corpus.minus(without).renumbered()
    return edited
