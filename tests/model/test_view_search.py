from functools import partial

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.learn import tuning
from nearkin.learn.tasks import Regression
from nearkin.model.dataset import Dataset
from nearkin.model.options import FitOptions
from nearkin.model.table_index import TableIndex
from nearkin.model.training.view_search import ViewSearch
from tests.tables import noise


@pytest.mark.parametrize(("blends", "kept"), [(False, ["x0"]), (True, ["x0", "x1"])])
def test_a_race_scores_the_losers_on_a_sample_only(blends, kept):
    table = noise(3000, 3).drop("y")
    targets = (table["x0"] + 0.8 * table["x1"]).to_numpy()
    dataset = Dataset.of(table, ()).labelled(Regression(), targets, None)
    search = ViewSearch.of(dataset, FitOptions(), None, TableIndex.fit(table))
    tables = {name: TableIndex.fit(table.select(name)) for name in table.columns}
    contenders = [partial(ViewSearch.plain, table=t, name=name) for name, t in tables.items()]
    found = search.race(contenders, blends=blends)
    assert [each.curve.distance for each in found if not each.is_dropped] == kept
    assert [len(each.losses) for each in found] == [600 if e.is_dropped else 3000 for e in found]


def test_of_votes_that_score_the_same_the_one_of_fewer_rows_is_kept():
    table = noise(1000, 2).with_columns(x0=pl.col("x0") + 50 * (pl.col("y") == "yes"))
    summary = nearkin.train(
        table, "y", test=table[:20], distance="plain", metric="euclidean"
    ).summary
    assert (summary.settings.k, summary.scores["accuracy"]) == (10, 1)


def test_noisy_targets_keep_the_many_voters_that_they_need():
    table = noise(3000, 1).with_columns(y=pl.col("x0") + noise(3000, 1, seed=1)["x0"] * 3)
    assert nearkin.train(table, "y", test=table[:20], distance="plain").summary.settings.k >= 70


def test_a_small_sure_loss_is_as_good_and_a_large_unsure_one_is_not_clearly_behind():
    def scored(losses):
        return tuning.CVScore(-losses.mean(), losses)

    losses = np.random.default_rng(0).exponential(size=50)
    best, hair, lumpy = scored(losses), scored(losses + 1e-3), scored(losses + 5 * np.eye(50)[0])
    assert [tuning.is_as_good(each, best) for each in (hair, lumpy)] == [True, False]
    assert [tuning.is_clearly_behind(each, best) for each in (hair, lumpy)] == [True, False]


@pytest.mark.parametrize(("n_rows", "n_positives"), [(300, 150), (1500, 30)])
def test_few_rows_or_few_positives_run_no_race(n_rows, n_positives):
    table = noise(n_rows, 2).with_columns(y=pl.col("x0").abs().rank() <= n_positives)
    options = {"objective": "roc_auc", "distance": "plain"}
    curves = nearkin.train(table, "y", test=table, **options).summary.curves
    assert [curve.is_dropped for curve in curves] == [False] * 3
