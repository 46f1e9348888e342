"""Groups of records that are one thing, built by matching the groups so far with each other.

Each round merges pairs of groups on the mean evidence between their members, so one link between
two groups counts for little, and a chain of links for nothing.
"""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from nearkin.learn.arrays import Bools, Floats, Ints
from nearkin.learn.linkage import Linkage, Pairs, fit_logistic
from nearkin.matching.answers import Answers
from nearkin.matching.candidates import Candidates, spaces_of
from nearkin.matching.records import WEIGHTS, Records

_log = logging.getLogger(__name__)

# In one list no rival rules a pair out, and the fields' own evidence must do more of the work.
_WEIGHTS = WEIGHTS | {"fields": 0.35}
_MOST_ROUNDS = 30
# Two groups are compared on this many pairs of their members.
_SAMPLES = 5
# A group whose best partner is taken waits for the next round, unless another is this nearly as
# good, in log odds.
_NEARLY = 1.0
_MOST_CROWDING = 0.4
_COSINE, _CROWDING, _FIELDS = map(list(WEIGHTS).index, ("cosine", "crowding", "fields"))
# Two parts of one group are at least this nearly as alike as each is within itself. The log odds
# rise and fall with that ratio, at this slope. Set on the lists of benchmarks/matching.py.
_USUAL_FIT, _BEST_FIT, _FIT_SLOPE = 0.75, 1.1, 10.0


@dataclass(frozen=True)
class Groups:
    """For each record: its group's first record, and how sure it is to belong there or be alone.

    `partners` are the records that settled that, or -1, and `chances` those of being one with them.
    """

    firsts: Ints
    confidence: Floats
    partners: Ints
    chances: Floats

    @classmethod
    def among(cls, records: Records, answers: Answers, threshold: float) -> Self:
        grouping = _Grouping(records, answers)
        grouping.run(threshold)
        if len(answers.left):
            grouping = _Grouping(records, answers, grouping.weights_from_answers())
            grouping.run(threshold)
        partners, chances = grouping.witnesses()
        is_alone = np.bincount(grouping.firsts)[grouping.firsts] == 1
        return cls(grouping.firsts, np.where(is_alone, 1 - chances, chances), partners, chances)

    @property
    def sizes(self) -> Ints:
        return np.unique_counts(self.firsts).counts


