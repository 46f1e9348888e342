"""Words and figures as every front end shows them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nearkin.model.summary import Resemblance, Scorecard, ViewSettings

SCORE_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro F1",
    "micro_f1": "micro F1",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "average_precision": "average precision",
    "cost": "cost per row",
    "quadratic_kappa": "quadratic kappa",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
NO_LABEL = "(no label)"
_SPACES = {
    "plain": "on the plain encoding",
    "entries": "on the plain encoding, with a column for each entry of a vector",
    "column weights": "with learned column weights",
    "linear map": "after a learned linear map",
    "tree scores": "on the plain encoding and the scores of boosted trees",
    "terms": "on learned terms",
    "embedding": "on embeddings",
}


def figure(value: float) -> str:
    """A score or an amount, with about four digits that matter."""
    size = abs(value)
    if size and not 1e-3 <= size < 1e12:
        return f"{value:.3e}"
    return f"{value:,.{4 if size < 10 else 2 if size < 1000 else 0}f}"


def score_figure(name: str, value: float) -> str:
    """A baseline's R² or F1 is a hair from 0, which is no reason for an exponent."""
    return figure(value) if name in ("rmse", "mae", "cost") or value <= -10 else f"{value:z.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_view(view: ViewSettings) -> str:
    space = _SPACES.get(view.distance, f"on {view.distance}")
    width = f" of width {view.bandwidth}" if view.bandwidth else ""
    weighted = ", rare classes weighted up" if view.class_weights else ""
    part = f" ({view.part:.0%} of the vote)" if view.part < 1 else ""
    return f"k={view.k}, {view.metric} distance {space}, {view.vote} vote{width}{weighted}{part}"


def describe_resemblance(found: Resemblance) -> str:
    voters = counted(round(found.voters), "row")
    return f"Voters: {voters} on average, {found.distance:.0%} as far off as random rows"


def describe_baseline(card: Scorecard) -> str:
    if not card.classes:
        return "the mean"
    if "micro_f1" in card.scores:
        return "the commonest labels"
    return "the cheapest class" if card.decisions.costs else "the commonest class"


def describe_decisions(card: Scorecard) -> Iterator[str]:
    positive, threshold, costs = (
        card.decisions.positive,
        card.decisions.threshold,
        card.decisions.costs,
    )
    if threshold:
        which = "Each label" if positive is None else repr(positive)
        yield f"{which} is predicted from a probability of {threshold:g} up."
    elif positive is not None:
        yield f"The positive class is {positive!r}."
    if costs:
        each = "; ".join(f"{truth!r} taken for {said!r}, {n:g}" for truth, said, n in costs)
        rule = "" if threshold else " Each answer is the one of least expected cost."
        yield f"Costs: {each}; any other mistake, 1.{rule}"
