"""`--positive`, `--threshold` and `--cost`, with classes as the user names them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, TypeAlias

from nearkin.errors import NearkinError
from nearkin.model.spelled import spelled

Costs: TypeAlias = Mapping[tuple[Any, Any], float] | Iterable[tuple[Any, Any, float]]

# Costs are summed and squared, and that must not overflow.
_DEAREST = 1e100


@dataclass(frozen=True)
class Decisions:
    """None is what was not given. Each of `costs` is a true class, a predicted one, and a cost."""

    positive: str | None = None
    threshold: float | None = None
    costs: tuple[tuple[str, str, float], ...] | None = None

    @classmethod
    def of(
        cls, positive: Any = None, threshold: float | None = None, cost: Costs | None = None
    ) -> Self:
        check_share("--threshold", threshold, example=0.3)
        return cls(
            None if positive is None else spelled(positive),
            None if threshold is None else float(threshold),
            None if cost is None else _costs(cost),
        )

    @property
    def flags(self) -> list[str]:
        """Those that were given."""
        given = {"--positive": self.positive, "--threshold": self.threshold, "--cost": self.costs}
        return [flag for flag, value in given.items() if value not in (None, ())]

    def over(self, stored: Self) -> Self:
        """New costs are given in order to decide by them, so they end a stored threshold."""
        threshold = stored.threshold if self.costs is None else None
        return type(self)(
            stored.positive if self.positive is None else self.positive,
            self.threshold or threshold,
            stored.costs if self.costs is None else self.costs,
        )


def check_share(flag: str, given: object, *, example: float) -> None:
    if given is not None and not (isinstance(given, Real) and 0 < float(given) < 1):
        raise NearkinError(
            f"{flag} cannot be {given!r}. Give a share between 0 and 1, such as {example}."
        )


def _costs(given: Any) -> tuple[tuple[str, str, float], ...]:
    try:
        if isinstance(given, Mapping):
            given = [(*([pair] if isinstance(pair, str) else pair), n) for pair, n in given.items()]
        entries = [(truth, predicted, float(cost)) for truth, predicted, cost in given]
    except (TypeError, ValueError):
        raise NearkinError(
            "Each --cost is a true class, a predicted class and a number, as in "
            "--cost 'Yes' 'No' 5."
        ) from None
    for *_, cost in entries:
        if math.isnan(cost) or not 0 <= cost < _DEAREST:
            raise NearkinError(f"A --cost cannot be {cost:g}. Give a finite number, 0 or more.")
    return tuple((spelled(truth), spelled(predicted), cost) for truth, predicted, cost in entries)
