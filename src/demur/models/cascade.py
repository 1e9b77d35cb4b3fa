"""A linear head on an encoder's embeddings, blended with the network where that is in doubt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from demur.base.optimisation import minimise
from demur.base.scores import Blend, Scores

RIDGE = 5.0
SCALE = 10  # the outputs are logits over this, so about 0 to 1, as the auxiliary model's are
SURE = 0.995  # the network's held-out accuracy on the texts that it keeps to itself
AIM, LEAST_GAIN = 0.975, 0.01  # the encoder must add this much to the share coded at that accuracy
BLENDS = np.geomspace(1, 32, 11)

Embed = Callable[[np.ndarray], Tensor]  # from rows to their texts' embeddings


@dataclass(frozen=True)
class Cascade:
    weights: Tensor  # (dimensions + 1, all tasks' classes)
    blends: Tensor  # (tasks,) the weight of its outputs beside the network's logits; 0 is unused
    cuts: Tensor  # (tasks,) it runs where the network's probability is under one of them

    @staticmethod
    def fit_weights(embeddings: Tensor, labels: np.ndarray, class_counts: Sequence[int]) -> Tensor:
        """A logistic regression for each task. It keeps no text's embedding."""
        inputs, tasks = _with_intercept(embeddings), torch.from_numpy(labels).long().T
        weights = [
            _logistic_regression(inputs[label >= 0], label[label >= 0], count)
            for label, count in zip(tasks, class_counts, strict=True)
        ]
        return torch.cat(weights, dim=1)

    @classmethod
    def choose(
        cls, weights: Tensor, scores: Scores, embeddings: Tensor, labels: np.ndarray
    ) -> "Cascade | None":
        """The blends and cuts, from held-out reports. None if the encoder helps no task."""
        outputs = (_with_intercept(embeddings) @ weights).split(_sizes(scores), dim=1)
        chosen = torch.tensor(
            [
                _blend_and_cut(first.cpu()[label >= 0], second[label >= 0], label[label >= 0])
                for first, second, label in zip(
                    scores.logits, outputs, torch.from_numpy(labels).long().T, strict=True
                )
            ]
        )
        return cls(weights, *chosen.T.float().contiguous()) if chosen.any() else None

    def blend(self, scores: Scores, embed: Embed, skip: np.ndarray) -> Blend:
        """It does not run on the reports to `skip`."""
        sureness = torch.stack([logits.softmax(1).amax(1).cpu() for logits in scores.logits], 1)
        rows = (sureness < self.cuts).any(1).numpy() & ~skip
        outputs = torch.zeros(len(scores), self.weights.shape[1])
        outputs[rows] = _with_intercept(embed(np.flatnonzero(rows))) @ self.weights
        second = outputs.split(_sizes(scores), dim=1)
        logits = [
            first + blend * own.to(first.device)
            for first, own, blend in zip(scores.logits, second, self.blends.tolist(), strict=True)
        ]
        return Blend(replace(scores, logits=logits), scores, Scores.from_logits(second), rows)


def _logistic_regression(inputs: Tensor, labels: Tensor, classes: int) -> Tensor:
    def objective(weights: Tensor) -> Tensor:
        loss = cross_entropy(SCALE * (inputs @ weights), labels, reduction="sum")
        return (loss + RIDGE * weights.square().sum() / 2) / max(len(labels), 1)

    return minimise(objective, torch.zeros(inputs.shape[1], classes), 60)


def _blend_and_cut(first: Tensor, second: Tensor, labels: Tensor) -> tuple[float, float]:
    if not len(labels):
        return 0.0, 0.0
    _, cut = _coded_share(first, labels, SURE)
    doubtful = (first.softmax(1).amax(1) < cut)[:, None]
    blended = [first + blend * second * doubtful for blend in BLENDS]
    best = int(np.argmin([cross_entropy(x, labels) for x in blended]))
    gain = _coded_share(blended[best], labels, AIM)[0] - _coded_share(first, labels, AIM)[0]
    return (float(BLENDS[best]), cut) if gain >= LEAST_GAIN else (0.0, 0.0)


def _coded_share(logits: Tensor, labels: Tensor, accuracy: float) -> tuple[float, float]:
    """The most that a cut on the probability codes at this accuracy, and that cut."""
    sureness, guesses = logits.softmax(1).max(1)
    sureness, order = sureness.sort(descending=True)
    enough = (guesses == labels)[order].cumsum(0) >= accuracy * torch.arange(1, len(labels) + 1)
    if not enough.any():
        return 0.0, 2.0
    last = int(enough.nonzero().max())
    return (last + 1) / len(labels), float(sureness[last])


def _sizes(scores: Scores) -> list[int]:
    return [logits.shape[1] for logits in scores.logits]


def _with_intercept(embeddings: Tensor) -> Tensor:
    return torch.nn.functional.pad(embeddings, (0, 1), value=1.0)
