"""What the user asks of training, checked before any work is done."""

import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from inspect import signature
from itertools import pairwise
from numbers import Integral
from typing import Any, Literal, Self, TypeAlias, get_args

from threadpoolctl import threadpool_limits

from nearkin.encode.embedding import Embedding
from nearkin.errors import KeywordError, NearkinError, suggest
from nearkin.learn.neighbors import Ties
from nearkin.learn.scores import ScoreName
from nearkin.learn.tasks import Task
from nearkin.learn.voting import VoteName
from nearkin.model.decisions import Decisions
from nearkin.reading import ReadOptions
from nearkin.search.engines import check_device

TaskName: TypeAlias = Literal["classify", "multi_label", "regress"]
MetricName: TypeAlias = Literal["euclidean", "manhattan", "cosine", "chebyshev"]
Distance: TypeAlias = Literal["auto", "plain", "learned"]
Copies: TypeAlias = Literal["together", "ignore"]
Select: TypeAlias = Literal["none", "pvalue", "correlation", "forward"]

# What scikit-learn and pandas call our options.
_OTHERS_NAMES = {
    "n_neighbors": "k",
    "weights": "vote",
    "random_state": "seed",
    "n_jobs": "threads",
    "scoring": "objective",
    "y": "target",
    "sep": "separator",
    "na_values": "missing",
    "dtype": "kind",
    "pos_label": "positive",
}
_NEEDS = {
    "average_precision": "needs two classes, or --positive",
    "cost": "needs a --cost",
    "micro_f1": "needs --multi-label",
    "quadratic_kappa": "needs classes with an --order",
}


@dataclass(frozen=True)
class Goal:
    """What to predict."""

    column: str | None = None
    task: TaskName | None = None
    bins: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    separator: str | None = None
    decisions: Decisions = field(default_factory=Decisions)

    @classmethod
    def of(
        cls,
        target: str | None = None,
        task: TaskName | None = None,
        bins: str | float | Iterable[float] | None = None,
        labels: str | Iterable[str] | None = None,
        order: str | Iterable[object] | None = None,
        multi_label: str | None = None,
        **decisions: Any,
    ) -> Self:
        """From lists, or from strings with commas in them, as the flags give."""
        classes = _edges(bins), names(labels), names(order)
        return cls(target, task, *classes, multi_label, Decisions.of(**decisions))

    @property
    def implied_task(self) -> TaskName | None:
        if self.separator is not None:
            return "multi_label"
        return self.task or ("classify" if self.bins or self.order else None)

    def __post_init__(self) -> None:
        if isinstance(self.column, Iterable) and not isinstance(self.column, str):
            raise NearkinError(
                "--target is the name of one column of the data, not its values. Put them in a "
                "column and name it, or call AutoKNNClassifier().fit(X, y) or AutoKNNRegressor's."
            )
        check_choice("--task", self.task, TaskName | None)
        if not all(map(math.isfinite, self.bins)) or any(a >= b for a, b in pairwise(self.bins)):
            raise NearkinError("--bins must be finite numbers in rising order, such as 5,7.")
        if self.labels and not self.bins:
            raise NearkinError("--labels names the bins of a numeric target. Give --bins too.")
        wanted = len(self.bins) + 1
        if self.labels and (len(self.labels) != wanted or len(set(self.labels) - {""}) != wanted):
            raise NearkinError(
                f"--bins makes {wanted} classes, so --labels needs {wanted} different names."
            )
        if self.order and self.bins:
            raise NearkinError("--bins are in order already. Leave out --order.")
        if len(set(self.order) - {""}) < len(self.order):
            raise NearkinError("--order names a class twice, or an empty one. Name each once.")
        if self.separator is not None:
            self._check_several_labels()

    def _check_several_labels(self) -> None:
        if not (isinstance(self.separator, str) and self.separator):
            raise NearkinError(
                f"--multi-label cannot be {self.separator!r}. Give what parts the labels in a "
                "cell, as in --multi-label ';'."
            )
        others = {
            "--bins": self.bins,
            "--order": self.order,
            "--task regress": self.task == "regress",
        }
        if clash := next((flag for flag, given in others.items() if given), None):
            raise NearkinError(f"--multi-label cannot go with {clash}. Leave one of them out.")


