"""The flags, in the groups that `--help` shows. Their values are checked by the library."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from nearkin.errors import NearkinError


class UnknownFlagError(Exception):
    """Raised through the parser, which would reword a `ValueError` as a bad file name."""


def _not_a_flag(_: object, given: str | tuple[str, ...]) -> None:
    for name in (given,) if isinstance(given, str) else given:
        if name.startswith("-") and name != "-":
            raise UnknownFlagError(name)


# A lone hyphen is standard input.
Data = Annotated[str, Parameter(allow_leading_hyphen=True, validator=_not_a_flag)]
Output = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Rows = Annotated[
    Path | None,
    Parameter(
        name=["--output", "-o"],
        help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. By default, CSV on standard output.",
    ),
]
Report = Annotated[Path | None, Parameter(help="Also write an HTML report to this file.")]
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object and nothing else.")]
Threads = Annotated[int | None, Parameter(help="Use at most this many cores.")]
Device = Annotated[str | None, Parameter(help="Search on this PyTorch device, such as cuda.")]
Scheduler = Annotated[
    str | None, Parameter(help="Spread the work over the Dask cluster at this address.")
]
Kinds = Annotated[
    tuple[str, ...],
    Parameter(
        help="COLUMN=KIND: read a column as number, category, date, text, vector, id or empty."
    ),
]
_Signed = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


@dataclass(frozen=True, kw_only=True)
class _Flags:
    def keywords(self) -> dict[str, Any]:
        """The flags that were given, as keywords for the library."""
        return {name: value for name, value in asdict(self).items() if value not in (None, ())}


@Parameter(name="*", group=Group("What to predict", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Goal(_Flags):
    target: str | None = None
    """The column to predict. A folder of class folders needs none."""
    task: str | None = None
    """classify or regress. Inferred from the target."""
    bins: _Signed = None
    """Cut a numeric target into classes at these values, such as 5,7. Closed on the left."""
    labels: _Signed = None
    """Names for the bins, such as bad,medium,good."""
    order: _Signed = None
    """The classes from lowest to highest, such as low,mid,high."""
    multi_label: Annotated[
        str | None, Parameter(allow_leading_hyphen=True, metavar="SEPARATOR")
    ] = None
    """A cell holds any number of labels, with this between them, such as ';'."""


@Parameter(name="*", group=Group("Decisions (a model keeps those given to train)", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Decisions(_Flags):
    positive: _Signed = None
    """The class that the threshold and average precision are about."""
    threshold: float | None = None
    """Predict the positive class from this probability up."""
    cost: Annotated[
        tuple[tuple[str, str, float], ...],
        Parameter(allow_leading_hyphen=True, metavar="TRUE PREDICTED N"),
    ] = ()
    """What one kind of mistake costs, such as Yes No 5. Repeat it for several. Others cost 1."""


@Parameter(name="*", group=Group("Columns", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Columns(_Flags):
    drop: tuple[str, ...] = ()
    """Columns to leave out, with commas between them."""
    features: tuple[str, ...] = ()
    """Use only these columns."""
    id_column: str | None = None
    """The column that names each row. By default a row's id is its position, from 0."""


@Parameter(name="*", group=Group("Columns", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class WeightedColumns(Columns):
    sample_weight: str | None = None
    """The column that multiplies each row's vote."""


@Parameter(name="*", group=Group("Validation", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Validation(_Flags):
    test: str | None = None
    """Score on this data instead of on folds."""
    group: str | None = None
    """Keep rows that share this column's value in one fold."""
    time: tuple[str, ...] = ()
    """Predict later rows from earlier ones, by this column or by several, such as year,month."""
    copies: str | None = None
    """together (default) tunes for new rows; ignore tunes for rows like these, copies and all."""
    objective: str | None = None
    """accuracy (default), balanced_accuracy, macro_f1, log_loss, roc_auc, brier,
    average_precision, cost or quadratic_kappa; micro_f1 (default for several labels); r2 (default
    for numbers), rmse or mae."""
    seed: int | None = None
    """Fixes the folds and all other chance. 0 by default."""


@Parameter(name="*", group=Group("Settings (what is not fixed is tuned)", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Settings(_Flags):
    k: Annotated[int | None, Parameter(name=["--k", "-k"])] = None
    """How many neighbours vote."""
    metric: str | None = None
    """euclidean, manhattan, cosine or chebyshev."""
    vote: str | None = None
    """uniform, distance or gaussian."""
    ties: str | None = None
    """fair (default) shares the vote among all rows at the k-th distance; first does not."""
    max_terms: int | None = None
    """Keep only this many of the commonest terms of each text column."""
    distance: str | None = None
    """plain (standardised, one-hot, TF-IDF), learned, or auto (default): whichever scores best."""
    embed: str | None = None
    """Also try this sentence-transformers model, by name or folder. Needs the embed extra."""
    select: str | None = None
    """Choose columns inside each fold: none (default), pvalue, correlation or forward."""
    same: str | None = None
    """Compare a row only with rows that share its value in this column."""
    before: str | None = None
    """Compare a row only with rows that are earlier by this column."""


@Parameter(name="*", group=Group("Reading (worked out from the file unless given)", sort_key=5))
@dataclass(frozen=True, kw_only=True)
class Reading(_Flags):
    encoding: str | None = None
    """Such as utf-8, utf-16 or cp1252."""
    separator: str | None = None
    """One character, or tab."""
    decimal: str | None = None
    """The decimal mark: a point or a comma."""
    date_order: str | None = None
    """dmy, mdy or ymd."""
    header_row: str | None = None
    """The line with the column names, counted from 1, or none."""
    sheet: str | None = None
    """A workbook's sheet, by name or counted from 1."""
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    """A cell that means "no value", such as -200. Repeat the flag for several."""
    keep_totals: Annotated[bool, Parameter(negative=())] = False
    """Keep rows that look like the totals or averages of others."""


def kinds(given: tuple[str, ...]) -> dict[str, Any]:
    found = pairs("--kind", given, "COLUMN=KIND, as in zip=category")
    return {column: kind.strip().lower() for column, kind in found.items()}


def pairs(flag: str, given: tuple[str, ...], form: str) -> dict[str, str]:
    parts = [pair.rpartition("=") for pair in given]
    if wrong := [value for name, _, value in parts if not name]:
        raise NearkinError(f"{flag} cannot be {wrong[0]!r}. Give {form}.")
    return {name: value for name, _, value in parts}
