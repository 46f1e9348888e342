"""The data in numbers: each column alone, in pairs, and against the target."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.learn.arrays import Floats, Ints
from nearkin.model.state import State
from nearkin.number_format import NumberFormat
from nearkin.reading import Kind, Layout
from nearkin.report.distributions import Histogram, Levels, distribution, numbers
from nearkin.report.phrases import cell_writer

MOST_CLASSES_DRAWN = 26
_MOST_DISTRIBUTIONS = 36
_MOST_CORRELATED = 16
_LEADING_FEATURES = 6
_MOST_RAW_VALUES = 15
# This many rows fix a correlation to within about 0.01.
_MOST_ROWS = 20_000


def sample_rows(n_rows: int, most: int) -> Ints:
    """At most so many row numbers, at random but the same every time, in rising order."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


@dataclass(frozen=True)
class ColumnFacts:
    """A column of numbers or dates has `ends`: its least value and its greatest, written out."""

    name: str
    kind: Kind
    filled: int
    missing: int
    distinct: int
    spread: Levels | Histogram | None
    ends: tuple[str, ...] = ()
    are_years: bool = False

    @classmethod
    def of(cls, column: pl.Series, kind: Kind, *, drawn: bool = True) -> Self:
        values, spread = column.drop_nulls(), distribution(column, kind) if drawn else None
        ends = (values.min(), values.max()) if len(values) and kind in ("number", "date") else ()
        counts = len(values), column.null_count(), values.n_unique()
        written = tuple(map(cell_writer(values), ends))
        return cls(column.name, kind, *counts, spread, written, NumberFormat.of(values).is_year)


@dataclass(frozen=True)
class Correlations:
    """Pearson's r among the `names`, and NaN where it has no value.

    They are picked from `candidates` columns, and the target, if it is last, is not one of those.
    """

    names: list[str]
    matrix: Floats
    candidates: int
    last_is_target: bool

    @classmethod
    def of(cls, columns: Mapping[str, Floats], *, last_is_target: bool) -> Self:
        matrix = _pairwise_correlations(np.column_stack(list(columns.values())))
        sizes = np.nan_to_num(np.abs(matrix))
        np.fill_diagonal(sizes, 0)
        strengths = np.append(sizes[-1, :-1], 2) if last_is_target else sizes.max(axis=0)
        kept = np.sort(np.argsort(-strengths, kind="stable")[:_MOST_CORRELATED])
        names = list(columns)
        picked = [names[place] for place in kept]
        return cls(picked, matrix[np.ix_(kept, kept)], len(names) - last_is_target, last_is_target)


@dataclass(frozen=True)
class Grouping:
    """Rows by class, raw target value or range of values. `places` names or locates each."""

    by: str
    codes: Ints
    places: list[str] | Floats

    @classmethod
    def by_value(cls, amounts: Floats | None) -> Self | None:
        """Where the target was numbers, and few enough of them."""
        if amounts is None:
            return None
        values, codes = np.unique(amounts, return_inverse=True)
        return cls("value", codes, values) if len(values) <= _MOST_RAW_VALUES else None

    def means(self, name: str, values: Floats, rows: Ints | slice = slice(None)) -> "Means":
        present = ~np.isnan(values)
        codes, values = self.codes[rows][present], values[present]
        sizes = np.bincount(codes, minlength=len(self.places))
        divisors = np.maximum(sizes, 1)
        means = np.bincount(codes, values, len(sizes)) / divisors
        within = np.bincount(codes, (values - means[codes]) ** 2, len(sizes))
        errors = np.sqrt(within / np.maximum(sizes - 1, 1) / divisors)
        total = len(values) * values.var()
        explained = max(0.0, float(1 - within.sum() / total)) if total else 0.0
        largest = np.argsort(-sizes, kind="stable")[:MOST_CLASSES_DRAWN]
        shown = np.sort(largest[sizes[largest] > 0])
        return Means(name, np.asarray(self.places)[shown], means[shown], errors[shown], explained)


@dataclass(frozen=True)
class Means:
    """A feature's mean and standard error in each group, and the variance that groups explain."""

    name: str
    places: NDArray[Any]
    means: Floats
    errors: Floats
    explained: float


