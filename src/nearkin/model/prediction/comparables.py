"""Explanations as a table: a line for each row and each of its voters."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.model.export import free_name, own_columns
from nearkin.model.prediction.columns import answer_columns
from nearkin.model.prediction.explanations import chosen_rows
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.prediction.voter_table import voter_tables
from nearkin.model.state import State

_OURS = "row", "prediction", "rank", "id", "label", "share", "distance"


def comparables(
    state: State, inputs: pl.DataFrame, row: int | None, most: int | None
) -> Iterator[pl.DataFrame]:
    """In batches. A row with no eligible neighbour has one line, which is empty but for `row`."""
    rows, predictor, own = chosen_rows(inputs, row, most), state.predictor, own_columns(state)
    inputs, taken = inputs[rows.start : rows.stop], [*_OURS, *own.columns]
    own = own.rename(
        {n: free_name(n, taken, "neighbor_") for n in own.columns if n.casefold() in _OURS}
    )
    for span, batch, found in voter_tables(predictor, inputs, most):
        predictions = answer_columns(state, batch, PredictOptions())["prediction"]
        asked = pl.DataFrame({"row": np.array(rows[span]), "prediction": predictions})
        voters = {
            "row": rows[span].start + found.queries,
            "rank": found.ranks + 1,
            "id": state.ids.gather(found.rows),
            "label": state.target.named(predictor.voters.targets[found.rows]),
            "share": found.shares,
            "distance": found.distances(predictor, inputs[span]),
        }
        lines = pl.DataFrame(voters).hstack(own[found.rows])
        yield asked.join(lines, on="row", how="left", maintain_order="left_right")
