"""Dense rows, screened where they lie. It serves a search that would not repay any packing."""

from functools import partial

from nearkin.search.engines.dense import DenseEngine
from nearkin.search.engines.protocol import Cost, Screen, Waiting
from nearkin.search.kernels.margins import Margins
from nearkin.search.kernels.unpacked import Room, screen_unpacked
from nearkin.search.matrices import Array, Matrix
from nearkin.search.metrics import Metric


class UnpackedEngine(DenseEngine):
    # Under cosine, a zero vector scores lower than it should.
    lower_bounds = Waiting(room=2, spare=8, measured_first=1)

    def __init__(self, stored: Matrix, metric: Metric, n_jobs: int | None) -> None:
        super().__init__(stored, metric, n_jobs)
        self.cost = Cost(stored.values.size / 16, stored.width, rows_divide=True)

    def screen(self, queries: Array) -> Screen:
        pairs, blank = self._pairs_and_margins(queries)
        margins = Margins.of_rounding(queries.shape[0], blank.gain, key=blank.key)
        run = partial(screen_unpacked, pairs, self._frame.scale, Room.blank(queries.shape[1]))
        return Screen(pairs, margins._replace(two_sided=False), run)
