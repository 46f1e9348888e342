"""The form: which columns it asks for, in what order, and what is known of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import cached_property
from typing import Any, Self

import polars as pl

from nearkin.encode.categories import level_names
from nearkin.model.export import own_columns
from nearkin.model.state import State
from nearkin.model.targets.label_sets import LabelSetTarget
from nearkin.number_format import MOST_DIGITS, NumberFormat
from nearkin.reading import ColumnFormat, Kind, Layout
from nearkin.reading.lists import spelled_out
from nearkin.reading.text import commonest_first, spell
from nearkin.server.form.phrases import plainly, shown
from nearkin.server.refusals import excerpt
from nearkin.wording import (
    SCORE_NAMES,
    counted,
    describe_baseline,
    describe_decisions,
    score_figure,
)

# A form shows this many fields at first, unless hardly any would be left to fold away.
LEADING, _FEWEST_FOLDED = 8, 5
_MOST_CHOICES, _LONGEST_HINT = 200, 44


@dataclass(frozen=True)
class FieldOutline:
    """`choices` are known levels, the commonest first. A `leading` field is not folded away."""

    name: str
    kind: Kind
    hint: str
    choices: list[str]
    leading: bool


@dataclass(frozen=True)
class Outline:
    """`example` is what a new row needs beyond the `fields`, its target first; or else null."""

    revision: str
    target: str
    about: str
    warnings: list[str]
    fields: list[FieldOutline]
    example: list[FieldOutline] | None
    limits: str


@dataclass(frozen=True, eq=False)
class Field:
    """A column, and what the stored rows hold in it: a `span` of values, or `levels`."""

    column: ColumnFormat
    layout: Layout
    span: tuple[Any, Any] | None = None
    levels: tuple[str, ...] = ()
    numbers: NumberFormat = NumberFormat()

    @classmethod
    def of(cls, name: str, layout: Layout, stored: pl.Series) -> Self:
        (column,) = (each for each in layout.columns if each.name == name)
        values = stored.drop_nulls()
        if column.kind == "category":
            ranked = commonest_first(values.cast(pl.String))
            return cls(column, layout, levels=tuple(ranked["value"]))
        if column.kind not in ("number", "date") or values.is_empty():
            return cls(column, layout)
        return cls(column, layout, (values.min(), values.max()), numbers=NumberFormat.of(values))

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def convention(self) -> str | None:
        """The decimal mark or date order of this column in training, or else of its file."""
        columns = self.column, *self.layout.columns
        if self.column.kind == "date":
            return next((each.date_order for each in columns if each.date_order), None)
        likely = "," if self.layout.separator == ";" else "."
        return next((each.decimal for each in columns if each.decimal), likely)

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each level's commonest spelling, under the name by which the model compares it."""
        levels = self.levels[::-1]
        return dict(zip(level_names(pl.Series(levels, dtype=pl.String)), levels, strict=True))

    @property
    def hint(self) -> str:
        if self.span:
            unit = f", in {self.column.unit}" if self.column.unit else ""
            return " to ".join(map(self.echoed, self.span)) + unit
        if self.column.kind == "vector":
            return f"{counted(self.column.width or 0, 'number')}, as [0.1, 0.2]"
        listed = ", ".join(self.levels[:_MOST_CHOICES])
        if len(listed) <= _LONGEST_HINT:
            return listed
        example = excerpt(self.levels[0], _LONGEST_HINT)
        return f"{counted(len(self.levels), 'level')}, such as {example}"

    def shown(self, value: Any) -> str:
        return shown(value, self.numbers)

    def echoed(self, value: Any, *, in_full: bool = False) -> str:
        """As it is shown beside the field, where it must mean the same if it is typed in."""
        text = shown(value, replace(self.numbers, digits=MOST_DIGITS) if in_full else self.numbers)
        return text.replace(",", "").replace(".", ",") if self.convention == "," else text

    def typed(self, value: Any) -> str:
        """What to type in this field, for it to be read as exactly that value."""
        if isinstance(value, list):
            return spelled_out(pl.Series([value]))[0]
        if isinstance(value, datetime) and value.time() == time.min:
            value = value.date()
        text = spell(value) or ""
        if text and self.column.kind == "number":
            return text.replace(".", self.convention or ".") + "%" * (self.column.unit == "%")
        return text

    def outline(self, *, leading: bool = True) -> FieldOutline:
        choices = list(self.levels[:_MOST_CHOICES])
        return FieldOutline(self.name, self.column.kind, self.hint, choices, leading)


