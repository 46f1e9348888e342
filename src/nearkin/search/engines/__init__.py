"""The engines, and the choice among them. They differ in speed, never in their answers."""

from collections.abc import Callable
from typing import NamedTuple

from nearkin.errors import NearkinError, suggest
from nearkin.search.engines.inverted import InvertedEngine
from nearkin.search.engines.protocol import Engine
from nearkin.search.engines.scans import scan_engine
from nearkin.search.engines.tiled import TiledEngine
from nearkin.search.kernels.tile import ADD_PRODUCT
from nearkin.search.matrices import Matrix
from nearkin.search.metrics import Metric

ENGINES: dict[str, Callable[[Matrix, Metric], Engine]] = {
    "tiled": TiledEngine,
    "inverted": InvertedEngine,
    "scan": scan_engine,
}


class Choice(NamedTuple):
    engine: str
    reason: str


def choose_engine(requested: str, metric: Metric, *, is_sparse: bool, device: str | None) -> Choice:
    """The engine for a job, and why."""
    if device not in (None, "cpu"):
        raise NearkinError(f"device is {device!r}, and search runs only on the CPU. Leave it out.")
    if metric.step is None:
        best = Choice("scan", f"no screen bounds the distance for {metric.name}")
    elif not is_sparse:
        best = Choice("tiled", f"the rows are dense, and the register tile screens {metric.name}")
    elif metric.step == ADD_PRODUCT:
        best = Choice("inverted", f"the rows are sparse, and {metric.name} needs only products")
    else:
        best = Choice("scan", f"the rows are sparse, and {metric.name} is not a sum of products")

    if requested in ("auto", best.engine):
        return best
    if requested == "scan":
        return Choice("scan", "it was asked for")
    if requested not in ENGINES:
        hint = suggest(str(requested), ["auto", *ENGINES])
        raise NearkinError(f"Unknown engine {requested!r}. {hint}")
    raise NearkinError(f"The {requested} engine does not apply: {best.reason}. Use engine='auto'.")
