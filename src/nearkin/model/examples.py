"""The labelled rows that a model learns from, taken out of a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl

from nearkin.encode.categories import level_names
from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Ints, Targets
from nearkin.learn.electorate import Electorate
from nearkin.learn.jury import Jury
from nearkin.learn.splits import merge_groups
from nearkin.model.options import Choices, Copies, Goal, Roles, names
from nearkin.model.scope import NO_SCOPE, Scope, as_times
from nearkin.model.target import Target, kind_of
from nearkin.reading import Table
from nearkin.reading.names import resolve


@dataclass(frozen=True)
class Examples:
    """One entry per row in each array. `texts` names the features that are free text.

    `amounts` are the target's numbers before any binning. Rows with equal features share a code
    in `copies`, and the codes follow the features' sorted order, not the order of the rows.
    Where rows that are nearly equal would flatter a score, they share one in `near_copies`.
    """

    features: pl.DataFrame
    texts: tuple[str, ...]
    n_classes: int
    targets: Targets
    weights: Floats
    copies: Ints
    amounts: Floats | None = None
    groups: Ints | None = None
    times: Floats | None = None
    scope: Scope = NO_SCOPE
    near_copies: Ints | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Ints) -> Self:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        per_row = {
            k: v[rows] for k, v in columns.items() if isinstance(v, np.ndarray | pl.DataFrame)
        }
        return replace(self, **per_row, scope=self.scope.take(rows))  # type: ignore[arg-type]

    @property
    def inputs(self) -> pl.DataFrame:
        """The rows as a predictor takes queries."""
        return self.scope.beside(self.features)

    def sample(self, most: int, seed: int) -> Self:
        """At most so many rows, in a random order that owes nothing to their order here."""
        canonical = np.lexsort((self.weights, self.targets, self.copies))
        return self.take(np.random.default_rng(seed).permutation(canonical)[:most])

    def electorate(self, choices: Choices) -> Electorate:
        return Electorate(self.targets, self.weights, self.n_classes, choices.ties)

    def jury(self, choices: Choices) -> Jury:
        groups = self.kept_together(choices.copies)
        jury = Jury.of(self.electorate(choices), groups, self.copies, self.times, choices.seed)
        return replace(jury, device=choices.device).within(self.scope.filters(self.inputs))

    @property
    def surplus_copies(self) -> int:
        return len(self) - len(np.unique(self.copies))

    @property
    def all_copies(self) -> Ints:
        return self.copies if self.near_copies is None else self.near_copies

    def kept_together(self, copies: Copies) -> Ints:
        """Codes of the sets of rows that no split may separate."""
        if copies == "ignore":
            return np.arange(len(self)) if self.groups is None else self.groups
        return self.all_copies if self.groups is None else merge_groups(self.copies, self.groups)


@dataclass(frozen=True)
class Register:
    """How rows get their ids and weights. A weight is stored as a multiple of `weight_unit`."""

    positions_used: int
    id_column: str | None
    weight_column: str | None
    weight_unit: float


@dataclass(frozen=True)
class Intake:
    """The examples, their ids, and what was left out on the way."""

    examples: Examples
    ids: pl.Series
    unlabelled: int
    weightless: int
    unused: dict[str, str]
    register: Register
    left_out: pl.DataFrame
    """The examples' cells in the columns that have no part at all."""


def columns_wanted(goal: Goal, roles: Roles, columns: Sequence[str]) -> set[str]:
    """The columns that must be understood. One that is left out can never cause a refusal."""
    parts = goal.column, *roles.parts.values()
    features = _columns_named(columns, roles.features) or columns
    wanted = set(features) - set(_columns_named(columns, roles.drop))
    return wanted | {resolve(name, columns) for name in parts if name is not None}


