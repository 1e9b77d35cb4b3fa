"""What a model says about reports, reduced to the few numbers that decide whether to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor

from demur.base.files import replacing

CHOICES = 3  # the guess and its alternatives


@dataclass(frozen=True)
class Rows:
    """Arrays with a row a report."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            *(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(cls))
        )


@dataclass(frozen=True)
class ScoreSummary(Rows):
    choices: np.ndarray  # (reports, tasks, 3) classes, likeliest first; -1 where a task has fewer
    probability: np.ndarray  # (reports, tasks) of the first choice
    cues: np.ndarray  # (reports, tasks, some) the abstention head's inputs
    signs: np.ndarray  # (reports, tasks, some) of familiarity, each low for what is unknown
    declined: np.ndarray  # (reports, tasks) the network's own abstention output won
    empty: np.ndarray  # (reports,)

    @property
    def guesses(self) -> np.ndarray:
        return self.choices[..., 0]

    @classmethod
    def from_logits(cls, logits: Sequence[Tensor]) -> "ScoreSummary":
        """From any model's (reports, classes) logits, one array a task."""
        choices, probability, cues = (part.numpy() for part in read_logits(logits))
        nothing = np.zeros(probability.shape, bool)
        return cls(choices, probability, cues, cues[..., :0], nothing, nothing[:, 0])


@dataclass(frozen=True)
class Truth(Rows):
    """What is known of held-out reports."""

    labels: np.ndarray  # (reports, tasks) class numbers; -1 is missing
    losses: np.ndarray  # (reports, tasks) the cross-entropy h of each prediction
    patients: np.ndarray  # (reports,)


def read_logits(logits: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Choices, probability and cues. The cues are the top logit above the mean, the margin to the
    runner-up, the log of the doubt, and the entropy.
    """
    rows = []
    for values in logits:
        log_p = values.log_softmax(1)
        top, choices = log_p.topk(min(CHOICES, log_p.shape[1]))
        entropy = -(log_p.exp() * log_p).sum(1)
        padded = torch.nn.functional.pad(choices, (0, CHOICES - choices.shape[1]), value=-1)
        rows.append((padded, top[:, 0], top[:, :2][:, -1], log_p.mean(1), entropy))
    choices, first, second, mean, entropy = (torch.stack(x, 1) for x in zip(*rows, strict=True))
    probability = first.exp()
    cues = torch.stack([first - mean, first - second, (1.0001 - probability).log(), entropy], dim=2)
    return choices, probability, cues


def cross_entropy(logits: Sequence[Tensor], labels: np.ndarray) -> np.ndarray:
    """(reports, tasks). A class number past the last, one that the model lacks, costs infinity."""
    losses = []
    for values, label in zip(logits, labels.T, strict=True):
        log_p = np.pad(
            values.log_softmax(1).cpu().numpy(), ((0, 0), (0, 1)), constant_values=-np.inf
        )
        losses.append(-log_p[np.arange(len(label)), label.clip(max=values.shape[1])])
    return np.stack(losses, axis=1)


def save_held_out(held_out: tuple[ScoreSummary, Truth], path: Path) -> None:
    """Numbers only: no text and no ids."""
    with replacing(path) as draft:
        save_file(
            {
                name: np.ascontiguousarray(array)
                for part in held_out
                for name, array in vars(part).items()
            },
            draft,
        )


def load_held_out(path: Path) -> tuple[ScoreSummary, Truth]:
    arrays = load_file(path)
    truth = Truth(*(arrays.pop(field.name) for field in fields(Truth)))
    return ScoreSummary(**arrays), truth
