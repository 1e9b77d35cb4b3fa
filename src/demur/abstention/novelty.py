"""Whether a report is like those that a task was trained on.

Confidence does not tell: a report of a class never seen gets a confident, wrong guess. But its
novelty features (the top logit, the auxiliary model's logit, the similarity to a training report)
are lower than is usual for the class guessed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from demur.base.matrices import main_directions, product

REFERENCES = 3000
DIRECTIONS = 127
BLOCK = 256  # reports whose cosines then fit in the cache
ACCEPTED = 0.985  # the least share of held-out right answers that the gate lets through
ALWAYS_ACCEPTED = 0.75  # this mean ratio to the class means is never declined
WEAK = 0.08  # this share of the average class's held-out reports has a weak top logit


@dataclass(frozen=True)
class NoveltyIndex:
    """Anonymous features of some training reports, centred and cut to their main directions."""

    centre: Tensor  # (features,)
    directions: Tensor  # (directions, features)
    points: Tensor  # (references, directions) unit vectors
    labelled: Tensor  # (references, tasks)

    @classmethod
    def fit(cls, features: Tensor, labelled: np.ndarray) -> "NoveltyIndex":
        centre = features.mean(0)
        centred = features - centre
        directions = main_directions(centred, DIRECTIONS)
        points = normalize(centred @ directions.T)
        return cls(centre, directions, points, torch.from_numpy(labelled).to(features.device))

    def similarity(self, features: Tensor) -> Tensor:
        """(reports, tasks): the cosine to the nearest reference that has a label for the task."""
        queries = normalize(product(features - self.centre, self.directions))
        penalties, of_task = self._penalties
        best = []
        for block in queries.split(BLOCK):
            cosines = product(block, self.points)
            eligible = (cosines - each if each.any() else cosines for each in penalties)
            best.append(torch.stack([each.amax(1) for each in eligible], dim=1))
        return torch.cat(best).clamp_(min=0)[:, of_task]

    @cached_property
    def _penalties(self) -> tuple[Tensor, Tensor]:
        """For each distinct pattern of labels, a penalty that puts unlabelled references last."""
        masks, of_task = self.labelled.T.unique(dim=0, return_inverse=True)
        return 2.0 * ~masks, of_task


@dataclass(frozen=True)
class NoveltyGate:
    class_means: list[list[float]]  # (classes, features) on held-out reports given each class
    min_ratio: float  # of the features to those means, on average
    weak_logit: float = 0.0  # a text that fits no class at all mostly has a top logit under this

    @classmethod
    def fit(
        cls, features: np.ndarray, guesses: np.ndarray, right: np.ndarray, classes: int
    ) -> "NoveltyGate":
        if not features.size or not right.any():
            return cls([], 0.0)
        sums = np.stack([np.bincount(guesses, feature, classes) for feature in features.T], axis=1)
        counts = np.bincount(guesses, minlength=classes)[:, None]
        means = ((sums + 2 * features.mean(0)) / (counts + 2)).clip(min=0.05)
        ratios = (features / means[guesses]).mean(1)
        min_ratio = min(ALWAYS_ACCEPTED, float(np.quantile(ratios[right], 1 - ACCEPTED)))
        weights = 1 / counts[guesses, 0]  # or the weak logits would be the rare classes' usual ones
        weak_logit = np.quantile(features[:, 0], WEAK, weights=weights, method="inverted_cdf")
        return cls(means.tolist(), min_ratio, float(weak_logit))

    def weak(self, features: np.ndarray) -> np.ndarray:
        return np.any(features[:, :1] < self.weak_logit, axis=1)

    def ratios(self, features: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        if not self.class_means:
            return np.ones(len(guesses))
        return (features / self._means[guesses]).mean(1)

    @cached_property
    def _means(self) -> np.ndarray:
        return np.array(self.class_means)


def varied_rows(labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """At most `count` rows in a random order, drawn so that rare classes are among them."""
    rarity = [
        np.where(column >= 0, np.bincount(column + 1)[column + 1] ** -0.5, 0) for column in labels.T
    ]
    weights = np.max(rarity, axis=0) + 1e-9
    return np.argsort(np.random.default_rng(seed).exponential(size=len(labels)) / weights)[:count]
