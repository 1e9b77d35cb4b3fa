"""The Mapper graph, built with kmapper inside each pair of true and predicted class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import kmapper
import numpy as np
import pandas as pd
import torch
from scipy import sparse

from demur.base.neighbours import nearest
from demur.topology.scales import GAIN, hausdorff_scale, interval_counts

SMALL_STRATUM = 10  # this many reports or fewer are one node


@dataclass(frozen=True)
class Graph:
    nodes: list[np.ndarray]  # the rows of each; every row is in one at least
    edges: np.ndarray  # (edges, 2) nodes that share a row


class SingleLinkage:
    """The connected components of the pairs within delta, found without listing the pairs."""

    def __init__(self, delta: float, device: torch.device | str = "cpu") -> None:
        self.delta, self.device = delta, device

    def get_params(self) -> dict[str, int]:
        return {"min_samples": 1}  # or kmapper drops the cubes that hold a single report

    def fit_predict(self, rows: np.ndarray) -> np.ndarray:
        # Centred, so that identical points are at distance zero exactly.
        points = torch.tensor(rows - rows[0], dtype=torch.float64, device=self.device)
        clusters, left = np.full(len(rows), -1), np.arange(len(rows))
        for cluster in range(len(rows)):
            frontier, left = left[:1], left[1:]
            while len(frontier):
                clusters[frontier] = cluster
                if not len(left):
                    return clusters
                squares = nearest(points[left], points[frontier], 1)[0][:, 0].cpu().numpy()
                reached = squares <= self.delta**2 + 1e-12
                frontier, left = left[reached], left[~reached]
        return clusters


class _NoNerve:
    """kmapper's nerve compares every pair of nodes; `shared_rows` does the work instead."""

    min_intersection = 1

    def compute(self, nodes: Any) -> tuple[dict, list]:
        return {}, []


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
        clusterer = SingleLinkage(delta, device)
        found = kmapper.KeplerMapper().map(
            values,
            own,
            clusterer=clusterer,
            cover=cover,
            nerve=_NoNerve(),
            remove_duplicate_nodes=False,
        )
        distinct = {tuple(members) for members in found["nodes"].values()}
        nodes += [rows[list(members)] for members in sorted(distinct)]
    return Graph(nodes, shared_rows(nodes, len(points)))


def shared_rows(nodes: Sequence[np.ndarray], count: int) -> np.ndarray:
    """The nerve's edges, as one sparse product."""
    members = np.concatenate([np.zeros(0, int), *nodes])
    offsets = np.cumsum([0, *map(len, nodes)])
    incidence = sparse.csr_array((np.ones(len(members)), members, offsets), (len(nodes), count))
    return np.column_stack(sparse.triu(incidence @ incidence.T, 1).nonzero())


def _estimate(
    points: np.ndarray, lens: np.ndarray, device: torch.device | str
) -> tuple[float, kmapper.Cover]:
    centred = torch.tensor(points - points.mean(0), dtype=torch.float32, device=device)
    delta = hausdorff_scale(centred)
    # A margin gives a constant lens some width, without which kmapper loses its points.
    limits = np.column_stack([lens.min(0) - 1e-6, lens.max(0) + 1e-6])
    return delta, kmapper.Cover(interval_counts(centred, lens, delta), GAIN, limits)
