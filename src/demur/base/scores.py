"""What any model says of a batch. Models produce `Scores`, and abstention reads nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Scores:
    """The tensors stay on the model's device."""

    logits: Sequence[Tensor]  # for each task, (reports, classes)
    features: Tensor  # (reports, features) that the logits come from; no columns if it has none
    abstention_logits: Tensor | None = None  # (reports, tasks), if the model has such outputs

    @classmethod
    def from_logits(cls, logits: Sequence[Tensor]) -> "Scores":
        """For a model that offers no features."""
        return cls(logits, logits[0][:, :0])

    def __len__(self) -> int:
        return len(self.features)

    def probabilities(self, task: int) -> np.ndarray:
        """(reports, classes)."""
        return self.logits[task].softmax(1).cpu().numpy()

    def declined(self) -> np.ndarray:
        """(reports, tasks): whether the model's own abstention output beats every class."""
        if self.abstention_logits is None:
            return np.zeros((len(self), len(self.logits)), bool)
        best = torch.stack([logits.amax(1) for logits in self.logits], dim=1)
        return (self.abstention_logits > best).cpu().numpy()

    def cross_entropy(self, labels: np.ndarray) -> np.ndarray:
        """(reports, tasks). A class number past the last, which the model lacks, costs infinity."""
        losses = []
        for logits, label in zip(self.logits, labels.T, strict=True):
            log_p = logits.log_softmax(1).cpu().numpy()
            padded = np.pad(log_p, ((0, 0), (0, 1)), constant_values=-np.inf)
            losses.append(-padded[np.arange(len(label)), label.clip(max=log_p.shape[1])])
        return np.stack(losses, axis=1)


class Blend(NamedTuple):
    """Two models' scores and their weighted sum. The second ran only on some reports."""

    scores: Scores
    first: Scores
    second: Scores  # zero where it did not run
    rows: np.ndarray  # (reports,) whether it ran
