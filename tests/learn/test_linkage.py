from itertools import product

import numpy as np
import polars as pl
import pytest

from nearkin.encode.grams import gram_sets, simplified
from nearkin.learn.linkage import Pairs, gap_evidence
from nearkin.learn.term_sets import TermSets


def exact_chances(first, second, odds):
    """Over every way to pair the rows one to one."""
    ways = np.array(list(product([False, True], repeat=len(odds))))
    are_sound = [len({*first[w]}) == len({*second[w]}) == w.sum() for w in ways]
    weights = np.where(ways, odds, 1).prod(axis=1) * are_sound
    return weights @ ways / weights.sum()


@pytest.mark.parametrize("seed", range(5))
def test_the_chances_are_exact_where_the_candidates_form_no_loop(seed):
    first, second = np.array([0, 0, 1, 1, 2, 3]), np.array([4, 5, 5, 6, 6, 6])
    log_odds = np.random.default_rng(seed).normal(size=6)
    pairs = Pairs(first, second, np.full(6, np.nan), (4, 3), "one to one")
    expected = exact_chances(first, second, np.exp(log_odds))
    np.testing.assert_allclose(pairs.chances(log_odds), expected, atol=0.005)


def test_a_gap_counts_only_as_far_as_matches_have_small_ones():
    rng = np.random.default_rng(0)
    chances, gaps = np.repeat([1.0, 0], 2000), rng.random(4000)
    assert abs(gap_evidence(gaps, chances)).mean() < 0.1
    gaps[:2000] /= 50
    gaps[0] = np.nan
    evidence = gap_evidence(gaps, chances)
    assert evidence[0] == 0
    assert evidence[1:2000].min() > 2 > -2 > evidence[gaps > 0.1].max()


def test_overlaps_are_those_of_plain_sets_of_grams():
    texts = simplified(
        pl.Series(["Kettle KT-200", "kt200 kéttle, a", "lamp 2", "東京 タワー", "lamps"])
    )

    def grams(word):
        return {word[:2]} | {word[i : i + n] for n in (3, 4) for i in range(len(word) - n + 1)}

    sets = [set().union(*(grams(f" {word} ") for word in text.split())) for text in texts]

    def mass(terms):
        return sum((1 + np.log(6 / (1 + sum(t in s for s in sets)))) ** 2 for t in terms)

    first, second = np.triu_indices(5)
    ends = [(sets[a], sets[b]) for a, b in zip(first, second, strict=True)]
    cosines, contained = TermSets.of(gram_sets(texts)).overlaps(first, second)
    assert cosines == pytest.approx([mass(a & b) / (mass(a) * mass(b)) ** 0.5 for a, b in ends])
    assert contained == pytest.approx([mass(a & b) / min(mass(a), mass(b)) for a, b in ends])
    assert contained[1] == pytest.approx(1)
