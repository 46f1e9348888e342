"""Rows that half precision gets wrong. The first few of each are taken as the queries."""

import numpy as np


def _shell(rng, rows):
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows[:8] *= 1e-4
    return rows


def _wild(rng, rows):
    rows[[2, 20, 21, 22], 0] = 1e30, 1e30, -1e12, 1e5
    rows[[3, 23]] *= 100
    return rows


def _past_the_edge(rng, rows):
    """Queries just inside float16's range, and rows beyond it that clamping puts beside them."""
    rows[:, 0] = rng.uniform(-0.45, 0.45, len(rows))
    rows[:, 1:] *= 0.01
    rows[:4, 0], rows[20:24, 0] = [15, 63.5, 127.5, 255], [1e3, 1e4, 1e5, 1e6]
    return rows


def _sentinels(rng, rows):
    rows[15::10, 0] = 2**31 - 1
    return rows


def _mostly_zero(rng, rows):
    rows *= rng.random(rows.shape) < 0.15
    rows[[1, 30, 31]] = 0
    return rows


HARD = {
    "normal": lambda rng, rows: rows,
    "ties": lambda rng, rows: rows.round(),
    "copies": lambda rng, rows: rows[rng.integers(20, size=len(rows))],
    "near copies": lambda rng, rows: rows[rng.integers(20, size=len(rows))] + 1e-3 * rows,
    "all equal": lambda rng, rows: np.ones_like(rows),
    "huge offset": lambda rng, rows: rows + 1e13,
    "far clusters": lambda rng, rows: rows + 3000 * np.sign(rows[:, :1]),
    "huge": lambda rng, rows: rows * 1e150,
    "squares underflow": lambda rng, rows: rows * 1e-162,
    "subnormal": lambda rng, rows: rows * 1e-320,
    "every size": lambda rng, rows: rows * 10 ** rng.uniform(-12, 12, (len(rows), 1)),
    "thin shell": _shell,
    "wild outliers": _wild,
    "past the edge": _past_the_edge,
    "sentinels": _sentinels,
    "mostly zero": _mostly_zero,
}


def hard_rows(kind, n_rows, width, n_queries=8):
    rng = np.random.default_rng(width)
    rows = HARD[kind](rng, rng.normal(size=(n_rows + n_queries, width)))
    return rows[n_queries:], rows[:n_queries]