@dataclass(frozen=True)
class DataFacts:
    """`correlations` come from `sampled` of the rows, and everything else from all of them."""

    rows: int
    sampled: int
    columns: list[ColumnFacts]
    correlations: Correlations | None
    target: ColumnFacts | None = None
    unbinned: ColumnFacts | None = None
    grouped_by: str = ""
    means: tuple[Means, ...] = ()

    @classmethod
    def of_table(cls, frame: pl.DataFrame, layout: Layout) -> Self:
        rows = sample_rows(len(frame), _MOST_ROWS)
        varying = _varying_numbers(frame, rows)
        correlations = Correlations.of(varying, last_is_target=False) if len(varying) > 1 else None
        return cls(len(frame), len(rows), _column_facts(frame, layout, frame.columns), correlations)

    @classmethod
    def of_model(cls, state: State, target: ColumnFacts, grouping: Grouping) -> Self:
        frame, amounts = state.features, state.amounts
        grouping = Grouping.by_value(amounts) or grouping
        rows = sample_rows(len(frame), _MOST_ROWS)
        varying = _varying_numbers(frame, rows)
        leading = sorted(varying, key=lambda n: -grouping.means(n, varying[n], rows).explained)
        means = (grouping.means(name, numbers(frame[name])) for name in leading[:_LEADING_FEATURES])
        goal = _target_numbers(state, rows)
        correlations = None
        if len(correlated := varying | goal) > 1:
            correlations = Correlations.of(correlated, last_is_target=bool(goal))
        columns = _column_facts(frame, state.layout, [*state.summary.importance, *frame.columns])
        return cls(
            rows=len(frame),
            sampled=len(rows),
            columns=columns,
            correlations=correlations,
            target=target,
            unbinned=_unbinned(state),
            grouped_by=grouping.by,
            means=tuple(means),
        )


def _unbinned(state: State) -> ColumnFacts | None:
    if state.amounts is None or not state.target.bins:
        return None
    values = pl.Series(state.target.column, state.amounts)
    facts = ColumnFacts.of(values, "number", drawn=False)
    return replace(facts, spread=Histogram.of_amounts(values, state.target.bins))


def _column_facts(frame: pl.DataFrame, layout: Layout, ranked: list[str]) -> list[ColumnFacts]:
    """Every column in the table's order, with distributions for the first few of `ranked`."""
    kinds = {column.name: column.kind for column in layout.columns}
    drawable = [name for name in dict.fromkeys(ranked) if kinds[name] not in ("id", "empty")]
    drawn = drawable[:_MOST_DISTRIBUTIONS]
    return [ColumnFacts.of(each, kinds[each.name], drawn=each.name in drawn) for each in frame]


def _target_numbers(state: State, rows: Ints) -> dict[str, Floats]:
    """The target as a column to correlate with. Three classes or more have no such order."""
    amounts = state.amounts
    name, classes, voters = state.target.column, state.target.names, state.predictor.voters
    if amounts is not None:
        return {name: numbers(pl.Series(amounts[rows]))}
    if len(classes) == 2:
        return {f"{name} = {classes[1]}": voters.task.has(voters.targets[rows], 1).astype(float)}
    return {}


def _varying_numbers(frame: pl.DataFrame, rows: Ints) -> dict[str, Floats]:
    numeric = (column.gather(rows) for column in frame if column.dtype.is_numeric())
    return {each.name: numbers(each) for each in numeric if each.drop_nulls().n_unique() > 1}


def _pairwise_correlations(values: Floats) -> Floats:
    """Each pair's r over the rows where both have a value, from four matrix products."""
    present = (~np.isnan(values)).astype(np.float64)
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    centred /= np.abs(centred).max(axis=0).clip(min=np.finfo(float).tiny)
    sizes, sums = present.T @ present, centred.T @ present
    squares = sizes * ((centred**2).T @ present)
    # Where a column is constant over the shared rows, this difference is rounding error alone.
    variances = squares - sums**2
    variances[variances <= 1e-12 * squares] = np.nan
    covariances = sizes * (centred.T @ centred) - sums * sums.T
    return np.clip(covariances / np.sqrt(variances * variances.T), -1, 1)