class _Grouping:
    """A group goes by its first record, under which its `crowding` and best rival are kept."""

    def __init__(self, records: Records, answers: Answers, weights: Floats | None = None) -> None:
        self._records, self._answers = records, answers
        self._weights = np.array([*_WEIGHTS.values()]) if weights is None else weights
        self._spaces, n_rows = spaces_of(records), len(records)
        self._crowding, self._prior = np.zeros(n_rows), 0.0
        self._rivals, self._rival_chances = np.full(n_rows, -1), np.zeros(n_rows)
        self.firsts = self._settled()

    def run(self, threshold: float) -> None:
        active = np.unique(self.firsts)
        for number in range(_MOST_ROUNDS):
            if not len(active):
                break
            _log.info(
                "Grouping: round %d, %s groups", number + 1, f"{len(np.unique(self.firsts)):,}"
            )
            self._records = self._records.counted_by(self.firsts)
            pairs = self._candidates(active)
            comparisons = self._between(pairs.first, pairs.second)
            evidence = comparisons @ self._weights + self._fit(pairs, comparisons[:, _COSINE])
            linkage = Linkage.of(pairs, evidence[:, None], np.ones(1))
            self._prior = self._prior if number else linkage.prior
            self._note_rivals(pairs, linkage.chances)
            merged = _merges(pairs, evidence, linkage.chances >= threshold)
            renamed = np.arange(len(self.firsts))
            renamed[pairs.second[merged]] = pairs.first[merged]
            # Only the new groups and those around them can have anything new to say.
            is_new = np.isin(renamed, pairs.first[merged])
            touched = is_new[pairs.first] | is_new[pairs.second]
            active = np.unique(renamed[np.append(pairs.first[touched], pairs.second[touched])])
            self.firsts = renamed[self.firsts]

    def witnesses(self) -> tuple[Ints, Floats]:
        """A fellow member for each record that has one, or else its likeliest rival."""
        rows, fellows = self._fellows()
        evidence = self._compared(rows, fellows) @ self._weights
        partners, chances = self._rivals.copy(), self._rival_chances.copy()
        partners[rows], chances[rows] = fellows, expit(evidence + self._prior)
        settled = self._settled()
        chances[rows[settled[rows] == settled[fellows]]] = 1
        return partners, chances

    def weights_from_answers(self) -> Floats:
        answers = self._answers
        comparisons = self._compared(answers.left, answers.right)
        offsets, counts = comparisons @ self._weights + self._prior, np.ones(len(comparisons))
        truth = answers.are_matches.astype(np.float64)
        return self._weights + fit_logistic(comparisons, truth, counts, offsets)

    def _settled(self) -> Ints:
        """Records are one if the user says so, or if they read the same and no answer objects."""
        answers, everyone = self._answers, np.arange(len(self._records))
        originals, is_own = self._records.originals, np.zeros(len(everyone), np.bool_)
        is_own[np.append(answers.left, answers.right)[np.tile(~answers.are_matches, 2)]] = True
        twins = np.where(is_own | is_own[originals], everyone, originals)
        first = np.append(everyone, answers.left[answers.are_matches])
        second = np.append(twins, answers.right[answers.are_matches])
        links = coo_array((np.ones(len(first)), (first, second)), shape=(len(everyone),) * 2)
        groups = connected_components(links, directed=False)[1]
        return np.unique(groups, return_index=True)[1][groups]

    def _candidates(self, active: Ints) -> Pairs:
        n_rows, answers = len(self.firsts), self._answers
        shares = 1 / np.bincount(self.firsts)[self.firsts]
        means = csr_array((shares, (self.firsts, np.arange(n_rows))), shape=(n_rows, n_rows))
        sides = [(active, np.unique(self.firsts))]
        found = Candidates.among(
            [means @ each for each in self._spaces], sides, self._records.keys, self.firsts
        )
        self._crowding[active] = found.crowding[active]
        apart = np.sort(self.firsts[[answers.left, answers.right]], axis=0)[:, ~answers.are_matches]
        is_open = ~np.isin(found.first * n_rows + found.second, apart[0] * n_rows + apart[1])
        first, second = found.first[is_open], found.second[is_open]
        return Pairs(first, second, np.full(len(first), np.nan), (len(active),) * 2, "groups")

    def _between(self, first: Ints, second: Ints) -> Floats:
        """The mean comparisons of some pairs of two groups' members."""
        sizes, order = np.bincount(self.firsts), np.argsort(self.firsts, kind="stable")
        counts = np.minimum(sizes[first] * sizes[second], _SAMPLES)
        owners = np.repeat(np.arange(len(first)), counts)
        turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        starts, spread = sizes.cumsum() - sizes, (turns + 0.5) / counts[owners]
        members = (
            order[starts[g] + (spread * sizes[g]).astype(int)]
            for g in (first[owners], second[owners])
        )
        means = csr_array(
            (1 / counts[owners], (owners, np.arange(len(owners)))), shape=(len(first), len(owners))
        )
        return means @ self._compared(*members)

    def _compared(self, first: Ints, second: Ints) -> Floats:
        """A record among its duplicates only seems crowded. Its fields show when that is so."""
        usual = min(_MOST_CROWDING, np.median(self._crowding[np.unique(self.firsts)]))
        crowding = self._crowding[self.firsts[[first, second]]].mean(axis=0)
        found = self._records.comparisons(first, second, crowding)
        found[:, _CROWDING] -= (crowding - usual).clip(0) * expit(found[:, _FIELDS])
        return found

    def _fit(self, pairs: Pairs, cosines: Floats) -> Floats:
        """Log odds from how much the groups vary within themselves, which copies cannot show."""
        (rows, fellows), ends = self._fellows(), np.array([pairs.first, pairs.second])
        is_asked = np.isin(self.firsts[rows], ends)
        rows, fellows = rows[is_asked], fellows[is_asked]
        alike = self._records.similarities(rows, fellows)[0]
        is_varied, groups, size = alike < 0.999, self.firsts[rows], len(self.firsts)
        counts = np.bincount(groups, is_varied, size)[ends]
        within = np.bincount(groups, alike * is_varied, size)[ends] / counts.clip(1)
        n_varied = np.count_nonzero(counts, axis=0)
        ratios = cosines * n_varied / within.sum(axis=0).clip(0.05)
        return n_varied / 2 * _FIT_SLOPE * (ratios.clip(max=_BEST_FIT) - _USUAL_FIT)

    def _fellows(self) -> tuple[Ints, Ints]:
        """Each record that is not alone, and the next in its group, or for the last the first."""
        rows = np.argsort(self.firsts, kind="stable")
        follows = np.append(self.firsts[rows[1:]] == self.firsts[rows[:-1]], False)
        fellows = np.where(follows, np.roll(rows, -1), self.firsts[rows])
        return rows[rows != fellows], fellows[rows != fellows]

    def _note_rivals(self, pairs: Pairs, chances: Floats) -> None:
        rows, others = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
        order = np.argsort(-np.tile(chances, 2), kind="stable")
        rows, best = np.unique(rows[order], return_index=True)
        self._rivals[rows] = others[order[best]]
        self._rival_chances[rows] = np.tile(chances, 2)[order[best]]


def _merges(pairs: Pairs, evidence: Floats, are_likely: Bools) -> Ints:
    """Likely pairs, the best first, with each group in one at most."""
    best = pairs.best_of_each(evidence, least=-np.inf)
    is_near = evidence >= np.maximum(best[pairs.first], best[pairs.second]) - _NEARLY
    places, taken, merged = np.flatnonzero(are_likely & is_near), set[int](), []
    for place in places[np.argsort(-evidence[places], kind="stable")].tolist():
        if taken.isdisjoint(ends := (int(pairs.first[place]), int(pairs.second[place]))):
            taken.update(ends)
            merged.append(place)
    return np.array(merged, np.int64)
