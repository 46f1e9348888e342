"""`match`: for each row of one list, the row of another that is the same thing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.files import check_page
from nearkin.matching.answers import Answers
from nearkin.matching.fields import unspaced
from nearkin.matching.linking import Links
from nearkin.matching.lists import List, read_lists, records_of
from nearkin.matching.pairing import Pairing, pair_columns, requested, unpaired
from nearkin.matching.review import Comparison, check_review
from nearkin.model.decisions import check_share
from nearkin.model.options import Roles, core_limit, listed, read_options
from nearkin.reading import Kind, Output, as_output, check_output, write_table
from nearkin.spelling import warn
from nearkin.unlabelled.source import Source, doubts_in
from nearkin.wording import counted

On: TypeAlias = Mapping[str, str] | str | Iterable[str | tuple[str, str]]

_FEW_MATCHED = 0.1


def match(
    left: Any,
    right: Any,
    *,
    on: On | None = None,
    many: bool = False,
    threshold: float | None = None,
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
    """A frame with a line for each row of `left`, and the row of `right` that matches it.

    Its columns are `left_id`, `right_id` (null for no match), the `confidence` that the best
    candidate is the match, that `candidate_id`, and then both rows' own columns.

    Parameters
    ----------
    left, right : path, list of paths, frame or list of dicts
        Anything that `nearkin.read` takes.
    on : dict or list of str, optional
        The columns to compare, as `{"name": "title"}` or `["name=title", "year"]`. By default they
        are paired by name, and then by content.
    many : bool
        Let several left rows share a right one.
    threshold : float, optional
        Match from this confidence up. By default it follows from the data.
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
        As in `nearkin.train`. A column need only be in one of the lists.
    report : path, optional
        Also write an HTML report to this file.
    threads : int, optional
        Use at most this many cores.
    output : {"polars", "pandas"}
        The kind of frame to return. A pandas frame has the index of `left`.
    **reading
        The other keywords of `nearkin.read`.

    Examples
    --------
    >>> import nearkin
    >>> ours = {"item": ["Kettle KT-200 steel", "Desk lamp, brass", "Garden hose 25 m"]}
    >>> theirs = {"product": ["Brass desk lamp", "Oak shelf", "Steel ketle KT200"]}
    >>> nearkin.match(ours, theirs)["right_product"].to_list()
    ['Steel ketle KT200', 'Brass desk lamp', None]
    """
    check_output(output)
    check_page(report, left, right, examples)
    check_review(review, examples, left, right)
    roles = Roles(listed(drop), listed(features), id_column, same=same)
    source = Source(left, read_options(reading, match), roles, kind)
    with core_limit(threads):
        found = Matching.of(source, right, on, examples, embed, many=many, threshold=threshold)
    if review is not None:
        write_table([found.comparison.review()], Path(review))
    if report is not None:
        from nearkin.report import write_match_report

        write_match_report(found, Path(report))
    warn(found.warnings())
    return as_output(found.lines(), output, left, table=found.lists[0].table)


@dataclass(frozen=True)
class Matching:
    lists: list[List]
    pairings: list[Pairing]
    answers: Answers
    links: Links

    @classmethod
    def of(
        cls,
        source: Source,
        other: Any,
        on: On | None,
        examples: Any,
        embed: str | None,
        *,
        many: bool,
        threshold: float | None,
    ) -> Self:
        check_share("--threshold", threshold, example=0.5)
        left, right = lists = read_lists(source, other)
        pairings = _requested(on, left, right) if on else _paired(left, right)
        answers = Answers.read(examples, left.ids, right.ids)
        _check_one_each(answers, left, right, many)
        records = records_of(lists, pairings, embed)
        return cls(
            lists,
            pairings,
            answers,
            Links.between(records, answers, many=many, threshold=threshold),
        )

    def lines(self) -> pl.DataFrame:
        (left, right), links = self.lists, self.links
        candidates = pl.Series(links.candidates).replace(-1, None)
        matches = candidates.set(pl.Series(~links.matched), None)
        return pl.DataFrame(
            [
                left.ids.alias("left_id"),
                right.ids.gather(matches).alias("right_id"),
                pl.Series("confidence", links.confidence),
                right.ids.gather(candidates).alias("candidate_id"),
                *left.columns("left", pl.Series(np.arange(len(left)))),
                *right.columns("right", matches),
            ]
        )

    @property
    def comparison(self) -> Comparison:
        links, rows = self.links, np.flatnonzero(self.links.candidates >= 0)
        pairs = rows, links.candidates[rows], links.confidence[rows], links.matched[rows]
        return Comparison.of(self.lists, self.pairings, pairs, self.answers)

    def unused(self) -> Iterator[list[str]]:
        """For each list, the columns that were not compared, unless the user said so."""
        for side, each in enumerate(self.lists):
            yield unpaired(each.usable, self.pairings, side) + each.counters

    def warnings(self) -> Iterator[str]:
        yield from doubts_in(*(each.table for each in self.lists))
        matched, displaced = int(self.links.matched.sum()), self.links.n_displaced
        if displaced > _FEW_MATCHED * len(self.lists[0]):
            yield (
                f"{counted(displaced, 'left row')} went unmatched because others want the same "
                "right row. If they may share it, give --many."
            )
        elif matched < _FEW_MATCHED * min(map(len, self.lists)):
            compared = listing([each.name for each in self.pairings], most=20)
            yield (
                f"{counted(matched, 'row')} matched, so the lists may share nothing. Some rows "
                f"look alike by chance, so check any matches by eye. Compared were {compared}; "
                "--on names other columns."
            )


def _paired(left: List, right: List) -> list[Pairing]:
    def is_telling(pairing: Pairing) -> bool:
        """Each list may have keys of its own, which never agree."""
        first, second = left.table.values[pairing.left[0]], right.table.values[pairing.right[0]]
        if not (left.is_key(first.name) and right.is_key(second.name)):
            return True
        return unspaced(first.drop_nulls()).is_in(unspaced(second.drop_nulls()).implode()).any()

    if not (found := list(filter(is_telling, pair_columns(left.usable, right.usable)))):
        sides = (listing(each.table.values.columns, most=20) for each in (left, right))
        raise NearkinError(
            "No column of one list looks like any of the other. Name a pair with --on. The left "
            "has {}, and the right {}.".format(*sides)
        )
    return found


def _requested(on: On, left: List, right: List) -> list[Pairing]:
    given = on.items() if isinstance(on, Mapping) else [on] if isinstance(on, str) else on
    pairs = []
    for each in given:
        if isinstance(each, str):
            first, mark, second = each.partition("=")
            each = (first, second) if mark and each not in left.table.values else (each, each)
        pairs.append((left.table.column(each[0]), right.table.column(each[1])))
    return requested(pairs)


def _check_one_each(answers: Answers, left: List, right: List, many: bool) -> None:
    sides = (
        ("left", left, answers.left, "Keep one."),
        ("right", right, answers.right, "Keep one, or give --many."),
    )
    for side, rows, answered, remedy in sides[: 2 - many]:
        if len(twice := np.flatnonzero(np.bincount(answered[answers.are_matches]) > 1)):
            shown = rows.ids[int(twice[0])]
            raise NearkinError(f"--examples gives the {side} row {shown!r} two matches. {remedy}")
