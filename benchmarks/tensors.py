"""Tensors in and out, beside the ways that PyTorch users search.

    python -m benchmarks.tensors [--device mps]

A time is build plus search, for k=10. The blocked peers are timed at their best block.
"""

import argparse

import torch

from benchmarks.timing import best_time, duration, machine, print_table
from nearkin import Index

K = 10
QUERIES_FOR_THE_LOOP = 50


def sorting_loop(X, Q, p):
    return torch.stack([torch.sort(torch.linalg.norm(X - q, p, dim=1)).indices[:K] for q in Q])


def blocked_cdist(X, Q, p, block):
    return torch.cat([torch.cdist(q, X, p).topk(K, largest=False).indices for q in Q.split(block)])


def matmul_search(X):
    squares = (X * X).sum(dim=1)

    def search(Q, k, block):
        scores = (torch.addmm(squares, q, X.T, alpha=-2) for q in Q.split(block))
        return torch.cat([each.topk(k, largest=False).indices for each in scores])

    return search


def blocked_matmul(X, Q, _, block):
    return matmul_search(X)(Q, K, block)


def seconds(search):
    # Bringing the rows to the CPU waits for the device to finish.
    return best_time(lambda: search().cpu(), repeats=3)[0]


def line(device, n_rows, width, n_queries, metric):
    torch.manual_seed(0)
    X, Q = torch.randn(n_rows, width, device=device), torch.randn(n_queries, width, device=device)
    p = 1 if metric == "manhattan" else 2
    found = [Index(X, metric, engine=name).search(Q[:64], K) for name in ("torch", "scan", "auto")]
    assert all(
        torch.equal(*pair) for other in found[1:] for pair in zip(found[0], other, strict=True)
    )

    def ours(engine):
        return seconds(lambda: Index(X, metric, engine=engine).search(Q, K)[1])

    def blocked(peer):
        return min(seconds(lambda block=block: peer(X, Q, p, block)) for block in (32, 256, 1024))

    default, tensor = ours("auto"), ours("torch")
    few = Q[:QUERIES_FOR_THE_LOOP]
    loop = seconds(lambda: sorting_loop(X, few, p)) * n_queries / len(few)
    ratios = loop / default, blocked(blocked_cdist) / tensor
    by_product = f"{blocked(blocked_matmul) / tensor:.1f}" if p == 2 else ""
    work = f"{n_rows:,} x {width}, {n_queries:,} queries, {metric}"
    return [
        work,
        duration(default),
        f"{ratios[0]:.0f}",
        duration(tensor),
        f"{ratios[1]:.1f}",
        by_product,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    shapes = [
        (5_197, 11, 1_300, "euclidean"),
        (200_000, 16, 2_000, "euclidean"),
        (100_000, 128, 2_000, "euclidean"),
        (50_000, 32, 1_000, "manhattan"),
    ]
    print(f"{machine()}, PyTorch {torch.__version__} on {device}\n")
    heading = ["Work", "Default engine", "Times as fast as the loop", "Tensor engine"]
    heading += ["Times as fast as `cdist`", "As `matmul`"]
    print_table(heading, [line(device, *shape) for shape in shapes])


if __name__ == "__main__":
    main()
