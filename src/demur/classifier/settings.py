"""The settings of fitting and of explaining."""

from dataclasses import dataclass
from typing import Annotated, Literal

from demur.base.errors import InputError
from demur.base.settings import Count, CountFromTwo, File, OpenShare, Range, Seed, Settings
from demur.models.mtcnn.settings import NetworkSettings

Minutes = Annotated[float, Range("a number of minutes above 0", lambda x: 0 < x < 1e6)]


@dataclass(frozen=True)
class TrainingSettings(NetworkSettings):
    mode: Literal["held_out", "joint", "none"] = "held_out"  # how abstention is learnt, if at all
    networks: Count = 1  # averaged; more cost time in proportion
    folds: CountFromTwo = 5  # of cross-fitting
    min_patients: Count = 3  # a word must come from this many to be learnt
    max_tokens: Count | None = None  # read only the end of a report; the paper's is 3,000
    # Joint mode's targets, for all tasks or by task. With neither, it aims as held-out mode does.
    joint_accuracy: OpenShare | dict[str, OpenShare] | None = None
    joint_abstention: OpenShare | dict[str, OpenShare] | None = None
    seed: Seed = 0
    holds: File | None = None  # of cues, or "none"; None: built in, for a model of registry fields
    valid_pairs: File | None = None
    encoder: File | None = None  # a sentence-transformers model's name or folder
    search: Minutes | None = None  # for Optuna to search the network's settings

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == "joint" and self.networks > 1:
            raise InputError("networks must be 1 in joint mode.")
        if self.mode != "held_out" and (self.encoder or self.search):
            raise InputError("encoder and search need the mode held_out.")


@dataclass(frozen=True)
class SearchTrial:
    settings: dict[str, float]
    loss: float | None  # on the patients set apart, after its last epoch
    epochs: int
    pruned: bool


@dataclass(frozen=True)
class ExplanationSettings(Settings):
    task: str | None = None
    top: Count = 20  # words of each report