@dataclass(frozen=True)
class Form:
    """`inputs` are what a prediction needs, the weightiest first. `extras` are a stored row's own.

    It holds no state, so that a form which is kept does not keep an old model in memory.
    """

    inputs: list[Field]
    n_leading: int
    target: Field
    extras: list[Field]

    @classmethod
    def of(cls, state: State) -> Self:
        inputs, layout, target = state.predictor.inputs, state.layout, state.target
        # Without these a row has no neighbours at all.
        scope = [each.name for each in state.predictor.scope.series]
        texts = [name for name in state.texts if name in inputs]
        first = list(dict.fromkeys([*texts, *scope]))
        ranked = dict.fromkeys([*first, *state.summary.importance, *inputs])
        stored = own_columns(state)
        fields = [Field.of(name, layout, stored[name]) for name in ranked if name in inputs]
        n_leading = max(LEADING, len(first))
        if len(fields) < n_leading + _FEWEST_FOLDED:
            n_leading = len(fields)
        amounts = pl.Series(state.amounts if state.amounts is not None else [], dtype=pl.Float64)
        labels = replace(Field.of(target.column, layout, amounts), levels=_classes(state))
        return cls(fields, n_leading, labels, list(_extras(state, stored)))

    def outline(self, state: State, revision: str, limits: str, *, editable: bool) -> Outline:
        fields = [each.outline(leading=n < self.n_leading) for n, each in enumerate(self.inputs)]
        example = [self._target_outline(state), *(each.outline() for each in self.extras)]
        warnings = list(map(plainly, state.summary.warnings[: state.summary.is_stale]))
        name = state.target.column
        return Outline(
            revision, name, _about(state), warnings, fields, example if editable else None, limits
        )

    def _target_outline(self, state: State) -> FieldOutline:
        outline, target = self.target.outline(), state.target
        if isinstance(target, LabelSetTarget):
            return replace(outline, hint=f"Any labels, with {target.separator!r} between them")
        if target.bins:
            captions = target.captions
            classes = ", ".join(captions[code] for code in target.order)
            return replace(outline, hint=f"An amount, or one of: {classes}")
        return outline


def _classes(state: State) -> tuple[str, ...]:
    names = state.target.names
    return tuple(names[code] for code in state.target.order)


def _extras(state: State, stored: pl.DataFrame) -> Iterator[Field]:
    rules = state.row_rules
    if rules.id_column and rules.id_column not in state.predictor.inputs:
        yield Field(ColumnFormat(rules.id_column, "id"), state.layout)
    others = rules.weight_column, *(each.name for each in state.recipe.splitting.series)
    for name in dict.fromkeys(filter(None, others)):
        if name not in (*state.predictor.inputs, rules.id_column, state.target.column):
            yield Field.of(name, state.layout, stored[name])


def _about(state: State) -> str:
    summary = state.summary
    # Costs give up accuracy on purpose, and the baseline is then the cheapest class.
    name = "cost" if "cost" in summary.scores else summary.objective
    score, baseline = (score_figure(name, of[name]) for of in (summary.scores, summary.baseline))
    scored = (
        f"From {counted(len(state.ids), 'stored row')}. In validation, {SCORE_NAMES[name]} was "
        f"{score}, against {baseline} for always answering {describe_baseline(summary)}."
    )
    is_deciding = summary.decisions.threshold or summary.decisions.costs
    return " ".join([scored, *(describe_decisions(summary) if is_deciding else ())])
