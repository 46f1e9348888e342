"""`outliers`: the rows that are unlike the rest."""

import logging
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.files import check_page
from nearkin.model.options import Roles, check_count, core_limit, listed, read_options
from nearkin.model.outlier_scores import score_outliers
from nearkin.model.prediction.columns import beside
from nearkin.reading import Kind, Output, as_output, check_output
from nearkin.spelling import warn
from nearkin.unlabelled.reasons import reasons
from nearkin.unlabelled.source import Source, WholeTable

_log = logging.getLogger(__name__)


def outliers(
    data: Any,
    *,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    seed: int = 0,
    report: str | PathLike[str] | None = None,
    threads: int | None = None,
    output: Output = "polars",
    **reading: Any,
) -> Any:
    """Every row of `data`, plus its `outlier_score`, whether it is an `outlier`, and the `reason`.

    A score of 1 is usual, and higher is odder. How many rows are flagged depends on the data.

    Parameters
    ----------
    data : path, list of paths, frame, array or list of dicts
        Anything that `nearkin.read` takes.
    drop, features, id_column, kind
        As in `nearkin.train`.
    seed : int
        Fixes the samples that rows are measured against.
    report : path, optional
        Also write an HTML report to this file.
    threads : int, optional
        Use at most this many cores.
    output : {"polars", "pandas"}
        The kind of frame to return. A pandas frame has the index of `data`.
    **reading
        The other keywords of `nearkin.read`.

    Examples
    --------
    >>> import nearkin
    >>> areas = [40 + 25 * (n % 4) + n % 7 for n in range(60)]
    >>> homes = {"area": [*areas, 42], "rent": [*(10 * area for area in areas), 1150]}
    >>> nearkin.outliers(homes).filter("outlier")["area", "rent"].rows()
    [(42, 1150)]
    """
    check_output(output)
    check_page(report, data)
    roles = Roles(listed(drop), listed(features), id_column)
    with core_limit(threads):
        whole = WholeTable.read(Source(data, read_options(reading, outliers), roles, kind))
        ours, table = outlier_columns(whole, seed), whole.table
    if report is not None:
        from nearkin.report import write_outlier_report

        write_outlier_report(whole, ours, Path(report))
    warn(whole.warnings)
    return as_output(beside(table.cells, ours), output, data, table=table, passes_cells=True)


def outlier_columns(whole: WholeTable, seed: int) -> pl.DataFrame:
    dataset = whole.dataset
    check_count("--seed", seed, least=0)
    _log.info("Scoring %s rows", f"{len(dataset):,}")
    found, table = score_outliers(dataset, seed)
    _log.info("Finding reasons")
    why = np.full(len(dataset), "", object)
    why[found.flagged] = reasons(dataset, table, found.flagged)
    reason = pl.Series(why.tolist(), dtype=pl.String)
    ours = pl.DataFrame({"outlier_score": found.scores, "outlier": found.flagged, "reason": reason})
    return whole.spread(ours).with_columns(pl.col("outlier").fill_null(False))
