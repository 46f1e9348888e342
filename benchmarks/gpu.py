"""The fused search beside `matmul` plus `topk`, in float32 and in inexact float16. Search only.

    python -m benchmarks.gpu [--profile] [--peak TFLOPS]

The rows are on the GPU, and so are the answers. Each peer is timed at its best block of queries,
and float32 also with TF32 products. `--share 0.001 --device cpu`, with TRITON_INTERPRET=1, only
shows that it runs.
"""

import argparse
import time
from contextlib import suppress
from functools import partial

import torch

from benchmarks.tensors import matmul_search
from benchmarks.timing import duration, print_table
from nearkin import Index

N_QUERIES, N_CHECKED = 10_000, 32
# Rows, columns, k, and the targets over float32 and over float16.
LINES = [
    (1_000_000, 128, 10, 8, 4),
    (1_000_000, 128, 100, 5, 3),
    (1_000_000, 16, 10, 8, 5),
    (500_000, 768, 10, 6, 1.5),
]
BLOCKS = 64, 256, 1024, 2500, 10_000


def seconds(work, device, repeats=3):
    """The best of a few runs, after one that compiles."""
    times = []
    for _ in range(1 + repeats if device == "cuda" else 1):
        began = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return min(times)


def by_matmul(X, Q, k, device):
    search, times = partial(matmul_search(X), Q, k), []
    for block in BLOCKS:
        with suppress(torch.OutOfMemoryError):
            times.append(seconds(partial(search, block), device, repeats=2))
    torch.cuda.empty_cache()
    return min(times)


def matrix_rate(device, side):
    """Of a large float16 product, in operations a second."""
    square = torch.randn(side, side, dtype=torch.float16, device=device)
    return 2 * side**3 / seconds(lambda: square @ square, device, repeats=10)


def line(n_rows, width, k, *targets, options, peak):
    device, n_queries = options.device, max(1, int(N_QUERIES * options.share))
    n_rows = int(n_rows * options.share)
    X, Q = torch.randn(n_rows, width, device=device), torch.randn(n_queries, width, device=device)
    index = Index(X, engine="torch")
    assert "fused" in repr(index), index
    expected = Index(X.cpu(), engine="scan").search(Q[:N_CHECKED].cpu(), k)
    for found, wanted in zip(index.search(Q, k), expected, strict=True):
        assert torch.equal(found[:N_CHECKED].cpu(), wanted)
    ours = seconds(lambda: index.search(Q, k), device)
    if options.profile:
        with torch.profiler.profile() as profile:
            index.search(Q, k)
        print(profile.key_averages().table(sort_by="self_device_time_total", row_limit=12))

    peers = []
    for precision, dtype in ("highest", torch.float), ("high", torch.float), ("high", torch.half):
        torch.set_float32_matmul_precision(precision)
        peers.append(by_matmul(X.to(dtype), Q.to(dtype), k, device))
    single, rounded, half = peers

    def against(peer, target):
        return duration(peer), f"{peer / ours:.1f} ({target}{', missed' * (peer / ours < target)})"

    share = f"{2 * n_rows * width * n_queries / ours / peak:.0%}"
    cells = *against(single, targets[0]), duration(rounded), *against(half, targets[1])
    return [f"{n_rows:,} x {width}, k={k}", duration(ours), share, *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--share", type=float, default=1, help="of the rows and the queries")
    parser.add_argument("--peak", type=float, help="by default, the rate of a large product")
    parser.add_argument("--profile", action="store_true", help="list the slowest kernels")
    options = parser.parse_args()
    if (on_gpu := options.device == "cuda") and not torch.cuda.is_available():
        print("Skipped: PyTorch finds no NVIDIA GPU.")
        return
    torch.manual_seed(0)
    peak = (options.peak or 0) * 1e12 or matrix_rate(options.device, 8192 if on_gpu else 64)
    card = torch.cuda.get_device_name() if on_gpu else "The CPU"
    print(f"{card}, {peak / 1e12:.0f} TFLOPS in float16; PyTorch {torch.__version__}\n")
    heading = ["Work", "nearkin", "Of the matrix rate", "float32", "Times as fast (target)"]
    heading += ["TF32", "float16", "Times as fast (target)"]
    print_table(heading, [line(*each, options=options, peak=peak) for each in LINES])


if __name__ == "__main__":
    main()
