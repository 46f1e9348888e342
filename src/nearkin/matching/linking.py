"""Each left record's best candidate in the right list, and whether that is its match."""

import logging
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.learn.arrays import Bools, Floats, Ints
from nearkin.learn.linkage import Linkage, Pairs, gap_evidence, one_each
from nearkin.matching.answers import Answers
from nearkin.matching.candidates import Candidates, spaces_of
from nearkin.matching.records import WEIGHTS, Records

_log = logging.getLogger(__name__)

# Where true pairs are very few, the best F1 is to be had by guessing. Nobody wants that.
_LEAST_THRESHOLD = 0.3
_NEARLY_EQUAL = 0.9
# A model that learns from its own answers grows too sure of them, and this tempers it.
_UNLEARNED_SHARE = 0.3


class Agreement(NamedTuple):
    """How alike a field is, from 0 to 1, in the matches and in their rows' other candidates."""

    field: str
    in_matches: float
    in_near_misses: float


@dataclass(frozen=True)
class Links:
    """One entry for each left row. Its `candidate` is a right row, or -1 if it has none."""

    candidates: Ints
    confidence: Floats
    matched: Bools
    threshold: float
    agreements: list[Agreement]
    n_displaced: int
    """How many went unmatched though nearly equal to a right row, which another wanted too."""

    @classmethod
    def between(
        cls, records: Records, answers: Answers, *, many: bool, threshold: float | None
    ) -> Self:
        pairs, crowding = candidate_pairs(records, answers, many=many)
        _log.info("Comparing %s pairs", f"{len(pairs.first):,}")
        details = records.details(pairs.first, pairs.second)
        chances = _chances(records, pairs, crowding, details)

        chosen = one_each(pairs, chances) & (pairs.answers != 0)
        n_true, pooled = chances.sum(), _with_copies(pairs, chances, records.originals)
        chances = np.where(chosen, pooled, chances)
        threshold = threshold or _best_threshold(chances[chosen], n_true)
        is_match = chosen & (chances >= threshold)
        # A row that lost all its candidates to other rows still shows the best of them.
        ranked = np.lexsort((pairs.answers == 0, -chances, ~chosen))
        rows, places = np.unique(pairs.first[ranked], return_index=True)
        best, n_left = ranked[places], pairs.sizes[0]
        candidates, confidence = np.full(n_left, -1), np.zeros(n_left)
        candidates[rows], confidence[rows] = pairs.second[best] - n_left, chances[best]
        matched = np.isin(np.arange(n_left), pairs.first[is_match])
        agreements = _agreements(records, details, is_match, matched[pairs.first])
        is_contested = np.bincount(pairs.second[best])[pairs.second[best]] > 1
        lost = best[is_contested & ~is_match[best] & np.isnan(pairs.answers[best])]
        cosines = records.similarities(pairs.first[lost], pairs.second[lost])[0]
        n_displaced = 0 if many else int((cosines >= _NEARLY_EQUAL).sum())
        return cls(candidates, confidence, matched, threshold, agreements, n_displaced)


def candidate_pairs(records: Records, answers: Answers, *, many: bool) -> tuple[Pairs, Floats]:
    """Those that the search finds and those that have answers, with each one's crowding."""
    everyone = np.arange(n_rows := len(records))
    left, right = everyone[records.left], everyone[records.right]
    sides = [(left, right), (right, left)]
    found = Candidates.among(spaces_of(records), sides, records.keys, records.originals)
    answered = answers.left * n_rows + right[answers.right]
    searched, copied = found.first * n_rows + found.second, _copies(records) @ [n_rows, 1]
    keys = np.unique(np.concatenate([searched, copied, answered]))
    given = np.full(len(keys), np.nan)
    given[keys.searchsorted(answered)] = answers.are_matches
    first, second = np.divmod(keys, n_rows)
    pairs = Pairs(
        first, second, given, (len(left), len(right)), "many to one" if many else "one to one"
    )
    # A right row that many left ones may share is not crowded by them.
    return pairs, (found.crowding[first] + found.crowding[first if many else second]) / 2


def _copies(records: Records) -> Ints:
    """Left and right rows that read the same, paired off in order: a search finds only a few."""
    rows = pl.DataFrame({"original": records.originals}).with_row_index()
    turn = pl.row_index("turn").over("original")
    left, right = (rows[side].with_columns(turn) for side in (records.left, records.right))
    return (
        left.join(right, ["original", "turn"])["index", "index_right"].to_numpy().astype(np.int64)
    )


def _with_copies(pairs: Pairs, chances: Floats, originals: Ints) -> Floats:
    """Rows that read the same are no rivals, as one is as good as another."""
    ends = originals[pairs.first], originals[pairs.second]
    kinds = np.unique(ends[0] * len(originals) + ends[1], return_inverse=True)[1]
    n_left = np.bincount(originals[: pairs.sizes[0]])[ends[0]]
    n_right = np.bincount(originals[pairs.sizes[0] :])[ends[1]]
    room = n_left if pairs.cardinality == "many to one" else np.minimum(n_left, n_right)
    pooled = np.maximum(np.bincount(kinds, chances)[kinds] / room, chances).clip(max=1)
    return np.where(np.isnan(pairs.answers), pooled, chances)


def _chances(records: Records, pairs: Pairs, crowding: Floats, details: Floats) -> Floats:
    usual, weights = records.comparisons(pairs.first, pairs.second, crowding), [*WEIGHTS.values()]
    first = Linkage.of(pairs, usual, np.array(weights)).chances
    # How near the prices of one thing are varies so with the lists that it is measured in them.
    gaps = (each.gaps(pairs.first, pairs.second) for each in records.fields if each.is_measure)
    measures = [gap_evidence(each, first) for each in gaps]
    comparisons = np.column_stack([usual, *measures, _centred(details, first)])
    start = np.pad(weights + [1.0] * len(measures), (0, details.shape[1]))
    learned = Linkage.learned(pairs, comparisons, start).chances
    chances = (1 - _UNLEARNED_SHARE) * learned + _UNLEARNED_SHARE * first
    return np.where(np.isnan(pairs.answers), chances, pairs.answers)


def _centred(details: Floats, chances: Floats) -> Floats:
    """With 0 for a gap, and for what a doubtful pair usually has, so that a gap tips no pair."""
    doubts, is_known = chances * (1.001 - chances) + 1e-12, ~np.isnan(details)
    means = doubts @ np.nan_to_num(details) / (doubts @ is_known).clip(1e-12)
    return np.where(is_known, details - means, 0)


def _best_threshold(chances: Floats, n_true: float) -> float:
    """Under true chances, F1 peaks at a threshold of half its peak (Lipton and others, 2014)."""
    ranked = -np.sort(-chances)
    halves = ranked.cumsum() / (n_true + 1 + np.arange(len(ranked)))
    return float(halves.max(initial=_LEAST_THRESHOLD))


def _agreements(
    records: Records, details: Floats, is_match: Bools, is_rival: Bools
) -> list[Agreement]:
    """The fields that most set matches apart come first. A gap is no agreement."""
    if not is_match.any():
        return []
    places = [2 * n + each.is_measure for n, each in enumerate(records.fields)]
    alike = np.nan_to_num(details[:, places])
    means = (
        alike[rows].sum(axis=0) / max(1, rows.sum()) for rows in (is_match, is_rival & ~is_match)
    )
    found = map(Agreement, (each.name for each in records.fields), *(m.tolist() for m in means))
    return sorted(found, key=lambda each: each.in_near_misses - each.in_matches)