def take_examples(table: Table, target: Target, roles: Roles) -> Intake:
    for flag, name in (("--same", roles.same), ("--before", roles.before)):
        if name is not None and table.column(name) == target.column:
            raise NearkinError(f"{flag} cannot be the target, which a new row does not have.")
    features, unused = _feature_columns(table, target, roles)
    labelled = table.values[target.column].is_not_null().to_numpy()
    weights = row_weights(table, roles.sample_weight, labelled)
    unit = float(max(weights.max(), np.finfo(float).tiny))
    weights /= unit
    rows = np.flatnonzero(weights > 0)
    if not len(rows):
        raise NearkinError(f"Every labelled row has weight 0 in {roles.sample_weight!r}.")

    values = table.values[target.column].gather(rows)
    frame = feature_frame(table, features)[rows]
    examples = Examples(
        features=frame,
        texts=tuple(name for name in features if kind_of(table, name) == "text"),
        n_classes=len(target.labels),
        targets=target.encode(values)[0],
        weights=weights[rows],
        copies=copy_codes(frame),
        amounts=values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else None,
        groups=None if roles.group is None else _groups(table, roles.group, rows),
        times=None if roles.time is None else _times(table, "--time", roles.time, rows),
        scope=row_scope(table, roles.same, roles.before, rows),
    )
    ids = row_ids(table, roles.id_column, rows)
    id_column, weight_column = (
        name if name is None else table.column(name)
        for name in (roles.id_column, roles.sample_weight)
    )
    register = Register(len(labelled), id_column, weight_column, unit)
    weightless = int(labelled.sum()) - len(rows)
    idle = [name for name, reason in unused.items() if reason not in roles.parts]
    left_out = only(table.values, idle)[rows] if idle else pl.DataFrame()
    return Intake(examples, ids, int((~labelled).sum()), weightless, unused, register, left_out)


def labelled_rows(
    table: Table, target: Target, columns: Sequence[str]
) -> tuple[pl.DataFrame, Targets, list[str]]:
    """For scoring: the features and truth of the rows with a label, and each class code's name."""
    values = table.values[target.column]
    if values.null_count() == len(values):
        raise NearkinError(f"No row has a value in {target.column!r}, so none can be scored.")
    features = feature_frame(table, columns).filter(values.is_not_null())
    return features, *target.encode(values.drop_nulls())


