"""The three edits. Each makes a new state from an old one, or raises and changes nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.learn.arrays import Floats, Ints
from nearkin.model.cautions import STALE, about_gained, about_outvoted
from nearkin.model.examples import Examples, feature_frame, row_ids, row_scope, row_weights
from nearkin.model.growth import outvoted, with_classes, with_favour, with_vocabulary
from nearkin.model.knowledge import Knowledge
from nearkin.model.record import Record
from nearkin.model.state import State
from nearkin.model.summary import Edits
from nearkin.model.target import Target
from nearkin.reading import ReadOptions, Table, read_table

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


@dataclass(frozen=True)
class Add:
    table: Table

    @classmethod
    def reading(cls, known: Knowledge, data: Any, options: ReadOptions) -> "Add":
        return cls(read_table(data, options, layout=known.layout, required=known.columns_to_add))

    def apply(self, state: State) -> Edited:
        known, table, register = state.knowledge, self.table, state.knowledge.register
        labels = table.values[known.target.column]
        weights = row_weights(table, register.weight_column, labels.is_not_null().to_numpy())
        if not len(rows := np.flatnonzero(weights)):
            weighty = " and a weight above 0" * (register.weight_column is not None)
            strays = "".join(f" {d.message}" for d in table.doubts if d.column == labels.name)
            raise NearkinError(
                f"No row has a value in {labels.name!r}{weighty}, so none was added.{strays}"
            )
        features = _features(known, table)
        used = (features[name].is_not_null().to_numpy() for name in known.predictor.columns)
        if not len(rows := rows[np.any([*used], axis=0)[rows]]):
            raise NearkinError(
                f"No row has a value in any of {listing(known.predictor.columns)}, so none was "
                "added. A row with nothing but a label resembles no other."
            )
        ids, labels = _new_ids(known, table, rows), labels.gather(rows)
        targets, names = known.target.encode(labels)
        target, features = known.target.admitting(names), features[rows]
        more = Examples(
            features,
            texts=(),
            n_classes=len(names),
            targets=targets,
            weights=_in_range(weights[rows] / register.weight_unit),
            copies=np.arange(len(rows)),
            scope=row_scope(table, rows=rows, **known.predictor.scope.names),
        )
        everything = pl.concat([known.features, features], rechunk=_is_frayed(known.features))
        predictor = with_vocabulary(known.predictor, features, known.features).with_examples(more)
        grown = replace(
            known,
            target=target,
            register=replace(register, positions_used=register.positions_used + len(weights)),
            ids=pl.concat([known.ids, ids], rechunk=True),
            features=everything,
            predictor=with_classes(predictor, len(names), _trained_classes(state), everything),
        )
        record = state.record
        if record.amounts is not None:
            record = replace(record, amounts=np.append(record.amounts, _amounts(labels)))
        check = known.input_check().count(more.inputs)
        doubts = [*(doubt.message for doubt in table.doubts), *check.warnings(stored=True)]
        if skipped := len(weights) - len(rows):
            doubts.append(
                f"Rows with no label or no values, or of weight 0, were not added: {skipped:,}."
            )
        doubts += _about_new_classes(known, grown)
        return Edited(_counted(state, grown, record, added=len(rows)), ids.to_list(), tuple(doubts))


@dataclass(frozen=True)
class Remove:
    ids: Sequence[Any]

    def apply(self, state: State) -> Edited:
        known = state.knowledge
        rows = np.unique(_rows_of(known, self.ids))
        if len(rows) == len(known.ids):
            raise NearkinError("That would remove every row. Add others first, or train again.")
        kept = np.ones(len(known.ids), np.bool_)
        kept[rows] = False
        thinned = replace(
            known,
            ids=known.ids.filter(kept),
            features=known.features.filter(kept),
            predictor=with_favour(known.predictor.keeping(kept), _trained_classes(state)),
        )
        record = _forgetting(state, rows)
        if state.summary.split.kind != "test":
            record = record.closed_up(rows)
        if record.amounts is not None:
            record = replace(record, amounts=record.amounts[kept])
        removed = known.ids.gather(rows).to_list()
        return Edited(_counted(state, thinned, record, removed=len(rows)), removed)


@dataclass(frozen=True)
class Relabel:
    ids: Sequence[Any]
    labels: Sequence[Any]
    """One for each id, or one for all."""

    def apply(self, state: State) -> Edited:
        known = state.knowledge
        if len(self.labels) not in (1, len(self.ids)):
            raise NearkinError(
                f"There are {len(self.labels):,} labels for {len(self.ids):,} ids. "
                "Give one label, or one for each id."
            )
        rows = _rows_of(known, self.ids)
        if not len(rows):
            return Edited(state, [])
        labels = _typed(self.labels, known.target)
        codes, names = known.target.encode(labels)
        targets = known.predictor.electorate.targets.copy()
        targets[rows] = codes
        if (clashing := targets[rows] != codes).any():
            twice = known.ids.gather(rows[clashing]).unique()
            raise NearkinError(f"The id {listing(twice)} is given two labels. Give it one.")
        electorate = replace(known.predictor.electorate, targets=targets)
        predictor = replace(known.predictor, electorate=electorate)
        corrected = replace(
            known,
            target=known.target.admitting(names),
            predictor=with_classes(predictor, len(names), _trained_classes(state), known.features),
        )
        record, amounts = _forgetting(state, rows), None
        if record.amounts is not None and labels.dtype.is_numeric():
            amounts = record.amounts.copy()
            amounts[rows] = _amounts(labels)
        ids = known.ids.gather(rows).unique(maintain_order=True).to_list()
        record = replace(record, amounts=amounts)
        doubts = _about_new_classes(known, corrected)
        return Edited(_counted(state, corrected, record, relabelled=len(ids)), ids, doubts)


Edit: TypeAlias = Add | Remove | Relabel


def one_or_many(given: Any) -> list[Any]:
    values = given.tolist() if isinstance(given, np.ndarray) else given
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
    return list(values) if is_many else [values]


def spelled(value: Any) -> str:
    """An id or a label as a cell would hold it: 7, 7.0 and "7" are one, and a gap is empty."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise NearkinError(
            f"An id or a label is a string or a number, not a {type(value).__name__}. "
            "Give one, or a flat list of them."
        )
    if value is None or not isinstance(is_itself := value == value, bool | np.bool_):
        return ""  # pandas' NA is neither equal nor unequal to itself.
    text = str(value).strip() if is_itself else ""
    if re.search("[\ud800-\udfff]", text):
        raise NearkinError(f"{text!r} is not valid Unicode. Check how it was encoded.")
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text


