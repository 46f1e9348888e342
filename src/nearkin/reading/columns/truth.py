"""Truth values, which every program and language spells in its own way."""

from dataclasses import replace

import polars as pl

from nearkin.reading.layout import ColumnFormat
from nearkin.reading.text import as_text

_WORDS = (
    "0/1 false/true no/yes n/y f/t off/on nein/ja falsch/wahr non/oui faux/vrai no/sí no/si no/sì "
    "falso/verdadero falso/vero falso/verdadeiro não/sim nao/sim nee/ja onwaar/waar nej/ja nei/ja "
    "falskt/sant falsk/sand usann/sann ei/kyllä epätosi/tosi nie/tak fałsz/prawda ne/ano "
    "nepravda/pravda nem/igen hamis/igaz hayır/evet yanlış/doğru нет/да ложь/истина ні/так "
    "όχι/ναι tidak/ya 否/是 いいえ/はい 아니요/예 아니오/예 لا/نعم"
)
_PAIRS = [tuple(pair.split("/")) for pair in _WORDS.split()]
_TRUTH = {word: truth for pair in _PAIRS for truth, word in enumerate(pair)}
# Beside N these are initials of yes. Alone they are anything, and N/S are compass points.
_INITIALS = [("n", "j")]


def with_truth_levels(column: ColumnFormat, values: pl.Series) -> ColumnFormat:
    """The format, with how the column's values spell false and true, if that is all they are."""
    if column.kind == "number":
        binary = values.dtype.is_integer() and {values.min(), values.max()} <= {0, 1}
        return replace(column, truth_levels=("0", "1") if binary else ())
    if column.kind != "category" or not 0 < len(levels := values.drop_nulls().unique()) <= 2:
        return replace(column, truth_levels=())
    levels = as_text(levels)
    typed = dict(zip(_folded(levels), levels, strict=True))
    fitting = (pair for pair in _PAIRS + _INITIALS if typed.keys() <= set(pair))
    pair = next(fitting, ()) if len(typed) == len(levels) else ()
    return replace(column, truth_levels=tuple(typed.get(word, word) for word in pair))


def read_truth(levels: pl.Series, column: ColumnFormat) -> pl.Series:
    """The levels, with each truth value spelled as in training."""
    if not column.truth_levels:
        return levels
    spellings = {word: column.truth_levels[truth] for word, truth in _TRUTH.items()}
    spellings |= {level.lower(): level for level in column.truth_levels}
    spelled = _folded(levels).replace_strict(spellings, default=None, return_dtype=pl.String)
    return spelled.fill_null(levels)


def _folded(levels: pl.Series) -> pl.Series:
    return levels.str.strip_chars().str.to_lowercase().str.replace(r"^([01])[.,]0+$", "${1}")