@dataclass(frozen=True)
class Roles:
    """The columns that have a part other than feature, and which ones are features."""

    drop: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    id_column: str | None = None
    sample_weight: str | None = None
    group: str | None = None
    time: tuple[str, ...] = ()
    same: str | None = None
    before: str | None = None

    @property
    def parts(self) -> dict[str, tuple[str, ...]]:
        """Each part, in words, and its columns."""
        return {
            "the id": listed(self.id_column),
            "the weight": listed(self.sample_weight),
            "the group": listed(self.group),
            "the time": self.time,
            "for --same": listed(self.same),
            "for --before": listed(self.before),
        }


@dataclass(frozen=True)
class FitOptions:
    """How to fit and validate. A setting that is None is tuned."""

    k: int | None = None
    metric: MetricName | None = None
    vote: VoteName | None = None
    ties: Ties = "fair"
    max_terms: int | None = None
    distance: Distance = "auto"
    select: Select = "none"
    objective: ScoreName | None = None
    copies: Copies = "together"
    seed: int = 0
    device: str | None = None
    embedding: Embedding | None = None

    def __post_init__(self) -> None:
        check_count("--k", self.k, least=1)
        check_count("--max-terms", self.max_terms, least=1)
        check_count("--seed", self.seed, least=0)
        check_choice("--metric", self.metric, MetricName | None)
        check_choice("--vote", self.vote, VoteName | None)
        check_choice("--ties", self.ties, Ties)
        check_choice("--distance", self.distance, Distance)
        check_choice("--select", self.select, Select)
        check_choice("--objective", self.objective, ScoreName | None)
        check_choice("--copies", self.copies, Copies)
        check_device(self.device)

    def objective_for(self, task: Task) -> ScoreName:
        if self.objective and self.objective not in task.score_names:
            needs = _NEEDS.get(self.objective) if task.exclusive else None
            raise NearkinError(
                f"--objective {self.objective!r} {needs or f'does not score {task.noun}'}. "
                f"Choose from {', '.join(task.score_names)}{'' if needs else ', or set --task'}."
            )
        return self.objective or task.score_names[0]


def read_options(keywords: dict[str, Any], function: Callable[..., Any]) -> ReadOptions:
    """The reading options, from the keywords that a public function does not name."""
    reading = [each.name for each in fields(ReadOptions)]
    for name in keywords.keys() - reading:
        known = [*(n for n in signature(function).parameters if n != "reading"), *reading]
        meant = _OTHERS_NAMES.get(name, name)
        raise KeywordError(
            f"{function.__qualname__}() has no keyword {name!r}. "
            + suggest(meant if meant in known else name, known, most=len(known))
        )
    return ReadOptions(**keywords)


def names(given: str | Iterable[object] | None) -> tuple[str, ...]:
    """Names from a list, or from one string with commas between them."""
    parts = given.split(",") if isinstance(given, str) else () if given is None else given
    return tuple(str(part).strip() for part in parts)


def listed(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """One column or several. pandas may name them by numbers."""
    return () if given is None else (given,) if isinstance(given, str | int) else tuple(given)


def core_limit(threads: int | None) -> AbstractContextManager[object]:
    """While in force, the search and the numerical libraries use at most this many threads."""
    check_count("--threads", threads, least=1)
    return threadpool_limits(threads)


def _edges(given: str | float | Iterable[float] | None) -> tuple[float, ...]:
    try:
        return tuple(map(float, names(str(given) if isinstance(given, int | float) else given)))
    except ValueError:
        raise NearkinError(f"--bins cannot be {given!r}. Give numbers, such as 5,7.") from None


def check_count(flag: str, given: object, *, least: int) -> None:
    if given is not None and (not isinstance(given, Integral) or int(given) < least):
        raise NearkinError(f"{flag} cannot be {given!r}. Give a whole number, {least} or more.")


def check_choice(flag: str, given: object, allowed: Any) -> None:
    parts = get_args(allowed)
    optional = type(None) in parts
    choices = get_args(parts[0]) if optional else parts
    if given not in choices and not (optional and given is None):
        raise NearkinError(f"{flag} cannot be {given!r}. {suggest(str(given), choices)}")
