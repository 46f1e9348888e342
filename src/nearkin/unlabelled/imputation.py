"""`impute`: filling gaps from the neighbours that have the value."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import listing
from nearkin.learn.arrays import Bools
from nearkin.model.options import (
    Distance,
    FitOptions,
    Goal,
    Roles,
    core_limit,
    listed,
    read_options,
)
from nearkin.model.prediction.columns import beside
from nearkin.model.roles import columns_wanted
from nearkin.model.targets.classes import MOST_CLASSES
from nearkin.model.training.parallel import run_fits
from nearkin.reading import Kind, Output, Table, as_output, cells_for, check_output, read_table
from nearkin.reading.columns.numbers import without_markers
from nearkin.reading.text import quantities
from nearkin.reading.writing import check_format
from nearkin.spelling import warn
from nearkin.unlabelled.filling import ColumnError, Filling
from nearkin.unlabelled.scales import scale_for
from nearkin.unlabelled.source import Source, WholeTable


def impute(
    data: Any,
    *,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    distance: Distance = "auto",
    seed: int = 0,
    return_errors: bool = False,
    threads: int | None = None,
    output: Output = "polars",
    **reading: Any,
) -> Any:
    """Every row of `data` with its gaps filled, plus the names of the columns that were `imputed`.

    Numbers, categories and dates are filled. Every other cell comes back as it was given.

    Parameters
    ----------
    data : path, list of paths, frame, array or list of dicts
        Anything that `nearkin.read` takes.
    drop, features, id_column, kind
        As in `nearkin.train`. A column that is left out is neither used nor filled.
    distance : {"auto", "plain", "learned"}
        "plain" is quicker, and "auto" also learns a distance for each column that it fills.
    seed : int
        Fixes the hidden cells and all other chance.
    return_errors : bool
        Also return a frame of each filled column's `error` on hidden cells, and the `plain_error`
        of its median or commonest value.
    threads : int, optional
        Use at most this many cores.
    output : {"polars", "pandas"}
        The kind of frame to return. A pandas frame has the index of `data`.
    **reading
        The other keywords of `nearkin.read`.

    Examples
    --------
    >>> import nearkin
    >>> homes = {"town": ["Ely", "Rye"] * 20, "rent": [None, 900] + [600, 900] * 19}
    >>> nearkin.impute(homes).row(0)
    ('Ely', 600, 'rent')
    """
    check_output(output)
    roles = Roles(listed(drop), listed(features), id_column)
    source = Source(data, read_options(reading, impute), roles, kind)
    with core_limit(threads):
        done = Imputation.of(source, FitOptions(distance=distance, seed=seed))
    warn(done.warnings)
    changed, rows = [each.column for each in done.errors], beside(done.cells, done.imputed)
    rows = as_output(rows, output, data, table=done.table, passes_cells=True, changed=changed)
    errors = pl.DataFrame(list(map(asdict, done.errors)), schema=list(ColumnError.__annotations__))
    return (rows, as_output(errors, output)) if return_errors else rows


@dataclass(frozen=True)
class Imputation:
    """`cells` are the table's, filled in."""

    table: Table
    cells: pl.DataFrame
    imputed: pl.DataFrame
    errors: list[ColumnError]
    warnings: list[str]

    @classmethod
    def of(cls, source: Source, options: FitOptions) -> Self:
        whole = WholeTable.read(source)
        table, dataset, rows = whole.table, whole.dataset, whole.rows
        kinds, jobs, unfilled = {each.name: each.kind for each in table.layout.columns}, [], []
        for values in dataset.features:
            if not len(gaps := np.flatnonzero(_are_gaps(table, values.name)[rows])):
                continue
            kind = kinds[values.name]
            is_few = kind == "category" and values.n_unique() <= MOST_CLASSES
            if is_few or kind in ("number", "date"):
                scale = scale_for(values, table.cells[values.name].gather(rows))
                jobs.append(partial(Filling.of, dataset, scale, gaps, options))
            else:
                unfilled.append(values.name)
        fillings: list[Filling] = run_fits(jobs) if jobs else []

        cells, names = table.cells, pl.repeat("", len(table.cells), eager=True)
        for each in fillings:
            name, gaps, sources = each.scale.name, rows[each.gaps], np.arange(len(cells))
            sources[gaps] = len(cells) + np.arange(len(gaps))
            both = pl.concat([cells[name], each.scale.cells(each.targets)])
            cells = cells.with_columns(both.gather(sources))
            names = names.scatter(gaps, names.gather(gaps) + f"{name}, ")
        warnings, wanted = list(whole.warnings), columns_wanted(Goal(), source.roles, list(kinds))
        idle = (name for name, kind in kinds.items() if kind in ("empty", "id") and name in wanted)
        unfilled += [name for name in idle if table.values[name].gather(rows).has_nulls()]
        if unfilled:
            warnings.append(
                f"The gaps in {listing(unfilled)} were left. Only numbers, dates and categories "
                f"of up to {MOST_CLASSES:,} levels are filled, and only if some row has a value."
            )
        imputed = names.str.strip_suffix(", ").to_frame("imputed")
        return cls(table, cells, imputed, [each.errors for each in fillings], warnings)

    def rows_for(self, output: Path | None) -> pl.DataFrame:
        """A workbook's cells are typed by their values, so for one the fills are read too."""
        cells = self.cells
        if output and check_format(output) == ".xlsx":
            cells = cells_for(read_table(cells, layout=self.table.layout, keep_totals=True), output)
        return beside(cells, self.imputed)


def _are_gaps(table: Table, name: str) -> Bools:
    """A cell that could not be read is no gap. The user typed something there, which must stay."""
    is_gap, cells = table.values[name].is_null(), table.cells[name]
    if is_gap.any() and cells.dtype == pl.String:
        markers = next(each.missing for each in table.layout.columns if each.name == name)
        typed = quantities(cells, markers)
        numbers = typed.str.replace(",", ".").cast(pl.Float64, strict=False)
        is_marker = numbers.is_not_null() & without_markers(numbers, markers).is_null()
        is_gap &= typed.is_null() | is_marker
    elif cells.dtype.is_float():
        is_gap &= ~cells.is_infinite().fill_null(False)
    return is_gap.to_numpy()
