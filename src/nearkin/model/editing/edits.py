"""The three edits. Each makes a new state from an old one, or raises and changes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Ints
from nearkin.model.dataset import feature_frame
from nearkin.model.editing.growth import outvoted, with_class_weights, with_classes
from nearkin.model.prediction.input_check import InputCheck
from nearkin.model.roles import row_ids, row_scope, row_weights
from nearkin.model.spelled import spelled
from nearkin.model.state import State
from nearkin.model.summary import STALE, Edits
from nearkin.reading import ReadOptions, Table, read_table
from nearkin.wording import counted

_MOST_CHUNKS = 32
# Votes are summed, and that must not overflow.
_HEAVIEST = 1e100


class Edited(NamedTuple):
    """The new state, the ids of the rows that changed, and what the user should know."""

    state: State
    ids: list[Any]
    doubts: tuple[str, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.doubts + (STALE,) * self.state.summary.is_stale


class Edit(Protocol):
    def apply(self, state: State) -> Edited: ...


@dataclass(frozen=True)
class Add:
    table: Table

    @classmethod
    def reading(cls, state: State, data: Any, options: ReadOptions) -> "Add":
        return cls(read_table(data, options, layout=state.layout, required=state.columns_to_add))

    def apply(self, state: State) -> Edited:
        table, rules = state.target.reread(self.table), state.row_rules
        labels = state.target.cells(table)
        weights = row_weights(table, rules.weight_column, labels.is_not_null().to_numpy())
        if not len(rows := np.flatnonzero(weights)):
            weighty = " and a weight above 0" * (rules.weight_column is not None)
            strays = "".join(f" {d.message}" for d in table.doubts if d.column == labels.name)
            raise NearkinError(
                f"No row has a value in {labels.name!r}{weighty}, so none was added.{strays}"
            )
        features = _features(state, table)
        used = (features[name].is_not_null().to_numpy() for name in state.predictor.columns)
        if not len(rows := rows[np.any([*used], axis=0)[rows]]):
            raise NearkinError(
                f"No row has a value in any of {listing(state.predictor.columns)}, so none was "
                "added. A row with nothing but a label resembles no other."
            )
        ids, labels = _new_ids(state, table, rows), labels.gather(rows)
        targets, names = state.target.encode(labels)
        target, features = state.target.admitting(names), features[rows]
        inputs = row_scope(table, rows=rows, **state.predictor.scope.names).beside(features)
        everything = pl.concat([state.features, features], rechunk=_is_fragmented(state.features))
        predictor = state.predictor.with_tables(lambda each: each.grown(features, state.features))
        predictor = predictor.plus(inputs, targets, _in_range(weights[rows] / rules.weight_unit))
        amounts = None
        if state.amounts is not None and labels.dtype.is_numeric():
            amounts = np.append(state.amounts, _amounts(labels))
        longer = replace(
            state,
            target=target,
            row_rules=replace(rules, positions_used=rules.positions_used + len(weights)),
            ids=pl.concat([state.ids, ids], rechunk=True),
            features=everything,
            recipe=replace(state.recipe, splitting=state.recipe.splitting.plus(table, rows)),
            amounts=amounts,
            predictor=with_classes(predictor, target.task, everything),
            places=state.places and state.places.plus(table.places.take(rows)),
        )
        check = InputCheck(state.predictor, state.features).count(inputs)
        doubts = [*(doubt.message for doubt in table.doubts), *check.warnings(stored=True)]
        doubts += longer.recipe.splitting.about_gaps(first=len(state.ids))
        if skipped := len(weights) - len(rows):
            doubts.append(
                f"Rows with no label or no values, or of weight 0, were not added: {skipped:,}."
            )
        return _edited(state, longer, ids, "added", doubts)


@dataclass(frozen=True)
class Remove:
    ids: Sequence[Any]

    def apply(self, state: State) -> Edited:
        rows = np.unique(_rows_of(state, self.ids))
        if len(rows) == len(state.ids):
            raise NearkinError("That would remove every row. Add others first, or train again.")
        kept = np.ones(len(state.ids), np.bool_)
        kept[rows] = False
        is_test = state.summary.split.is_test
        held_out = state.held_out.forgetting(rows, is_test=is_test)
        shorter = replace(
            state,
            ids=state.ids.filter(kept),
            features=state.features.filter(kept),
            recipe=replace(state.recipe, splitting=state.recipe.splitting.take(kept.nonzero()[0])),
            amounts=None if state.amounts is None else state.amounts[kept],
            predictor=state.predictor.keeping(kept),
            held_out=held_out.closed_up(rows, is_test=is_test),
            places=state.places and state.places.take(kept),
        )
        return _edited(state, shorter, state.ids.gather(rows), "removed")


@dataclass(frozen=True)
class Relabel:
    ids: Sequence[Any]
    labels: Sequence[Any]
    """One for each id, or one for all."""

    def apply(self, state: State) -> Edited:
        if len(self.labels) not in (1, len(self.ids)):
            raise NearkinError(
                f"There are {len(self.labels):,} labels for {counted(len(self.ids), 'id')}. Give "
                "one label, or one for each id. Several labels for one row go in one string."
            )
        rows = _rows_of(state, self.ids)
        if not len(rows):
            return Edited(state, [])
        labels = state.target.typed(pl.Series(list(map(spelled, self.labels))))
        codes, names = state.target.encode(labels)
        targets = state.predictor.voters.targets.copy()
        targets[rows] = codes
        if (clashing := targets[rows] != codes).any():
            twice = state.ids.gather(rows[clashing]).unique()
            raise NearkinError(f"The id {listing(twice)} is given two labels. Give it one.")
        target, amounts = state.target.admitting(names), None
        if state.amounts is not None and labels.dtype.is_numeric():
            amounts = state.amounts.copy()
            amounts[rows] = _amounts(labels)
        predictor = replace(
            state.predictor, voters=replace(state.predictor.voters, targets=targets)
        )
        corrected = replace(
            state,
            target=target,
            amounts=amounts,
            predictor=with_classes(predictor, target.task, state.features),
            held_out=state.held_out.forgetting(rows, is_test=state.summary.split.is_test),
        )
        ids = state.ids.gather(rows).unique(maintain_order=True)
        return _edited(state, corrected, ids, "relabelled")


def _edited(old: State, new: State, ids: pl.Series, how: str, doubts: Sequence[str] = ()) -> Edited:
    """What follows every edit: it is counted, and added classes are weighted by their sizes."""
    n_old, summary = len(old.target.labels), old.summary
    counts = {how: len(ids), "new_classes": len(new.target.labels) - n_old}
    predictor = with_class_weights(new.predictor, n_trained=n_old - summary.edits.new_classes)
    edits = Edits(**{name: n + counts.get(name, 0) for name, n in vars(summary.edits).items()})
    summary = replace(summary, edits=edits)
    if summary.is_stale and not old.summary.is_stale:
        summary = replace(summary, warnings=(STALE, *summary.warnings))
    new = replace(new, predictor=predictor, summary=summary)
    return Edited(new, ids.to_list(), (*doubts, *_about_new_classes(new, n_old)))


def _about_new_classes(state: State, n_old: int) -> Iterator[str]:
    """A slip in a label makes a class as surely as a new label does."""
    names, k = state.target.names, state.predictor.views[0].rule.k
    if len(names) == n_old:
        return
    gained, old = listing(names[n_old:]), listing(names[:n_old])
    yield f"The model has gained the {state.target.noun} {gained}, beside {old}."
    if state.target.is_ordered and state.target.order[-1] >= n_old:
        yield (
            f"{names[state.target.order[-1]]!r} now counts as the highest class. If it is not, "
            "write the rows with `nearkin export`, and train with another --order."
        )
    if losers := outvoted(state.predictor, state.inputs, range(n_old, len(names))):
        yield (
            f"The new {state.target.noun} {listing(names[code] for code in losers)} has too few "
            f"rows to win a vote among {k:,} neighbours, even for its own rows. Add more, or "
            "train with --vote distance."
        )


def _rows_of(state: State, ids: Sequence[Any]) -> Ints:
    """Where each id is stored."""
    wanted = pl.Series(list(map(spelled, ids)), dtype=pl.String)
    wanted = wanted.cast(state.ids.dtype, strict=False)
    found = state.ids.is_in(wanted.implode()).arg_true()
    places = dict(zip(state.ids.gather(found), found, strict=True))
    if unknown := [given for given, each in zip(ids, wanted, strict=True) if each not in places]:
        raise NearkinError(
            f"The model has no row with the id {listing(unknown)}, so nothing was changed. "
            f"Its ids are such as {listing(state.ids[:3])}; explain and audit show them."
            + " Give each id on its own, with no commas."
            * ("," in spelled(unknown[0]))
        )
    return np.array([places[each] for each in wanted], np.int64)


def _new_ids(state: State, table: Table, rows: Ints) -> pl.Series:
    rules = state.row_rules
    if rules.id_column is not None:
        ids = row_ids(table, rules.id_column, rows)
    elif state.ids.dtype == pl.String and "path" in table.values:
        ids = row_ids(table, "path", rows)
    else:
        ids = pl.Series(rules.positions_used + rows).cast(state.ids.dtype)
    if len(taken := state.ids.filter(state.ids.is_in(ids.implode()))):
        remedy = "Give new rows new ids"
        if table.documents and rules.id_column is None:
            remedy = "A document's id is its path within its folder: rename the new files"
        raise NearkinError(
            f"Nothing was added, as an id is in use: {listing(taken)}. "
            f"{remedy}, or remove or relabel the old ones."
        )
    return ids


def _features(state: State, table: Table) -> pl.DataFrame:
    """The stored columns. One that predictions do not use may be absent, and is then empty."""
    present = feature_frame(
        table, [name for name in state.features.columns if name in table.values]
    )
    blank = state.features.clear(len(present))
    return pl.DataFrame([present.get_column(e.name, default=e).cast(e.dtype) for e in blank])


def _is_fragmented(features: pl.DataFrame) -> bool:
    """Joining frames copies nothing, but each join leaves a seam that slows all later work."""
    return features.n_chunks() >= _MOST_CHUNKS


def _in_range(weights: Floats) -> Floats:
    if not ((weights > 0) & (weights < _HEAVIEST)).all():
        raise NearkinError("A weight is out of all proportion to those of the training rows.")
    return weights


def _amounts(labels: pl.Series) -> Floats:
    return labels.cast(pl.Float64).to_numpy()
