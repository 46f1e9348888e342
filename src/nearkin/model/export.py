"""A model's stored rows, as a table that a person or `train` can read."""

from collections.abc import Collection

import numpy as np
import polars as pl

from nearkin.model.state import State

# A weight is stored as a ratio, and multiplying it back leaves noise in the last digits.
_WEIGHT_DIGITS = 14


def exported(state: State) -> pl.DataFrame:
    """Each row's id, its own columns, and its target: before binning, while that is known."""
    own, target, voters = own_columns(state), state.target, state.predictor.voters
    cells = target.named(voters.targets)
    if state.amounts is not None and (target.bins or not len(target.labels)):
        cells = as_typed(pl.Series(state.amounts))
    name = state.row_rules.id_column or free_name(
        state.ids.name, [*own.columns, target.column], "nearkin_"
    )
    others = (column for column in own if column.name != name)
    return pl.DataFrame([state.ids.alias(name), *others, cells.alias(target.column)])


def own_columns(state: State) -> pl.DataFrame:
    """All that is stored of the rows but their ids and targets, in the order of the data."""
    columns = {each.name: each for each in (*state.recipe.splitting.series, *state.inputs)}
    if name := state.row_rules.weight_column:
        weights = pl.Series(name, state.predictor.voters.weights * state.row_rules.weight_unit)
        columns.setdefault(name, weights.round_sig_figs(_WEIGHT_DIGITS))
    names = (each.name for each in state.layout.columns if each.name != state.target.column)
    return pl.DataFrame([as_typed(columns[name]) for name in names if name in columns])


def as_typed(values: pl.Series) -> pl.Series:
    """3 rather than 3.0, and days without their midnight, where the whole column allows."""
    if values.dtype.is_float():
        numbers = values.drop_nulls().to_numpy()
        if np.all((numbers == numbers.round()) & (np.abs(numbers) < 2**53)):
            return values.cast(pl.Int64)
    elif values.dtype == pl.Datetime and (values.dt.truncate("1d") == values).all():
        return values.cast(pl.Date)
    return values


def free_name(name: str, taken: Collection[str], prefix: str) -> str:
    """Without regard to case, which a spreadsheet or a database would not tell apart."""
    folded = {each.casefold() for each in taken}
    while name.casefold() in folded:
        name = prefix + name
    return name
