"""`dedupe`: the groups of rows in one list that are the same thing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.files import check_page
from nearkin.matching.answers import Answers
from nearkin.matching.grouping import Groups
from nearkin.matching.lists import List, read_lists, records_of
from nearkin.matching.pairing import Pairing, unpaired
from nearkin.matching.review import Comparison, check_review
from nearkin.model.decisions import check_share
from nearkin.model.options import Roles, core_limit, listed, read_options
from nearkin.model.prediction.columns import beside
from nearkin.reading import Kind, Output, as_output, check_output, write_table
from nearkin.spelling import warn
from nearkin.unlabelled.source import Source, doubts_in


def dedupe(
    data: Any,
    *,
    threshold: float = 0.5,
    examples: Any = None,
    review: str | PathLike[str] | None = None,
    same: str | None = None,
    embed: str | None = None,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    report: str | PathLike[str] | None = None,
    threads: int | None = None,
    output: Output = "polars",
    **reading: Any,
) -> Any:
    """Every row of `data`, plus its `cluster`, which is the id of its group's first row.

    `confidence` is the chance that a row belongs with its group, or that a lone row has none.

    Parameters
    ----------
    data : path, list of paths, frame or list of dicts
        Anything that `nearkin.read` takes.
    threshold : float
        Merge two groups from this chance up that they are one.
    examples : path or frame, optional
        Pairs with known answers, under `left_id`, `right_id` and `match` (yes or no). They are
        obeyed, and learned from.
    review : path, optional
        Write the least certain pairs to this file, to be answered and passed back as `examples`.
    same : str, optional
        Only rows that share their value in this column can be one thing.
    embed : str, optional
        Also compare rows by their meaning, with this sentence-transformers model.
    drop, features, id_column, kind
        As in `nearkin.train`.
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
    >>> firms = ["Ely Garden Centre Ltd", "Rye Motors", "ELY GARDEN CENTER LTD.", "Hythe Books"]
    >>> nearkin.dedupe({"firm": firms})["cluster"].to_list()
    [0, 1, 0, 3]
    """
    check_output(output)
    check_page(report, data, examples)
    check_review(review, examples, data)
    roles = Roles(listed(drop), listed(features), id_column, same=same)
    with core_limit(threads):
        source = Source(data, read_options(reading, dedupe), roles, kind)
        found = Duplicates.of(source, examples, embed, threshold)
    if review is not None:
        write_table([found.comparison.review()], Path(review))
    if report is not None:
        from nearkin.report import write_dedupe_report

        write_dedupe_report(found, Path(report))
    warn(found.warnings())
    table = found.rows.table
    return as_output(
        beside(table.cells, found.columns()), output, data, table=table, passes_cells=True
    )


@dataclass(frozen=True)
class Duplicates:
    rows: List
    pairings: list[Pairing]
    answers: Answers
    groups: Groups

    @classmethod
    def of(cls, source: Source, examples: Any, embed: str | None, threshold: float) -> Self:
        check_share("--threshold", threshold, example=0.5)
        (rows,) = read_lists(source)
        compared = [n for n in rows.usable.columns if source.roles.features or not rows.is_key(n)]
        if not compared:
            raise NearkinError(
                "Every column is an id, or empty. Name some to compare with --features."
            )
        pairings = [Pairing((name,), (name,), "name") for name in compared]
        given = Answers.read(examples, rows.ids, rows.ids)
        first, second = np.sort([given.left, given.right], axis=0)
        answers = Answers(first, second, given.are_matches)
        groups = Groups.among(records_of([rows], pairings, embed), answers, threshold)
        is_joined = groups.firsts[answers.left] == groups.firsts[answers.right]
        if len(clashes := np.flatnonzero(is_joined & ~answers.are_matches)):
            pair = rows.ids.gather([answers.left[clashes[0]], answers.right[clashes[0]]])
            raise NearkinError(
                f"--examples says no to {listing(pair)}, but its other answers make those one "
                "thing. Mend one of them."
            )
        return cls(rows, pairings, answers, groups)

    def warnings(self) -> Iterator[str]:
        yield from doubts_in(self.rows.table)
        if keys := unpaired(self.rows.usable, self.pairings, 0):
            yield (
                f"{listing(keys)} was taken for an id and not compared, as no two rows share a "
                "value. If that is right, give --id-column or --drop; if not, --features."
            )

    def columns(self) -> pl.DataFrame:
        clusters = self.rows.ids.gather(self.groups.firsts)
        return pl.DataFrame({"cluster": clusters, "confidence": self.groups.confidence})

    @property
    def comparison(self) -> Comparison:
        groups, rows = self.groups, np.flatnonzero(self.groups.partners >= 0)
        left, right = np.sort([rows, groups.partners[rows]], axis=0)
        pairs = left, right, groups.chances[rows], groups.firsts[left] == groups.firsts[right]
        return Comparison.of([self.rows], self.pairings, pairs, self.answers)
