"""The Mapper graph, over kmapper's cover, inside each pair of true and predicted class."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import kmapper
import numpy as np
import pandas as pd
import torch
from scipy import sparse

from demur.topology.linkage import cluster_cubes
from demur.topology.scales import GAIN, hausdorff_scale, interval_counts

SMALL_STRATUM = 10  # this many reports or fewer are one node


@dataclass(frozen=True)
class Graph:
    nodes: list[np.ndarray]  # the rows of each; every row is in one at least
    edges: np.ndarray  # (edges, 2) nodes that share a row


def mapper_graph(
    points: np.ndarray,
    lens: np.ndarray,
    true: np.ndarray,
    predicted: np.ndarray,
    *,
    scale: tuple[float, kmapper.Cover] | None = None,
    device: torch.device | str = "cpu",
) -> Graph:
    """Cover the continuous `lens`, cluster `points` in each cube, and join clusters that overlap.

    Classes are exact strata, so nodes are pure. Each stratum gets its own delta and cover by the
    subsampling rule, unless `scale` fixes them for all.
    """
    nodes = []
    pairs = pd.DataFrame({"true": true, "predicted": predicted})
    for rows in pairs.groupby(["true", "predicted"]).indices.values():
        if scale is None and len(rows) <= SMALL_STRATUM:
            nodes.append(rows)
            continue
        own, values = points[rows], lens[rows].astype(np.float64)
        delta, cover = scale or _estimate(own, values, device)
        nodes += [rows[members] for members in _clusters(own, values, delta, cover)]
    return Graph(nodes, shared_rows(nodes, len(points)))


def shared_rows(nodes: Sequence[np.ndarray], count: int) -> np.ndarray:
    """The nerve's edges, as one sparse product."""
    members = np.concatenate([np.zeros(0, int), *nodes])
    offsets = np.cumsum([0, *map(len, nodes)])
    incidence = sparse.csr_array((np.ones(len(members)), members, offsets), (len(nodes), count))
    return np.column_stack(sparse.triu(incidence @ incidence.T, 1).nonzero())


def _clusters(
    points: np.ndarray, lens: np.ndarray, delta: float, cover: kmapper.Cover
) -> list[np.ndarray]:
    """The distinct clusters of all the cubes, in the order of their rows."""
    centres = np.array(cover.fit(np.column_stack([np.arange(len(lens)), lens])))
    bounds = centres - cover.radius_, centres + cover.radius_
    members, offsets = cluster_cubes(points.astype(np.float64), lens, *bounds, delta)
    # Big-endian bytes sort as the numbers do.
    packed = members.astype(">i4").tobytes()
    distinct = {packed[4 * a : 4 * b]: (a, b) for a, b in pairwise(offsets.tolist())}
    return [members[a:b] for _, (a, b) in sorted(distinct.items())]


def _estimate(
    points: np.ndarray, lens: np.ndarray, device: torch.device | str
) -> tuple[float, kmapper.Cover]:
    centred = torch.tensor(points - points.mean(0), dtype=torch.float32, device=device)
    delta = hausdorff_scale(centred)
    # A margin gives a constant lens some width, without which the cover loses its points.
    limits = np.column_stack([lens.min(0) - 1e-6, lens.max(0) + 1e-6])
    return delta, kmapper.Cover(interval_counts(centred, lens, delta), GAIN, limits)
