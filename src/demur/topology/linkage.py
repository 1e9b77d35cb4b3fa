"""Single-linkage clustering inside each cube of a cover."""

import numpy as np

from demur.base.kernels import kernel

TOLERANCE = 1e-12  # on squared distances


def cluster_cubes(
    points: np.ndarray, lens: np.ndarray, lower: np.ndarray, upper: np.ndarray, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """In each cube, the connected components of the pairs of points within `delta`.

    `lower` and `upper` are (cubes, lenses). Cluster i has the rows `members[offsets[i]:offsets[i +
    1]]`, in ascending order. Returns the members and the offsets.
    """
    axis = np.ptp(points, axis=0).argmax()
    order = np.argsort(points[:, axis])
    sorted_points = np.ascontiguousarray(np.roll(points[order], -axis, axis=1))
    positions, clusters = _label_cubes(sorted_points, lens[order], lower, upper, float(delta))
    keys = np.sort(clusters * len(points) + order[positions])
    return keys % len(points), np.append(0, np.bincount(clusters).cumsum())


@kernel()
def _label_cubes(
    points: np.ndarray, lens: np.ndarray, lower: np.ndarray, upper: np.ndarray, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """A row and a cluster number for each point of each cube."""
    rows, clusters = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    inside, used, count = np.empty(len(points), np.int64), 0, 0
    for cube in range(len(lower)):
        size = 0
        for row in range(len(points)):
            within = True
            for axis in range(lens.shape[1]):
                within &= lower[cube, axis] <= lens[row, axis] <= upper[cube, axis]
            inside[size] = row
            size += within
        if used + size > len(rows):
            rows, clusters = np.concatenate((rows, rows)), np.concatenate((clusters, clusters))
        count = _label_components(points, inside[:size], delta, count, clusters[used:])
        for i in range(size):
            rows[used + i] = inside[i]
        used += size
    return rows[:used], clusters[:used]


@kernel()
def _label_components(
    points: np.ndarray, rows: np.ndarray, delta: float, count: int, labels: np.ndarray
) -> int:
    """Number the components from `count`, by flood fill, and return the next free number.

    The points are sorted on their first axis, so only a window of them can be within `delta`.
    """
    limit, first = delta**2 + TOLERANCE, points[:, 0][rows]
    following = np.arange(len(rows) + 1)  # leads from each point to the next unlabelled one
    stack = np.empty(len(rows), np.int64)
    for seed in range(len(rows)):
        if following[seed] != seed:
            continue
        stack[0], height, following[seed] = seed, 1, seed + 1
        while height:
            height -= 1
            here = stack[height]
            labels[here] = count
            other = _unlabelled(following, np.searchsorted(first, first[here] - limit**0.5))
            while other < len(rows) and first[other] <= first[here] + limit**0.5:
                square = 0.0
                for axis in range(points.shape[1]):
                    square += (points[rows[here], axis] - points[rows[other], axis]) ** 2
                if square <= limit:
                    stack[height], following[other] = other, other + 1
                    height += 1
                other = _unlabelled(following, other + 1)
        count += 1
    return count


@kernel()
def _unlabelled(following: np.ndarray, at: int) -> int:
    """The first unlabelled point from `at` on. Halves the path that it takes."""
    while following[at] != at:
        following[at] = following[following[at]]
        at = following[at]
    return at
