"""The engines, and the choice among them. They differ in speed, never in their answers."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from nearkin.errors import NearkinError, missing_extra, suggest
from nearkin.search.engines.inverted import InvertedEngine
from nearkin.search.engines.projected import ProjectedEngine
from nearkin.search.engines.protocol import DeviceEngine, Engine
from nearkin.search.engines.quantized import QuantizedEngine
from nearkin.search.engines.scans import scan_engine
from nearkin.search.engines.sphere import tree_engine
from nearkin.search.engines.tiled import TiledEngine
from nearkin.search.engines.tree import TreeEngine
from nearkin.search.engines.trials import effective_width, looks_low_rank, principal_axes, try_bytes
from nearkin.search.kernels import projection, quantization
from nearkin.search.kernels.dots import FORM
from nearkin.search.kernels.splits import ROW_BITS
from nearkin.search.kernels.tile import ADD_PRODUCT
from nearkin.search.matrices import Matrix
from nearkin.search.metrics import Metric

Builder = Callable[[Matrix, Metric, int | None], Engine | DeviceEngine]

ENGINES: dict[str, Builder] = {
    "tiled": TiledEngine,
    "quantized": QuantizedEngine,
    "tree": tree_engine,
    "projected": ProjectedEngine,
    "inverted": InvertedEngine,
    "scan": scan_engine,
}

# Where one engine overtakes another; set with `python -m benchmarks.engines`.
_FEWEST_ROWS_FOR_A_TREE = 8192
_FEWEST_ROWS_ON_A_SPHERE = 256
_ROWS_PER_ORTHANT = 100
_FEWEST_ROWS_TO_TRY_A_TREE, _MOST_COLUMNS_TO_TRY_A_TREE, _MOST_LEAVES_VISITED = 32_768, 64, 0.06
_FEWEST_ROWS_TO_PROJECT = 8192
_FEWEST_COLUMNS_TO_PROJECT = 128
_MOST_WORK_LEFT_BY_AXES = 0.7
_FEWEST_ROWS_SPARED_BY_BYTES, _FEWEST_COLUMNS_TO_QUANTIZE, _MOST_MEASURED_AFTER_BYTES = 8192, 64, 14

_MOST_COLUMNS = {"projected": projection.MOST_COLUMNS, "quantized": quantization.MOST_COLUMNS}


class Choice(NamedTuple):
    engine: str
    reason: str
    build: Builder


class Job(NamedTuple):
    requested: str
    stored: Matrix
    metric: Metric
    device: Any
    n_jobs: int | None

    @property
    def for_builder(self) -> tuple[Matrix, Metric, int | None]:
        return self.stored, self.metric, self.n_jobs


def choose_engine(job: Job) -> Choice:
    """The engine for a job, and why."""
    requested, stored, metric, device, n_jobs = job
    if requested not in (known := ["auto", *ENGINES, "torch"]):
        raise NearkinError(f"Unknown engine {requested!r}. {suggest(str(requested), known)}")
    if requested == "torch" or not is_cpu(device):
        return _on_device(job)
    if requested == "auto":
        return _fastest(stored, metric, n_jobs)
    if obstacle := _obstacle(requested, stored, metric):
        raise NearkinError(f"The {requested} engine does not apply: {obstacle}. Use engine='auto'.")
    return _choice(requested, "it was asked for")


def is_cpu(device: Any) -> bool:
    return device is None or str(device).partition(":")[0] == "cpu"


def check_device(device: Any) -> None:
    """Refuse an absent device now, rather than at the first search."""
    if not is_cpu(device):
        _found(device)


def fused_device(requested: str, metric: Metric, device: Any) -> Any:
    """The device on which dense rows would get the fused engine, or else None."""
    is_wanted = requested == "torch" or (requested == "auto" and not is_cpu(device))
    if not is_wanted or metric.step != ADD_PRODUCT:
        return None
    found = _found(device)
    from nearkin.search.tensor.devices import can_fuse

    return found if can_fuse(found) else None


def _on_device(job: Job) -> Choice:
    requested, stored, metric, device, n_jobs = job
    if requested in ENGINES:
        raise NearkinError(
            f"The {requested} engine runs only on the CPU, and the device is {str(device)!r}. "
            "Leave one of them out."
        )
    found = _found(device)
    if obstacle := _obstacle("torch", stored, metric):
        warnings.warn(f"This search stays on the CPU, as {obstacle}.", stacklevel=9)
        return _fastest(stored, metric, n_jobs)
    reason = "it was asked for" if is_cpu(device) else f"the device is {device}"
    if fused_device(requested, metric, device):
        from nearkin.search.tensor.fused.engine import FusedEngine

        return Choice("fused torch", reason, partial(FusedEngine, device=found))
    from nearkin.search.tensor.engine import TensorEngine

    return Choice("torch", reason, partial(TensorEngine, device=found))


def _found(device: Any) -> Any:
    if find_spec("torch") is None:
        raise missing_extra("Searching with PyTorch", "torch")
    from nearkin.search.tensor.devices import find_device

    return find_device(device)


def _fastest(stored: Matrix, metric: Metric, n_jobs: int | None) -> Choice:
    if metric.name == "haversine" and _FEWEST_ROWS_ON_A_SPHERE <= len(stored) <= ROW_BITS:
        return _choice("tree", "the rows are points on a sphere")
    if obstacle := _obstacle("inverted" if stored.is_sparse else "tiled", stored, metric):
        return _choice("scan", obstacle)
    if stored.is_sparse:
        return _choice("inverted", f"the rows are sparse, and {metric.name} needs only products")
    if tree := _tree_that_pays(stored, metric, n_jobs):
        return tree
    in_bytes = _bytes_that_pay(stored, metric)
    return (
        _axes_that_pay(stored, metric, FORM.work if in_bytes else 1.0)
        or in_bytes
        or _choice("tiled", "the rows are dense, and nothing would rule out enough of them")
    )


def _tree_that_pays(stored: Matrix, metric: Metric, n_jobs: int | None) -> Choice | None:
    n_rows, width = len(stored), stored.width
    if n_rows < _FEWEST_ROWS_FOR_A_TREE or _obstacle("tree", stored, metric):
        return None
    # A tree rules little out until it has split every column that matters, with rows to spare.
    depth = math.log2(n_rows / _ROWS_PER_ORTHANT)
    if width <= depth:
        return _choice("tree", f"{n_rows:,} rows are enough to split {width} columns")
    if n_rows < _FEWEST_ROWS_TO_TRY_A_TREE or width > _MOST_COLUMNS_TO_TRY_A_TREE:
        return None
    if effective_width(stored, depth, as_units=metric.on_unit_vectors) > depth:
        return None
    # Outliers and far clusters mislead that estimate, so the tree itself has the last word.
    tree = TreeEngine(stored, metric, n_jobs)
    if (share := tree.share_visited()) > _MOST_LEAVES_VISITED:
        return None
    return Choice("tree", f"a trial opened {share:.1%} of the leaves", lambda *_: tree)


def _bytes_that_pay(stored: Matrix, metric: Metric) -> Choice | None:
    spared = len(stored) * (1 - FORM.work)
    large = spared >= _FEWEST_ROWS_SPARED_BY_BYTES and stored.width >= _FEWEST_COLUMNS_TO_QUANTIZE
    if not large or _obstacle("quantized", stored, metric):
        return None
    trial = try_bytes(stored, as_units=metric.on_unit_vectors)
    if trial.measured > _MOST_MEASURED_AFTER_BYTES:
        return None
    reason = f"on a sample, bytes left {trial.measured:.1f} rows for each nearest one"
    return Choice("quantized", reason, partial(QuantizedEngine, trial=trial))


def _axes_that_pay(stored: Matrix, metric: Metric, work_without: float) -> Choice | None:
    large = len(stored) >= _FEWEST_ROWS_TO_PROJECT and stored.width >= _FEWEST_COLUMNS_TO_PROJECT
    if not large or _obstacle("projected", stored, metric):
        return None
    if not looks_low_rank(stored, work_without, as_units=metric.on_unit_vectors):
        return None
    axes = principal_axes(stored, as_units=metric.on_unit_vectors)
    if (left := axes.work / work_without) > _MOST_WORK_LEFT_BY_AXES:
        return None
    reason = f"on a sample, {len(axes.directions)} axes left {left:.0%} of the work"
    return Choice("projected", reason, partial(ProjectedEngine, axes=axes))


def _obstacle(engine: str, stored: Matrix, metric: Metric) -> str | None:
    """Why an engine cannot do a job, if it cannot."""
    if engine == "scan":
        return None
    if metric.step is None and (engine, metric.name) != ("tree", "haversine"):
        return f"no screen bounds the distance for {metric.name}"
    if stored.is_sparse != (engine == "inverted"):
        return f"the rows are {'sparse' if stored.is_sparse else 'dense'}"
    if engine in ("inverted", "projected", "quantized") and metric.step != ADD_PRODUCT:
        return f"{metric.name} is not a sum of products"
    if engine in ("inverted", "tree") and len(stored) > ROW_BITS:
        return "it numbers rows in 32 bits"
    if stored.width > (most := _MOST_COLUMNS.get(engine, stored.width)):
        return f"its rounding bound holds for up to {most:,} columns"
    return None


def _choice(engine: str, reason: str) -> Choice:
    return Choice(engine, reason, ENGINES[engine])
