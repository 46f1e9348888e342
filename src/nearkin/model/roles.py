"""From a table to a dataset: which columns are features, and what the others are for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.encode.vectors import is_vector
from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Ints
from nearkin.model.dataset import Dataset, comparable, feature_frame, only
from nearkin.model.options import Goal, Roles, listed, names
from nearkin.model.scope import Scope
from nearkin.model.splitting import Splitting, checked_times
from nearkin.reading import Places, Table
from nearkin.reading.names import resolve


@dataclass(frozen=True)
class RowRules:
    """How rows get their ids and weights. A weight is stored as a multiple of `weight_unit`."""

    positions_used: int
    id_column: str | None
    weight_column: str | None
    weight_unit: float


@dataclass(frozen=True)
class Provenance:
    """Which `rows` of its table a dataset has, and what was left out."""

    rows: Ints
    places: Places | None
    row_rules: RowRules
    splitting: Splitting
    unlabelled: int
    weightless: int
    unused: dict[str, str]
    """For each column that is neither a feature nor the target, the reason."""
    left_out: pl.DataFrame
    """The rows' cells in the columns that have no role at all."""


def columns_wanted(goal: Goal, roles: Roles, columns: Sequence[str]) -> set[str]:
    """The columns that must be understood. One that is left out can never cause a refusal."""
    parts = [name for given in _parts(columns, roles).values() for name in given]
    features = _columns_named(columns, roles.features) or columns
    wanted = set(features) - set(_columns_named(columns, roles.drop))
    target = {resolve(name, columns) for name in listed(goal.column)}
    # Lists of labels may look like vectors. Their task reads them itself.
    return {*parts, *(wanted | target if goal.separator is None else wanted - target)}


def _parts(columns: Sequence[str], roles: Roles) -> dict[str, list[str]]:
    several = {"the time": _columns_named(columns, roles.time)}
    return {
        part: several.get(part) or [resolve(name, columns) for name in given]
        for part, given in roles.parts.items()
    }


def take_dataset(
    table: Table, roles: Roles, labels: pl.Series | None = None
) -> tuple[Dataset, Provenance]:
    """The rows that have weight and, if the target's column is given as `labels`, a value there."""
    target = None if labels is None else labels.name
    for flag, name in (("--same", roles.same), ("--before", roles.before)):
        if name is not None and table.column(name) == target:
            raise NearkinError(f"{flag} cannot be the target, which a new row does not have.")
    for part, given in _parts(table.values.columns, roles).items():
        if name := next((name for name in given if is_vector(table.values[name])), None):
            raise NearkinError(
                f"{name!r} holds vectors, and cannot be {part}. Choose another column, or give "
                f"--kind {name}=category."
            )
    features, unused = _feature_columns(table, target, roles)
    labelled = np.ones(len(table.values), np.bool_)
    if labels is not None:
        labelled = labels.is_not_null().to_numpy()
    weights = row_weights(table, roles.sample_weight, labelled)
    unit = float(max(weights.max(), np.finfo(float).tiny))
    if not len(rows := np.flatnonzero(weights / unit)):
        raise NearkinError(f"Every labelled row has weight 0 in {roles.sample_weight!r}.")

    texts = (c.name for c in table.layout.columns if c.kind == "text" and c.name in features)
    time = _columns_named(table.values.columns, roles.time)
    splitting = Splitting.of(table, roles.group, time, rows)
    dataset = Dataset.of(
        feature_frame(table, features)[rows],
        texts,
        weights=weights[rows] / unit,
        groups=splitting.groups,
        times=splitting.times,
        scope=row_scope(table, roles.same, roles.before, rows),
        ids=row_ids(table, roles.id_column, rows),
    )
    id_column = None if roles.id_column is None else table.column(roles.id_column)
    weight_column = None if roles.sample_weight is None else table.column(roles.sample_weight)
    rules, n_labelled = RowRules(len(labelled), id_column, weight_column, unit), int(labelled.sum())
    idle = [name for name, reason in unused.items() if reason not in roles.parts]
    left_out = only(table.values, idle)[rows] if idle else pl.DataFrame()
    skipped = len(labelled) - n_labelled, n_labelled - len(rows)
    places = table.places.take(rows)
    return dataset, Provenance(rows, places, rules, splitting, *skipped, unused, left_out)


def _feature_columns(
    table: Table, target: str | None, roles: Roles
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
    for reason, given in _parts(table.values.columns, roles).items():
        reasons |= {name: reason for name in given if name not in named}
    reasons |= dict.fromkeys(_columns_named(table.values.columns, roles.drop), "dropped")
    if target in named:
        raise NearkinError(f"The target {target!r} cannot also be one of --features.")
    reasons = {name: reason for name, reason in reasons.items() if name != target}

    features = [name for name in table.values.columns if name not in {*reasons, target}]
    if not features:
        why = "; ".join(f"{name!r} is {reason}" for name, reason in reasons.items())
        job = "compare rows by" if target is None else f"predict {target!r} from"
        raise NearkinError(
            f"No column is left to {job}{why and f': {why}'}. "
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


def row_scope(table: Table, same: str | None, before: str | None, rows: Ints) -> Scope:
    if before is not None:
        checked_times(table, "--before", before, rows)
    if same is not None and table.values[table.column(same)].dtype == pl.Null:
        raise NearkinError(f"--same {same!r} is empty in every row. Choose another column.")
    return Scope(
        *(
            None if name is None else comparable(table.values[table.column(name)]).gather(rows)
            for name in (same, before)
        )
    )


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
