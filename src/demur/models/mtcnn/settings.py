"""The settings of training."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from demur.base.errors import InputError
from demur.base.settings import check_share, check_whole

MODES = ("held_out", "joint", "none")
_AT_LEAST = {"networks": 1, "folds": 2, "dim": 1, "filters": 1, "min_patients": 1, "seed": 0}
_OPTIONAL = ("epochs", "batch_size", "max_tokens")


@dataclass(frozen=True)
class TrainingSettings:
    mode: Literal["held_out", "joint", "none"] = "held_out"  # how abstention is learnt, if at all
    networks: int = 1  # averaged; more cost time in proportion
    folds: int = 5  # of cross-fitting
    epochs: int | None = None  # None: by the size of the corpus
    batch_size: int | None = None  # likewise
    learning_rate: float = 0.0012
    dropout: float = 0.5
    dim: int = 300
    filters: int = 300  # of each width
    min_patients: int = 3  # a word must come from this many to be learnt
    max_tokens: int | None = None  # read only the end of a report; the paper's is 3,000
    # Joint mode's targets, for all tasks or by task. With neither, it aims as held-out mode does.
    joint_accuracy: float | dict[str, float] | None = None
    joint_abstention: float | dict[str, float] | None = None
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InputError(f"mode must be one of {', '.join(MODES)}, not {self.mode!r}.")
        optional = {name: 1 for name in _OPTIONAL if getattr(self, name) is not None}
        for name, least in (_AT_LEAST | optional).items():
            check_whole(name, getattr(self, name), least)
        if self.mode == "joint" and self.networks > 1:
            raise InputError("networks must be 1 in joint mode, which steers a single network.")
        if not re.fullmatch(r"auto|(cpu|cuda)(:\d+)?", str(self.device)):
            raise InputError(f"device must be auto, cpu or cuda, not {self.device!r}.")
        check_share("learning_rate", self.learning_rate)
        if self.dropout != 0:
            check_share("dropout", self.dropout)
        for name in ("joint_accuracy", "joint_abstention"):
            if getattr(self, name) is not None:
                check_share(name, getattr(self, name), by_task=True)

    def sized_for(self, reports: int) -> "TrainingSettings":
        """Fill in the schedule: a larger corpus needs fewer passes, and can take larger batches."""
        epochs = np.clip(round(1100 / reports**0.5), 3, 24)
        batch_size = max(np.clip(reports // 40, 8, 64), min(reports // 2000, 512))
        return replace(
            self, epochs=self.epochs or int(epochs), batch_size=self.batch_size or int(batch_size)
        )
