"""Finding a device, and what its arithmetic can be trusted with."""

import os
from importlib.util import find_spec
from typing import Any

import torch

from nearkin.errors import NearkinError
from nearkin.search.tensor import could_fuse


def find_device(name: Any) -> torch.device:
    """The device with its number filled in, since each thread has a default of its own."""
    try:
        device = torch.device("cpu" if name is None else name)
    except (RuntimeError, TypeError) as error:
        raise NearkinError(
            f"There is no device called {name!r}. Give one such as cpu, cuda, cuda:1 or mps."
        ) from error
    if device.type == "cpu":
        return device
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    count = torch.accelerator.device_count() if accelerator else 0
    if accelerator is None or device.type != accelerator.type or (device.index or 0) >= count:
        present = [f"{accelerator.type}:{n}" for n in range(count)] if accelerator else []
        raise NearkinError(
            f"The device {str(name)!r} is not available: PyTorch {torch.__version__} finds only "
            f"{', '.join(['cpu', *present])} here. Choose one of those, or leave the device out."
        )
    return torch.empty(0, device=device).device


def can_fuse(device: torch.device) -> bool:
    """Whether the fused search runs on this device, and has been seen to be exact there."""
    if not could_fuse(device) or find_spec("triton") is None:
        return False
    # Its proof is for NVIDIA's tensor cores, which Triton drives from this generation on.
    if device.type == "cuda" and (
        torch.version.hip or torch.cuda.get_device_capability(device) < (8, 0)
    ):
        return False
    from nearkin.search.tensor.fused.self_check import passes

    return passes(device)


def product_dtype(device: torch.device) -> torch.dtype:
    """float32, unless the caller has let its matrix products round to TF32 or bfloat16.

    That setting belongs to the whole process, so it is not ours to change. It leaves float64 alone.
    """
    # NVIDIA's libraries read this themselves, and PyTorch's setting does not show it.
    if device.type == "cuda" and os.environ.get("NVIDIA_TF32_OVERRIDE", "0") != "0":
        return torch.float64
    backend: Any = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    is_exact = device.type == "mps" or backend.matmul.fp32_precision in ("none", "ieee")
    return torch.float32 if is_exact else torch.float64


def cdist_holds_every_gap(device: torch.device) -> bool:
    """Whether `torch.cdist` subtracts by broadcasting, into rows by queries by columns."""
    return device.type == "mps"


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's allocator has an error class of its own: the CPU, MPS and cuBLAS have none."""
    signs = ("out of memory", "can't allocate memory", "Invalid buffer size", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
