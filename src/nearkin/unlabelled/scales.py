"""A column to be filled: from its values to a task's targets, and back to cells like its own."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import polars as pl
from scipy.stats import rankdata

from nearkin.encode.categories import CategoryEncoder
from nearkin.encode.dates import to_seconds
from nearkin.learn.arrays import Floats, Ints, Targets
from nearkin.learn.tasks import Classification, Regression, Task

_MOST_DECIMALS = 6
_DAY = 86_400
_STANDARD_ERRORS = 2


class Scale(ABC):
    """`known` are the rows that have a value, and `targets` are theirs."""

    plain_name: str
    unit: str
    task: Task
    targets: Targets

    def __init__(self, values: pl.Series, cells: pl.Series) -> None:
        self.name, self._cells = values.name, cells
        self.known: Ints = np.flatnonzero(values.is_not_null())

    @abstractmethod
    def plain(self, targets: Targets) -> Targets:
        """The one fill that needs no neighbours."""

    @abstractmethod
    def losses(self, truth: Targets, guesses: Targets) -> Floats: ...

    def error(self, losses: Floats) -> float:
        return float(losses.mean())

    def are_better(self, truth: Targets, guesses: Targets, leads: Floats) -> bool:
        """Whether the guesses' `leads` over the plain fill are more than chance."""
        return bool(leads.mean() > _STANDARD_ERRORS / 2 * leads.std() / np.sqrt(len(leads)))

    def rounded(self, guesses: Targets) -> Targets:
        """As the column's cells could hold them."""
        return guesses

    def cells(self, guesses: Targets) -> pl.Series:
        """Each is the cell of a row with that value, and so is typed as the user types."""
        return self._cells.gather(self.known[self._holders(guesses)])

    def _holders(self, guesses: Targets) -> Ints:
        """For each guess, the first of the known values that is nearest to it."""
        values, firsts = np.unique(self.targets, return_index=True)
        return firsts[np.searchsorted(values[:-1] / 2 + values[1:] / 2, guesses)]


class Levels(Scale):
    plain_name, unit = "commonest", "share"

    def __init__(self, values: pl.Series, cells: pl.Series) -> None:
        super().__init__(values, cells)
        encoder = CategoryEncoder.fit(known := values.drop_nulls())
        self.task, self.targets = Classification(encoder.width), encoder.codes(known)

    def plain(self, targets: Targets) -> Targets:
        return np.bincount(targets).argmax(axis=0, keepdims=True)

    def losses(self, truth: Targets, guesses: Targets) -> Floats:
        return (truth != guesses).astype(np.float64)


class Amounts(Scale):
    """A guess is snapped to a value that the column has, which keeps any unit or date format."""

    plain_name, unit, task = "median", "", Regression()

    def __init__(self, values: pl.Series, cells: pl.Series) -> None:
        super().__init__(values, cells)
        self.targets = values.drop_nulls().to_numpy()

    def plain(self, targets: Targets) -> Targets:
        return self.rounded(np.median(targets, keepdims=True))

    def losses(self, truth: Targets, guesses: Targets) -> Floats:
        return (truth - guesses) ** 2

    def error(self, losses: Floats) -> float:
        return float(losses.mean() ** 0.5)

    def are_better(self, truth: Targets, guesses: Targets, leads: Floats) -> bool:
        """A few far values make squared errors a weak test of chance. Ranks make a strong one."""
        if leads.mean() <= 0 or not (np.ptp(truth) and np.ptp(guesses)):
            return False
        agreement = np.corrcoef(rankdata(truth), rankdata(guesses))[0, 1]
        return bool(agreement * np.sqrt(len(truth)) > _STANDARD_ERRORS)

    def rounded(self, guesses: Targets) -> Targets:
        return self.targets[self._holders(guesses)]


class Dates(Amounts):
    unit = "days"

    def __init__(self, values: pl.Series, cells: pl.Series) -> None:
        super().__init__(to_seconds(values) / _DAY, cells)


class PlainNumbers(Amounts):
    """With nothing to their spelling but a decimal mark, any guess can be written as it is."""

    @staticmethod
    def suit(values: pl.Series, cells: pl.Series) -> bool:
        if cells.dtype != pl.String:
            return cells.dtype.is_numeric()
        typed = cells.filter(values.is_not_null()).str.strip_chars().str.replace(",", ".")
        return (typed.cast(pl.Float64, strict=False) == values.drop_nulls()).fill_null(False).all()

    def rounded(self, guesses: Targets) -> Targets:
        return guesses if self._decimals is None else guesses.round(self._decimals) + 0.0

    def cells(self, guesses: Targets) -> pl.Series:
        if self._cells.dtype != pl.String:
            return pl.Series(guesses).cast(self._cells.dtype)
        form = "" if self._decimals is None else f".{self._decimals}f"
        mark = "," if self._cells.gather(self.known).str.contains(",").any() else "."
        return pl.Series([format(each, form).replace(".", mark) for each in guesses.tolist()])

    @cached_property
    def _decimals(self) -> int | None:
        if self._cells.dtype == pl.String:
            typed = self._cells.gather(self.known).str.strip_chars()
            if not typed.str.contains("[eE]").any():
                return int(
                    typed.str.extract(r"[.,](\d*)$").fill_null("").str.len_chars().to_numpy().max()
                )
        fitting = (
            n for n in range(_MOST_DECIMALS + 1) if (self.targets.round(n) == self.targets).all()
        )
        return next(fitting, None)


def scale_for(values: pl.Series, cells: pl.Series) -> Scale:
    if values.dtype.is_temporal():
        return Dates(values, cells)
    if values.dtype.is_numeric():
        return (PlainNumbers if PlainNumbers.suit(values, cells) else Amounts)(values, cells)
    return Levels(values, cells)
