"""Predictions for labelled reports that the model did not train on, from which tuning works."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from demur.abstention.summary import ScoreSummary
from demur.base.files import replacing
from demur.base.scores import Scores


@dataclass(frozen=True)
class HeldOut(ScoreSummary):
    """Numbers only: no text and no ids."""

    labels: np.ndarray  # (reports, tasks) class numbers; -1 is missing
    losses: np.ndarray  # (reports, tasks) the cross-entropy h of each prediction
    patients: np.ndarray  # (reports,)
    deployed: np.ndarray  # (reports,) scored by the network that is deployed, not by another fold's
    cases: np.ndarray  # (reports,) a number that the reports of one case share

    @classmethod
    def of(
        cls, scores: Scores, summary: ScoreSummary, labels: np.ndarray, patients: np.ndarray
    ) -> "HeldOut":
        """Each report is a case of its own."""
        return cls(
            **vars(summary),
            labels=labels,
            losses=scores.cross_entropy(labels),
            patients=patients,
            deployed=np.ones(len(labels), bool),
            cases=np.arange(len(labels)),
        )

    @property
    def mean_loss(self) -> float:
        return float(self.losses[self.labels >= 0].mean())

    @classmethod
    def load(cls, path: Path) -> "HeldOut":
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        with replacing(path) as draft:
            draft.write_bytes(save(arrays))