def _counted(old: State, known: Knowledge, record: Record, **rows: int) -> State:
    summary, new_classes = old.summary, len(known.target.labels) - len(old.knowledge.target.labels)
    counts = rows | {"new_classes": new_classes}
    edits = Edits(**{name: n + counts.get(name, 0) for name, n in vars(summary.edits).items()})
    summary = replace(summary, edits=edits)
    if summary.is_stale and STALE not in summary.warnings:
        summary = replace(summary, warnings=(STALE, *summary.warnings))
    return State(known, record, summary)


def _trained_classes(state: State) -> int:
    return len(state.knowledge.target.labels) - state.summary.edits.new_classes


def _about_new_classes(old: Knowledge, new: Knowledge) -> tuple[str, ...]:
    names, k = new.target.names, new.predictor.views[0].rule.k
    codes = range(len(old.target.labels), len(names))
    losers = [names[code] for code in outvoted(new.predictor, new.features, codes)]
    return (*about_gained(names[codes.start :], old.target.names), *about_outvoted(losers, k))


def _forgetting(state: State, rows: Ints) -> Record:
    return state.record if state.summary.split.kind == "test" else state.record.forgetting(rows)


def _rows_of(known: Knowledge, ids: Sequence[Any]) -> Ints:
    """Where each id is stored."""
    wanted = pl.Series(list(map(spelled, ids)), dtype=pl.String)
    wanted = wanted.cast(known.ids.dtype, strict=False)
    found = known.ids.is_in(wanted.implode()).arg_true()
    places = dict(zip(known.ids.gather(found), found, strict=True))
    if unknown := [given for given, each in zip(ids, wanted, strict=True) if each not in places]:
        raise NearkinError(
            f"The model has no row with the id {listing(unknown)}, so nothing was changed. "
            f"Its ids are such as {listing(known.ids[:3])}; explain and audit show them."
            + " Put spaces between ids, not commas."
            * ("," in spelled(unknown[0]))
        )
    return np.array([places[each] for each in wanted], np.int64)


def _new_ids(known: Knowledge, table: Table, rows: Ints) -> pl.Series:
    register = known.register
    if register.id_column is not None:
        ids = row_ids(table, register.id_column, rows)
    elif known.ids.dtype == pl.String and "path" in table.values:
        ids = row_ids(table, "path", rows)
    else:
        ids = pl.Series(register.positions_used + rows).cast(known.ids.dtype)
    if len(taken := known.ids.filter(known.ids.is_in(ids.implode()))):
        remedy = "Give new rows new ids"
        if table.documents and register.id_column is None:
            remedy = "A document's id is its path within its folder: rename the new files"
        raise NearkinError(
            f"Nothing was added, as an id is in use: {listing(taken)}. "
            f"{remedy}, or remove or relabel the old ones."
        )
    return ids


def _features(known: Knowledge, table: Table) -> pl.DataFrame:
    """The stored columns. One that predictions do not use may be absent, and is then empty."""
    present = feature_frame(
        table, [name for name in known.features.columns if name in table.values]
    )
    blank = known.features.clear(len(present))
    return pl.DataFrame([present.get_column(e.name, default=e).cast(e.dtype) for e in blank])


def _is_frayed(features: pl.DataFrame) -> bool:
    """Joining frames copies nothing, but each join leaves a seam that slows all later work."""
    return features.n_chunks() >= _MOST_CHUNKS


def _in_range(weights: Floats) -> Floats:
    if not ((weights > 0) & (weights < _HEAVIEST)).all():
        raise NearkinError("A weight is out of all proportion to those of the training rows.")
    return weights


def _amounts(labels: pl.Series) -> Floats:
    return labels.cast(pl.Float64).to_numpy()


def _typed(labels: Sequence[Any], target: Target) -> pl.Series:
    """Labels as the target encodes them. Bins take their names, or numbers to be binned."""
    texts = pl.Series(list(map(spelled, labels)))
    if (texts == "").any():
        raise NearkinError("A label is empty. To take a row out of the vote, remove it.")
    if target.task == "classify" and not target.bins:
        return texts
    by_folded = {name.casefold(): name for name in target.bin_names}
    if all(text.casefold() in by_folded for text in texts):
        return pl.Series([by_folded[text.casefold()] for text in texts])
    numbers = texts.cast(pl.Float64, strict=False)
    if len(wrong := texts.filter(~numbers.is_finite().fill_null(False))):
        names = f", or else each one of {listing(target.bin_names)}" * bool(target.bins)
        raise NearkinError(
            f"{target.column!r} cannot be {wrong[0]!r}. Give numbers, such as 2.5{names}."
        )
    return numbers
