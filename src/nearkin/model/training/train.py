"""`train`: from a table to a validated, tuned model."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os import PathLike
from typing import Any

from nearkin.files import check_page
from nearkin.learn.neighbors import Ties
from nearkin.learn.scores import ScoreName
from nearkin.learn.voting import VoteName
from nearkin.model.decisions import Costs
from nearkin.model.model import Model
from nearkin.model.options import (
    Copies,
    Distance,
    FitOptions,
    Goal,
    MetricName,
    Roles,
    Select,
    TaskName,
    core_limit,
    listed,
    read_options,
)
from nearkin.model.prediction.evaluation import TestSet
from nearkin.model.roles import columns_wanted
from nearkin.model.training.assembly import fit_and_score
from nearkin.model.training.preparation import TrainingData, with_embedding
from nearkin.reading import Kind, ReadOptions, read_table


def train(
    data: Any,
    target: str | None = None,
    *,
    task: TaskName | None = None,
    bins: str | Iterable[float] | None = None,
    labels: str | Iterable[str] | None = None,
    order: str | Iterable[Any] | None = None,
    multi_label: str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    cost: Costs | None = None,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    sample_weight: str | None = None,
    test: Any = None,
    group: str | None = None,
    time: str | Iterable[str] | None = None,
    same: str | None = None,
    before: str | None = None,
    copies: Copies = "together",
    objective: ScoreName | None = None,
    seed: int = 0,
    k: int | None = None,
    metric: MetricName | None = None,
    vote: VoteName | None = None,
    ties: Ties = "fair",
    max_terms: int | None = None,
    distance: Distance = "auto",
    select: Select = "none",
    embed: str | None = None,
    report: str | PathLike[str] | None = None,
    threads: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Model:
    """Tune a model of `target`, score it on rows that it has not seen, and fit it on all rows.

    Each keyword mirrors a flag of `nearkin train`. A setting that is left at None is tuned.

    Parameters
    ----------
    data : path, list of paths, frame, array or list of dicts
        Anything that `nearkin.read` takes.
    target : str, optional
        The name of the column to predict. A folder of class folders needs none.
    task : {"classify", "regress"}, optional
        By default it is inferred from the target.
    bins : list of float, optional
        Cut a numeric target into classes at these values. Each class includes its lower edge.
    labels : list of str, optional
        Names for those classes, one more than there are `bins`.
    order : list of labels, optional
        The classes from lowest to highest. Bins and whole numbers are in order without it.
    multi_label : str, optional
        A cell holds any number of labels, with this between them, such as ";".
    positive : label, optional
        The class that `threshold` and average precision are about. Of two classes it is by default
        the one that means yes, or else the rarer.
    threshold : float, optional
        Predict the positive class from this probability up.
    cost : dict, optional
        For a true and a predicted class, what that costs, as in `{("Yes", "No"): 5}`. Any other
        mistake costs 1, and the prediction is the class of least expected cost.
    drop : str or list of str, optional
        Columns to leave out.
    features : str or list of str, optional
        Use only these columns.
    id_column : str, optional
        The column that names each row. By default a row's id is its position, from 0.
    kind : dict, optional
        For a column's name, how to read it: "number", "category", "date", "text", "vector", "id"
        or "empty".
    sample_weight : str, optional
        The column that multiplies each row's vote.
    test : same as `data`, optional
        Score on this data instead of on folds.
    group : str, optional
        Keep rows that share this column's value in one fold.
    time : str or list of str, optional
        Score later rows as predicted from earlier ones, by these columns: the year, then the month.
    same : str, optional
        Compare a row only with rows that share its value in this column.
    before : str, optional
        Compare a row only with rows that are earlier by this column.
    copies : {"together", "ignore"}
        "together" keeps equal rows in one fold, and so tunes for new rows. "ignore" tunes for rows
        like these, copies and all.
    objective : str, optional
        The score to tune for. By default "accuracy" for classes, "micro_f1" for several labels and
        "r2" for numbers. It may be any key of the summary's `scores`.
    seed : int
        Fixes the folds and all other chance.
    k : int, optional
        How many neighbours vote.
    metric : {"euclidean", "manhattan", "cosine", "chebyshev"}, optional
        The metric between encoded rows.
    vote : {"uniform", "distance", "gaussian"}, optional
        How a neighbour's weight falls with its distance.
    ties : {"fair", "first"}
        "fair" shares the last places among all rows at the k-th distance. "first" gives them to
        the earliest rows.
    max_terms : int, optional
        Keep only this many of the commonest terms of each text column.
    distance : {"auto", "plain", "learned"}
        "plain" is standardised numbers, one-hot levels and TF-IDF. "auto" keeps what scores best.
    select : {"none", "pvalue", "correlation", "forward"}
        How to choose columns, inside each fold.
    embed : str, optional
        Also try this sentence-transformers model, by name or folder. Needs the `embed` extra.
    report : path, optional
        Also write the HTML report to this file.
    threads : int, optional
        Use at most this many cores.
    device : str, optional
        Search on this PyTorch device, such as "cuda".
    scheduler : str, optional
        Spread the fits over the Dask cluster at this address.
    **reading
        The other keywords of `nearkin.read`, such as `encoding` and `missing`.

    Returns
    -------
    Model
        What training found is in its `summary`.

    Examples
    --------
    >>> import nearkin
    >>> grams = [*range(10, 30), *range(150, 170)]
    >>> fruit = {"grams": grams, "fruit": ["plum"] * 20 + ["pear"] * 20}
    >>> model = nearkin.train(fruit, "fruit", kind={"grams": "number"}, distance="plain")
    >>> model.summary.scores["accuracy"]
    1.0
    """
    how = read_options(reading, train)
    goal = Goal.of(
        target,
        task,
        bins,
        labels,
        order,
        multi_label,
        positive=positive,
        threshold=threshold,
        cost=cost,
    )
    roles = Roles(
        listed(drop), listed(features), id_column, sample_weight, group, listed(time), same, before
    )
    options = FitOptions(
        k, metric, vote, ties, max_terms, distance, select, objective, copies, seed, device
    )
    check_page(report, data, test)

    with core_limit(threads), _workers(scheduler):
        table = read_table(data, how, kinds=kind, wanted=partial(columns_wanted, goal, roles))
        prepared = TrainingData.of(table, goal, roles, options)
        test_set = None if test is None else _read_test(test, how, prepared)
        options = with_embedding(options, embed, prepared.dataset)
        model = Model(fit_and_score(prepared, test_set, options))
        if report is not None:
            model.report(report)
    return model


def _read_test(test: Any, how: ReadOptions, data: TrainingData) -> TestSet:
    columns, target = data.dataset.inputs.columns, data.target
    table = read_table(test, how, layout=data.layout, required=[*columns, target.column])
    return TestSet.of(table, target, columns)


def _workers(scheduler: str | None) -> AbstractContextManager[object]:
    if scheduler is None:
        return nullcontext()
    from nearkin.cluster.models import fitting_on

    return fitting_on(scheduler)
