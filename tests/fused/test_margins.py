"""The proof's two claims, pair by pair, with the worst sums that it allows a tensor core."""

import numpy as np
import pytest

from tests import oracle
from tests.fused.hard_rows import HARD, hard_rows


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("width", [1, 5, 40])
@pytest.mark.parametrize("kind", HARD)
def test_no_row_that_matters_falls_below_a_limit(torch, device, kind, width, metric):
    from nearkin.search.tensor.fused.exact import Rows
    from nearkin.search.tensor.fused.margins import Frame, Margins

    X, Q = hard_rows(kind, 400, width)
    rows, queries = (
        Rows.of(torch.tensor(each, device=device), as_units=metric == "cosine") for each in (X, Q)
    )
    frame = Frame.of(rows)
    b, a = frame.packed(rows, 2**20), frame.packed(queries, 2**20)
    margins = Margins(frame, a)
    products = b.halves[: len(X)].double() @ a.halves[: len(Q)].double().T
    scores = products - b.squares[:, None] / 2
    sizes = (b.squares[:, None] * a.squares).sqrt() + b.squares[:, None] / 2
    errors = (1.5 * width + 4) * 2.0**-23 * sizes
    lowest, highest = (scores - errors).float(), (scores + errors).float()

    distances, order = oracle.search(X, Q, len(X), metric)
    by_row = np.take_along_axis(distances, order.argsort(axis=1), axis=1).T
    exact = torch.tensor(by_row, device=device)
    assert (lowest >= margins.limits_within(exact)).all()
    # A row's own score must admit whatever is as near as that row.
    near = ~b.is_far
    assert (margins.limits_to_match(highest[near]) <= margins.limits_within(exact[near])).all()
