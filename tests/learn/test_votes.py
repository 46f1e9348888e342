"""The road from a search to a vote, against a vote taken plainly, one query at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.learn import neighbors
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.neighbors import have_neighbors, neighbor_tables
from nearkin.learn.tasks import Classification, Regression
from nearkin.learn.voting import Rule, Vote
from nearkin.search import Filters, Index
from tests import oracle
from tests.learn.voters import voters_of

N_CLASSES = 3
CLASS_WEIGHTS = (0.3, 1.0, 2.5)

every_vote = pytest.mark.parametrize("vote", ["uniform", "distance", "gaussian"])
both_ties = pytest.mark.parametrize("ties", ["first", "fair"])


def naive_counts(distances, rule, ties):
    """What each stored row counts for with one query. A barred row is infinitely far."""
    order = np.argsort(distances, kind="stable")
    kth = distances[order[rule.k - 1]]
    places = np.zeros(len(distances))
    places[order[: rule.k]] = 1
    if ties == "fair":
        places[distances == kth] = places[distances == kth].mean()

    if rule.vote == "distance":
        return places * (distances == 0 if distances.min() == 0 else 1 / distances)
    if rule.vote == "gaussian" and kth > 0:
        return places * np.exp(-((distances / (rule.bandwidth * kth)) ** 2) / 2)
    return places


def naive_shares(X, Q, weights, rule, ties, groups=None):
    """Queries by stored rows: each row's part of each query's vote."""
    distances = np.linalg.norm(Q[:, None] - X, axis=2)
    if groups is not None:
        distances[groups[1][:, None] == groups[0]] = np.inf
    counts = np.array([naive_counts(line, rule, ties) * weights for line in distances])
    return counts / counts.sum(axis=1, keepdims=True)


def search(X, Q, targets, weights, k, ties, groups=None):
    return voters_of(targets, weights, ties).search(Index(X), Q, k, Filters(groups))


means, class_shares = Regression().tally, Classification(N_CLASSES).tally


def grid_problem(n_rows=150, side=4, seed=0):
    """Rows on a small grid, so that copies and ties abound. Some queries fall between points."""
    rng = np.random.default_rng(seed)
    X = rng.integers(side, size=(n_rows, 3)).astype(float)
    Q = rng.integers(2 * side, size=(60, 3)) / 2
    labels = rng.integers(N_CLASSES, size=n_rows)
    return X, Q, labels, rng.normal(size=n_rows), rng.uniform(0.1, 3, n_rows)


@every_vote
@both_ties
@pytest.mark.parametrize(
    ("n_rows", "side", "k"),
    [(150, 4, 1), (150, 4, 7), (150, 4, 150), (150, 1000, 7), (3000, 2, 5), (40, 1, 5)],
    ids=["one", "small ties", "every row", "no ties", "huge ties", "all rows equal"],
)
def test_votes_are_the_naive_ones(vote, ties, n_rows, side, k):
    X, Q, labels, numbers, weights = grid_problem(n_rows, side)

    rule = Rule(k, vote, bandwidth=0.7)
    found = means(Vote.of(search(X, Q, numbers, weights, k, ties), rule))
    assert_allclose(found, naive_shares(X, Q, weights, rule, ties) @ numbers, atol=1e-12)

    rule = Rule(k, vote, bandwidth=0.7, class_weights=CLASS_WEIGHTS)
    probabilities = class_shares(Vote.of(search(X, Q, labels, weights, k, ties), rule))
    shares = naive_shares(X, Q, weights * np.take(CLASS_WEIGHTS, labels), rule, ties)
    assert_allclose(probabilities, shares @ np.eye(N_CLASSES)[labels], atol=1e-12)


@every_vote
@both_ties
def test_shares_of_unpooled_neighbours_belong_to_the_rows_of_the_table(vote, ties):
    X, Q, labels, _, _ = grid_problem()
    [table] = neighbor_tables(Index(X), Q, 6, ties)
    shares = np.zeros((len(Q), len(X)))
    rule = Rule(6, vote)
    shares[table.queries, table.rows] = Vote.of(
        Neighborhoods.of(table, labels, np.ones(len(labels)), ties), rule
    ).shares()
    assert_allclose(shares, naive_shares(X, Q, 1, rule, ties), atol=1e-12)


@both_ties
@pytest.mark.parametrize("k", [1, 9, 118, 120])
def test_no_query_meets_its_own_group(ties, k):
    X, _, _, numbers, weights = grid_problem()
    groups = (np.arange(len(X)) % 5,) * 2
    rule = Rule(k, "distance")
    found = means(Vote.of(search(X, X, numbers, weights, k, ties, groups), rule))
    assert_allclose(found, naive_shares(X, X, weights, rule, ties, groups) @ numbers, atol=1e-12)


@both_ties
def test_a_query_with_too_few_eligible_rows_uses_those_that_there_are(ties):
    X, _, _, numbers, weights = grid_problem(n_rows=10)
    groups = (np.array([0, 0, 0, 0, 0, 0, 1, 2, 2, 2]),) * 2
    found = means(Vote.of(search(X, X, numbers, weights, 9, ties, groups), Rule(9)))
    others = (groups[0] != groups[1][:, None]) * weights
    assert_allclose(found, others @ numbers / others.sum(axis=1))


@pytest.mark.parametrize("seed", range(30))
def test_who_has_a_neighbour_is_known_without_a_search(seed):
    rng = np.random.default_rng(seed)
    filters = Filters(
        (rng.integers(3, size=12), rng.integers(4, size=40)),
        rng.random(12) < 0.7,
        (rng.integers(4, size=12), rng.integers(5, size=40)),
        (rng.integers(5, size=12) * 1.0, np.append(rng.integers(6, size=39), np.nan)),
    )
    filters = Filters(*(each if rng.random() < 0.7 else None for each in filters))
    ranked = oracle.ranking(np.zeros((12, 1)), np.zeros((40, 1)), **filters._asdict())
    assert have_neighbors(filters, 12, 40).tolist() == [len(rows) > 0 for _, rows in ranked]


@every_vote
@both_ties
def test_neighbours_for_a_large_k_give_a_smaller_one_the_same_bits(vote, ties):
    X, Q, labels, numbers, weights = grid_problem()
    for targets, count in (labels, class_shares), (numbers, means):
        wide = search(X, Q, targets, weights, 40, ties)
        for k in 1, 2, 5, 17, 40:
            narrow = search(X, Q, targets, weights, k, ties)
            assert_array_equal(
                count(Vote.of(wide, Rule(k, vote))), count(Vote.of(narrow, Rule(k, vote)))
            )


@every_vote
def test_row_order_reaches_no_bit_of_a_fair_vote(vote):
    X, Q, labels, numbers, weights = grid_problem(n_rows=600)

    def outcomes(order):
        by_class, by_number = (
            Vote.of(search(X[order], Q, targets[order], weights[order], 9, "fair"), Rule(9, vote))
            for targets in (labels, numbers)
        )
        return np.column_stack([class_shares(by_class), means(by_number)])

    assert_array_equal(outcomes(np.random.default_rng(1).permutation(600)), outcomes(slice(None)))


@both_ties
def test_batch_sizes_change_nothing(ties, monkeypatch):
    X, _, _, numbers, weights = grid_problem(side=2)
    groups = (np.arange(len(X)),) * 2

    def predicted():
        return means(Vote.of(search(X, X, numbers, weights, 12, ties, groups), Rule(12)))

    whole = predicted()
    monkeypatch.setattr(neighbors, "_ENTRIES_PER_BATCH", 500)
    monkeypatch.setattr(neighbors, "_WORST_CASE_ENTRIES", 3 * len(X))
    assert_array_equal(predicted(), whole)


def test_pooling_leaves_one_entry_for_each_class_in_a_tie():
    X, Q, labels, _, _ = grid_problem(n_rows=2000, side=1)
    neighborhoods = search(X, Q[:1], labels, None, 5, "fair")
    assert neighborhoods.targets.tolist() == [0, 1, 2]
    assert neighborhoods.weights.tolist() == np.bincount(labels).tolist()
    assert neighborhoods.tied.tolist() == [2000] * 3


def test_chosen_queries_keep_their_votes():
    X, Q, _, numbers, weights = grid_problem()
    neighborhoods = search(X, Q, numbers, weights, 5, "fair")
    which = np.array([59, 3, 3, 0])
    chosen = means(Vote.of(neighborhoods.for_queries(which), Rule(5)))
    assert_array_equal(chosen, means(Vote.of(neighborhoods, Rule(5)))[which])


def test_rules_that_share_their_work_vote_as_each_does_alone():
    rng = np.random.default_rng(0)
    X, labels = rng.integers(4, size=(60, 2)).astype(float), rng.integers(3, size=60)
    found = search(X, X[:20] + 0.25, labels, rng.random(60), 9, "fair")
    votes = [("uniform", 0.5), ("gaussian", 0.5), ("distance", 0.5), ("gaussian", 0.2)]
    rules = [Rule(k, *v, w) for k in (9, 4, 1) for v in votes for w in (None, (1.0, 2.0, 5.0))]
    for rule, vote in zip(rules, list(Vote.under_each(found, rules)), strict=True):
        assert_array_equal(vote.counts, Vote.of(found, rule).counts)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
@pytest.mark.parametrize(("vote", "mean"), [("distance", 0.25), ("gaussian", 0.0)])
def test_extreme_distances_and_narrow_gaussians_still_give_a_vote(scale, vote, mean):
    X = np.array([[1.0], [3.0]]) * scale
    neighborhoods = search(X, np.zeros((1, 1)), np.array([0.0, 1.0]), None, 2, "first")
    assert means(Vote.of(neighborhoods, Rule(2, vote, bandwidth=1e-200))) == pytest.approx([mean])


@pytest.mark.parametrize(
    ("positions", "labels", "k", "class_sizes", "winner"),
    [
        pytest.param([2, 1], [0, 1], 2, [9, 1, 1], 1, id="the nearer class"),
        pytest.param([-1, 1], [0, 1], 2, [1, 9, 1], 1, id="then the commoner"),
        pytest.param([-1, 1], [2, 1], 2, [9, 5, 5], 1, id="then the first"),
        pytest.param([1, 2, 3, 4, 5], [0, 2, 1, 1, 2], 5, [9, 9, 1], 2, id="only among the level"),
        pytest.param([1, *[2] * 10], [1, *[0] * 10], 2, [10, 1, 0], 1, id="tenths make one vote"),
    ],
)
def test_a_level_vote_goes_to(positions, labels, k, class_sizes, winner):
    X = np.array(positions, dtype=float)[:, None]
    vote = Vote.of(search(X, np.zeros((1, 1)), np.array(labels), None, k, "fair"), Rule(k))
    level = class_shares(vote)
    [settled] = Classification(N_CLASSES).break_ties(
        level.copy(), vote.neighborhoods, np.repeat(range(3), class_sizes)
    )
    assert settled.argmax() == winner
    assert settled[winner] == np.nextafter(level.max(), 2)
    assert_array_equal(np.delete(settled, winner), np.delete(level, winner))


def test_settling_touches_only_the_level_votes():
    X, Q, labels, _, _ = grid_problem(side=1000)
    vote = Vote.of(search(X, Q, labels, None, 2, "fair"), Rule(2))
    before = class_shares(vote)
    after = Classification(N_CLASSES).break_ties(before.copy(), vote.neighborhoods, labels)
    assert_array_equal((after != before).any(axis=1), before.max(axis=1) == 0.5)
    assert_array_equal(after.argmax(axis=1), labels[Index(X).search(Q, 1)[1][:, 0]])
