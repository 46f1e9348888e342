"""Pairs side by side for a person to judge: in `--review`, and in a command's summary."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import check_writable
from nearkin.learn.arrays import Bools, Floats, Ints
from nearkin.matching.answers import Answers, judged_lines
from nearkin.matching.lists import List
from nearkin.matching.pairing import Pairing
from nearkin.reading.writing import check_format

Side: TypeAlias = Literal["left", "right"]

_SIDES: tuple[Side, Side] = "left", "right"
_REVIEWED, _SURE = 100, 0.9


def check_review(path: str | PathLike[str] | None, examples: Any, *lists: Any) -> None:
    """A review replaces no input, and no answer that would then be lost."""
    if path is None:
        return
    check_writable(file := Path(path), None, [examples, *lists])
    check_format(file)
    try:
        held = {*judged_lines(file).rows()} if file.is_file() else set()
    except NearkinError:
        return
    if held and not (examples is not None and held <= {*judged_lines(examples).rows()}):
        raise NearkinError(
            f"{file} holds answers, which a new review would replace. Pass it as --examples, and "
            "give --review another name."
        )


@dataclass(frozen=True)
class Comparison:
    """`pairs` are those without an answer: their rows, `confidence`, and whether `chosen`."""

    lists: dict[Side, List]
    pairings: list[Pairing]
    pairs: pl.DataFrame
    answered: pl.DataFrame

    @classmethod
    def of(
        cls,
        lists: list[List],
        pairings: list[Pairing],
        pairs: tuple[Ints, Ints, Floats, Bools],
        answers: Answers,
    ) -> Self:
        words = pl.Series(["no", "yes"]).gather(answers.are_matches.astype(np.int64))
        answered = pl.DataFrame({"left": answers.left, "right": answers.right, "match": words})
        found = pl.DataFrame(dict(zip([*_SIDES, "confidence", "chosen"], pairs, strict=True)))
        found = found.unique(_SIDES, maintain_order=True)
        unanswered = found.join(answered, _SIDES, "anti", maintain_order="left")
        return cls({"left": lists[0], "right": lists[-1]}, pairings, unanswered, answered)

    def sure(self, most: int) -> pl.DataFrame:
        """From all over the list, as its very surest pairs are exact copies."""
        sure = self.pairs.filter("chosen", pl.col("confidence") >= _SURE)
        return sure.gather_every(len(sure) // most or 1)[:most]

    def doubtful(self, most: int) -> pl.DataFrame:
        return self._least_certain(most).filter(pl.col("confidence").is_between(1 - _SURE, _SURE))

    def cells(self, side: Side, row: int) -> tuple[Any, list[Any]]:
        """A row's id, and what it has in the columns that were compared."""
        rows, names = self.lists[side], (n for p in self.pairings for n in getattr(p, side))
        values = (rows.table.values[name][row] for name in names)
        return rows.ids[row], [v for v in values if v is not None and not isinstance(v, pl.Series)]

    def review(self) -> pl.DataFrame:
        """Pairs that have answers come last, filled in, so that one file keeps them all."""
        lines = pl.concat([self._least_certain(_REVIEWED), self.answered], how="diagonal")
        columns = [self.lists[s].ids.gather(lines[s]).alias(f"{s}_id") for s in _SIDES]
        columns += [lines["match"], lines["confidence"].round(2)]
        for pairing in self.pairings:
            for side in _SIDES:
                columns += self.lists[side].columns(side, lines[side], getattr(pairing, side))
        return pl.DataFrame(columns)

    def _least_certain(self, most: int) -> pl.DataFrame:
        return self.pairs.sort((pl.col("confidence") - 0.5).abs(), maintain_order=True)[:most]
