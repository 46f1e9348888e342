"""All Manhattan distances between two small sets of points, and their gradient.

Learning column weights needs both at every step, and NumPy would make several passes over a
queries-by-rows array for each column. These only steer learning, so float32 is enough. `others`
is transposed, which lets the inner loops run along contiguous memory.
"""

from nearkin.search.kernels.arrays import Singles
from nearkin.search.kernels.jit import kernel, summing_kernel


@kernel
def fill_distances(points: Singles, others: Singles, distances: Singles) -> None:
    for point in range(points.shape[0]):
        for other in range(others.shape[1]):
            distances[point, other] = 0
        for column in range(points.shape[1]):
            value = points[point, column]
            for other in range(others.shape[1]):
                distances[point, other] += abs(value - others[column, other])


@summing_kernel
def add_gradients(
    points: Singles, others: Singles, slopes: Singles, by_point: Singles, by_other: Singles
) -> None:
    """Add the gradient of `sum(slopes * distances)` to `by_point` and `by_other`."""
    for point in range(points.shape[0]):
        for column in range(points.shape[1]):
            value, total = points[point, column], by_point[point, column]
            for other in range(others.shape[1]):
                slope, gap = slopes[point, other], value - others[column, other]
                push = slope if gap > 0 else -slope
                total += push
                by_other[column, other] -= push
            by_point[point, column] = total
