"""Words and figures as every front end shows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nearkin.model.summary import Settings

SCORE_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro F1",
    "log_loss": "log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}


def figure(value: float) -> str:
    """A score or an amount, with about four digits that matter."""
    size = abs(value)
    if size and not 1e-3 <= size < 1e12:
        return f"{value:.3e}"
    return f"{value:,.{4 if size < 10 else 2 if size < 1000 else 0}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_settings(settings: Settings) -> str:
    width = f" of width {settings.bandwidth}" if settings.bandwidth else ""
    weighted = ", rare classes weighted up" if settings.class_weights else ""
    return (
        f"k={settings.k}, {settings.distance} {settings.metric} distance, "
        f"{settings.vote} vote{width}{weighted}, {settings.ties} ties"
    )
