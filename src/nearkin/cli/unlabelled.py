"""The commands that need no target: `similar`, `outliers` and `impute`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, cast

from cyclopts import Parameter

from nearkin.cli import flags, terminal
from nearkin.cli.files import check_output, check_report, deliver, reporting, source
from nearkin.cli.findings import MOST_FINDINGS
from nearkin.errors import NearkinError
from nearkin.plain_text import aligned
from nearkin.wording import counted, figure

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.options import Distance
    from nearkin.unlabelled.filling import ColumnError
    from nearkin.unlabelled.source import Source

_WEIGHT = "COLUMN=N, as in area=3"


def similar(
    *data: flags.Data,
    queries: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    k: Annotated[int, Parameter(name=["--k", "-k"])] = 5,
    weight: tuple[str, ...] = (),
    same: str | None = None,
    before: str | None = None,
    embed: str | None = None,
    output: flags.Rows = None,
    kind: flags.Kinds = (),
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    columns: flags.Columns = flags.Columns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """List the rows that are most like each row, and what they have in common.

    Args:
        data: Files to join by column name, a folder of documents, or - for standard input.
        queries: Find neighbours for the rows of this file, and not for the data's own.
        k: How many to find for each. 5 by default.
        weight: COLUMN=N: count a column as N columns. Repeat it for several.
        same: Compare a row only with rows that share its value in this column.
        before: Compare a row only with rows that are earlier by this column.
        embed: Compare texts by this sentence-transformers model. Needs the embed extra.
    """
    check_output(output, None, *data, queries, embed)
    try:
        weights = {name: float(n) for name, n in flags.pairs("--weight", weight, _WEIGHT).items()}
    except ValueError:
        raise NearkinError(f"Each --weight is {_WEIGHT}.") from None
    to_screen = output is None and sys.stdout.isatty()
    with nullcontext() if to_screen else terminal.progress("Reading"):
        from nearkin.model.options import core_limit
        from nearkin.unlabelled.similarity import SimilarRows

        with core_limit(threads):
            given = source_of(data, kind, columns, reading, same=same, before=before)
            search = SimilarRows.of(given, queries, k, weights, embed)
            terminal.note(*dict.fromkeys(search.stored.notes + search.asked.notes))
            terminal.warn(search.warnings())
            deliver((lines for _, lines in search.batches()), output, as_json)


def outliers(
    *data: flags.Data,
    output: flags.Rows = None,
    report: flags.Report = None,
    kind: flags.Kinds = (),
    seed: int = 0,
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    columns: flags.Columns = flags.Columns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Score how odd each row is, flag the outliers, and say why.

    Args:
        data: Files to join by column name, a folder of documents, or - for standard input.
        seed: Fixes the samples that rows are measured against.
    """
    check_output(output, None, *data)
    check_report(report, {"--output": output}, *data)
    with terminal.progress("Reading"):
        from nearkin.model.options import core_limit
        from nearkin.model.prediction.columns import beside
        from nearkin.reading import cells_for
        from nearkin.unlabelled.anomalies import outlier_columns
        from nearkin.unlabelled.source import WholeTable

        with core_limit(threads):
            whole = WholeTable.read(source_of(data, kind, columns, reading))
            ours, table = outlier_columns(whole, seed), whole.table
    terminal.note(*table.notes)
    terminal.warn(whole.warnings)
    rows, flagged = beside(cells_for(table, output), ours), int(ours["outlier"].sum())
    deliver([rows], output, as_json, outliers=flagged)
    if not as_json:
        scored = ours[whole.rows].with_columns(id=whole.dataset.ids)
        terminal.remark(_about_outliers(scored), aside=output is None)
    if report:
        with reporting(report):
            from nearkin.report import write_outlier_report

            write_outlier_report(whole, ours, report)


def impute(
    *data: flags.Data,
    output: flags.Rows = None,
    kind: flags.Kinds = (),
    distance: str = "auto",
    seed: int = 0,
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    columns: flags.Columns = flags.Columns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Fill the gaps from similar rows, and say how far to trust each column's fills.

    Args:
        data: Files to join by column name, or - for standard input.
        distance: plain is quicker; auto (default) also learns a distance for each column.
        seed: Fixes the hidden cells and all other chance.
    """
    check_output(output, None, *data)
    with terminal.progress("Reading"):
        from nearkin.model.options import FitOptions, core_limit
        from nearkin.unlabelled.imputation import Imputation

        options = FitOptions(distance=cast("Distance", distance), seed=seed)
        with core_limit(threads):
            done = Imputation.of(source_of(data, kind, columns, reading), options)
    terminal.note(*done.table.notes)
    terminal.warn(done.warnings)
    deliver([done.rows_for(output)], output, as_json, columns=list(map(asdict, done.errors)))
    if not as_json:
        terminal.remark(_about_fills(done.errors), aside=output is None)


def source_of(
    data: tuple[str, ...],
    kind: tuple[str, ...],
    columns: flags.Columns,
    reading: flags.Reading,
    **roles: Any,
) -> Source:
    from nearkin.model.options import Roles
    from nearkin.reading import ReadOptions
    from nearkin.unlabelled.source import Source

    how, parts = ReadOptions(**reading.keywords()), Roles(**columns.keywords(), **roles)
    return Source(source(data), how, parts, flags.kinds(kind))


def _about_outliers(rows: pl.DataFrame) -> Iterator[str]:
    odd = rows.filter("outlier").sort("outlier_score", descending=True, maintain_order=True)
    yield f"Outliers: {len(odd):,} of {counted(len(rows), 'row')}. A score of 1 is usual."
    if len(odd):
        first = odd["id", "outlier_score", "reason"][:MOST_FINDINGS].rows()
        lines = [(id, f"{score:.2f}", reason) for id, score, reason in first]
        yield from aligned([("id", "score", "reason"), *lines], "lrl", widest=200)


def _about_fills(errors: list[ColumnError]) -> Iterator[str]:
    if not errors:
        yield "No gap was filled."
        return

    def shown(error: float | None, unit: str) -> str:
        if error is None:
            return ""
        return f"{error:.1%} wrong" if unit == "share" else f"{figure(error)} {unit}".strip()

    lines = [
        (e.column, f"{e.filled:,}", e.method, shown(e.error, e.unit), shown(e.plain_error, e.unit))
        for e in errors
    ]
    heads = "column", "filled", "from", "neighbours' error", "plain fill's error"
    yield from aligned([heads, *lines], "lrlrr")
    yield "The errors are on known cells that were hidden. For amounts they are root mean squares."
