"""The settings of the network and its optimiser."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Self

from demur.base.settings import Count, OpenShare, Range, Settings

AUTO_DEVICE = "auto"
Device = Annotated[str, Range("auto, cpu or cuda", re.compile(r"auto|(cpu|cuda)(:\d+)?").fullmatch)]
Dropout = Annotated[float, Range("a number from 0 to under 1", lambda x: 0 <= x < 1)]


@dataclass(frozen=True)
class NetworkSettings(Settings):
    epochs: Count | None = None  # None: by the size of the corpus
    batch_size: Count | None = None  # likewise
    learning_rate: OpenShare = 0.0012
    dropout: Dropout = 0.5
    dim: Count = 300  # of a word's vector
    filters: Count = 300  # of each width
    device: Device = AUTO_DEVICE

    def sized_for(self, reports: int) -> Self:
        """Fill in the schedule: a larger corpus needs fewer passes, and can take larger batches."""
        epochs = min(max(round(1100 / reports**0.5), 3), 24)
        batch_size = max(8, min(reports // 40, 64), min(reports // 2000, 512))
        return replace(self, epochs=self.epochs or epochs, batch_size=self.batch_size or batch_size)
