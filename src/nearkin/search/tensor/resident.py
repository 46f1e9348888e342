"""Rows and results that stay on a device, and the little that an index does to them there."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from scipy import sparse

from nearkin.search.table import ABSENT
from nearkin.search.tensor.devices import is_out_of_memory

Made = TypeVar("Made")


def unless_full(make: Callable[[], Made]) -> Made | None:
    """None if the device has no room for it."""
    try:
        return make()
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        return None


def uploaded(array: np.ndarray, device: torch.device, dtype: Any = None) -> torch.Tensor:
    # PyTorch takes no array that is read-only, or that runs backwards.
    plain = np.require(array, dtype or array.dtype.newbyteorder("="), ["C", "W"])
    return torch.from_numpy(plain if min(plain.strides) >= 0 else plain.copy()).to(device)


def as_rows(rows: Any, device: torch.device, *, copy: bool = False) -> torch.Tensor:
    """In C order, and as float32 if that holds their values, or else as float64."""
    is_tensor = isinstance(rows, torch.Tensor)
    is_float = rows.is_floating_point() if is_tensor else rows.dtype.kind == "f"
    is_single = rows.dtype.itemsize <= (4 if is_float else 2)
    if not is_tensor:
        rows = rows.toarray() if sparse.issparse(rows) else rows
        return uploaded(rows, device, np.float32 if is_single else np.float64)
    dtype = torch.float32 if is_single else torch.float64
    moved = rows.detach().to(device, dtype, copy=copy, memory_format=torch.contiguous_format)
    return moved.contiguous()


def with_magnitude(rows: torch.Tensor, *, copy: bool) -> tuple[torch.Tensor, float] | None:
    """The rows where they are, and their largest absolute value. None if there is no room."""

    def taken_in() -> tuple[torch.Tensor, float]:
        own = as_rows(rows, rows.device, copy=copy)
        return own, float(torch.stack(own.aminmax()).abs().max())

    return unless_full(taken_in)


def stacked(arrays: Sequence[Any]) -> torch.Tensor | None:
    """On the device of the first, which is a tensor. None if there is no room."""
    return unless_full(lambda: torch.cat([as_rows(each, arrays[0].device) for each in arrays]))


def nearest_of(parts: Sequence[Any], k: int) -> Any:
    """As in `table`. Each part has higher row numbers than the last, so a stable sort will do."""
    if len(parts) == 1:
        return parts[0]
    distances, rows = (torch.cat(side, dim=1) for side in zip(*parts, strict=True))
    best = distances.argsort(dim=1, stable=True)[:, :k]
    return distances.gather(1, best), rows.gather(1, best)


def numbered(places: torch.Tensor, numbers: slice | np.ndarray) -> torch.Tensor:
    """The row numbers of a segment's places."""
    is_absent = places == ABSENT
    if isinstance(numbers, slice):
        return places + ~is_absent * int(numbers.start)
    found = uploaded(numbers, places.device)[places.masked_fill(is_absent, 0)]
    return found.masked_fill_(is_absent, ABSENT)
