"""PyTorch. Tensors in and out are here, which imports it only once a caller has shown a tensor.

fused/      the whole search on an NVIDIA GPU, for Euclidean and cosine distance
resident    rows and results that stay on such a device
engine      a screen that runs on any device, and leaves the finish to the CPU
own_thread  the thread that it runs on
devices     finding a device, and what it can be trusted with
"""

import os
import sys
from typing import Any

from scipy import sparse


def device_of(given: Any) -> Any:
    """The device of a tensor, and None for anything else."""
    torch = sys.modules.get("torch")
    return given.device if torch is not None and isinstance(given, torch.Tensor) else None


def could_fuse(device: Any) -> bool:
    """Whether Triton's kernels are for such a device. Under its interpreter, the CPU is one."""
    is_interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    return device.type == "cuda" or (device.type == "cpu" and is_interpreted)


def could_stay(given: Any) -> bool:
    """Whether this is a plain table of real numbers, in a tensor on such a device."""
    if (device := device_of(given)) is None or not could_fuse(device):
        return False
    is_real = not (given.is_complex() or given.is_quantized or given.is_nested)
    return (
        is_real
        and given.layout == sys.modules["torch"].strided
        and given.ndim == 2
        and all(given.shape)
    )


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
    """Numbers as a tensor on the device. With no device, or no numbers, an array."""
    if (home := device_of(array)) is not None:
        return array if home == device else on_device(off_device(array), device)
    if device is None or array.dtype.kind not in "biuf":
        return array
    import torch

    # Labels keep the caller's dtype, which may be one that PyTorch knows by another spelling.
    native = f"{array.dtype.kind}{min(array.itemsize, 8)}"
    tensor = torch.from_numpy(array.astype(native, copy=False).view(native))
    return tensor if device.type == "mps" else tensor.to(device)  # MPS has no float64.
