"""PyTorch: tensors in and out here, and in `engine` a screen that runs on any of its devices.

Nothing here imports PyTorch until a caller has shown a tensor or asked for the engine.
"""

import sys
from typing import Any

from scipy import sparse


def device_of(given: Any) -> Any:
    """The device of a tensor, and None for anything else."""
    torch = sys.modules.get("torch")
    return given.device if torch is not None and isinstance(given, torch.Tensor) else None


def off_device(given: Any) -> Any:
    """A tensor's values for NumPy or SciPy, uncopied if possible. Anything else passes as it is."""
    if device_of(given) is None:
        return given
    import torch

    tensor = given.detach().cpu()
    if tensor.is_floating_point() and tensor.itemsize < 4:  # NumPy lacks most of these.
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor.numpy(force=True)
    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((entries.values().numpy(), entries.indices().numpy()), entries.shape)


def on_device(array: Any, device: Any) -> Any:
    """An array of numbers as a tensor on the device. With no device, or no numbers, the array."""
    if device is None or array.dtype.kind not in "biuf":
        return array
    import torch

    # Labels keep the caller's dtype, which may be one that PyTorch knows by another spelling.
    native = f"{array.dtype.kind}{min(array.itemsize, 8)}"
    tensor = torch.from_numpy(array.astype(native, copy=False).view(native))
    return tensor if device.type == "mps" else tensor.to(device)  # MPS has no float64.