def feature_frame(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    """These columns in one dtype for each kind, so that the frames of any two files compare."""
    # Column by column, because in an expression polars takes a name such as `*` for a pattern.
    return pl.DataFrame([_comparable(table.values[name]) for name in columns])


def _comparable(values: pl.Series) -> pl.Series:
    if values.name.startswith("^") and values.name.endswith("$"):
        raise NearkinError(
            f"The column name {values.name!r} would be taken for a pattern, as it starts with ^ "
            "and ends with $. Rename the column, or leave it out with --drop."
        )
    if values.dtype.is_numeric():
        return values.cast(pl.Float64)
    return values.cast(pl.Datetime("us")) if values.dtype == pl.Date else values


def only(features: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    return pl.DataFrame([features[name] for name in columns])


def copy_codes(features: pl.DataFrame) -> Ints:
    # Letter case is lost on the encoders, so rows that differ only in case are copies too.
    return row_codes(level_names(each) if each.dtype == pl.String else each for each in features)


def row_codes(columns: Iterable[pl.Series]) -> Ints:
    """The rank of each row among the distinct rows."""
    frame = pl.DataFrame({f"c{place}": column for place, column in enumerate(columns)})
    return frame.to_struct().rank("dense").cast(pl.Int64).to_numpy() - 1


def count_copies(features: pl.DataFrame, among: pl.DataFrame) -> int:
    """How many rows of `features` have a copy in `among`."""
    shared = [name for name in features.columns if name in among]
    codes = copy_codes(pl.concat([only(features, shared), only(among, shared)]))
    return int(np.isin(codes[: len(features)], codes[len(features) :]).sum())


def _feature_columns(
    table: Table, target: Target, roles: Roles
) -> tuple[list[str], dict[str, str]]:
    """The features in the table's order, and for each other column the reason that it is not."""
    named = set(_columns_named(table.values.columns, roles.features))
    reasons = {
        column.name: {"id": "an id", "empty": "empty"}[column.kind]
        for column in table.layout.columns
        if column.kind in ("id", "empty")
    }
    if useless := named & reasons.keys():
        name = min(useless)
        raise NearkinError(
            f"--features names {name!r}, which is {reasons[name]}. "
            f"Leave it out, or say what it holds, as in --kind {name}=number."
        )
    if named:
        reasons = {name: "not named" for name in table.values.columns if name not in named}
    for reason, given in roles.parts.items():
        if given is not None and table.column(given) not in named:
            reasons[table.column(given)] = reason
    reasons |= dict.fromkeys(_columns_named(table.values.columns, roles.drop), "dropped")
    if target.column in named:
        raise NearkinError(f"The target {target.column!r} cannot also be one of --features.")
    reasons.pop(target.column, None)

    features = [name for name in table.values.columns if name not in {*reasons, target.column}]
    if not features:
        why = "; ".join(f"{name!r} is {reason}" for name, reason in reasons.items())
        raise NearkinError(
            f"No column is left to predict {target.column!r} from{why and f': {why}'}. "
            "Add columns, or say what one holds with --kind COLUMN=KIND."
        )
    return features, reasons


def _columns_named(columns: Sequence[str], given: tuple[str, ...]) -> list[str]:
    """Each entry is a column's name, commas and all, or else several with commas between them."""
    lists = [(e,) if e in columns or not isinstance(e, str) else names(e) for e in given]
    return [resolve(name, columns) for entry in lists for name in entry if name != ""]


def row_weights(table: Table, name: str | None, labelled: np.ndarray) -> Floats:
    """Each row's weight, with 0 for a row that has no label."""
    if name is None:
        return labelled.astype(np.float64)
    column = table.column(name)
    values = table.with_kinds({column: "number"}).values[column].cast(pl.Float64).to_numpy()
    weights = np.where(labelled, values, 0.0)
    if len(wrong := np.flatnonzero(~(weights >= 0))):
        raise NearkinError(
            f"--sample-weight {column!r} is missing or negative in row {listing(wrong.tolist())}, "
            "counted from 0. Give every labelled row a weight of 0 or more."
        )
    return weights


def _groups(table: Table, name: str, rows: Ints) -> Ints:
    """Group codes. A row that names no group is a group of its own."""
    codes = table.values[table.column(name)].gather(rows).rank("dense").cast(pl.Int64)
    return codes.fill_null(pl.int_range(len(rows), eager=True) + len(rows) + 1).to_numpy()


def row_scope(table: Table, same: str | None, before: str | None, rows: Ints) -> Scope:
    if before is not None:
        _times(table, "--before", before, rows)
    if same is not None and table.values[table.column(same)].dtype == pl.Null:
        raise NearkinError(f"--same {same!r} is empty in every row. Choose another column.")
    return Scope(
        *(
            None if name is None else _comparable(table.values[table.column(name)]).gather(rows)
            for name in (same, before)
        )
    )


def _times(table: Table, flag: str, name: str, rows: Ints) -> Floats:
    column = table.column(name)
    values = table.values[column].gather(rows)
    if values.has_nulls():
        raise NearkinError(
            f"{flag} {column!r} is missing in row {listing(rows[values.is_null()].tolist())}, "
            "counted from 0, so such a row is neither past nor future. Fill it in or remove it."
        )
    times = as_times(values)
    if times.has_nulls():
        raise NearkinError(
            f"{flag} {column!r} must hold dates or numbers, but has "
            f"{values.filter(times.is_null())[0]!r}. Try --kind {column}=date."
        )
    return times.to_numpy()


def row_ids(table: Table, name: str | None, rows: Ints) -> pl.Series:
    if name is None:
        paths = table.values["path"].gather(rows) if table.documents else None
        # A folder may have been given twice, or joined with a table.
        if paths is None or paths.has_nulls() or paths.is_duplicated().any():
            return pl.Series("id", rows)
        return paths
    column = table.column(name)
    ids = table.with_kinds({column: "id"}).values[column].gather(rows)
    if ids.has_nulls() or ids.is_duplicated().any():
        fault = "is empty in some rows"
        if not ids.has_nulls():
            fault = (
                f"repeats {listing(ids.filter(ids.is_duplicated()).unique(maintain_order=True))}"
            )
        raise NearkinError(f"--id-column {column!r} {fault}. Each row needs an id of its own.")
    return ids
