"""The settings of the diagnosis and of the remedies."""

from dataclasses import dataclass, field
from typing import Literal

from demur.base.settings import Count, OpenShare, Settings, Share
from demur.oncology.fields import CONTEXT_TASK


@dataclass(frozen=True)
class CohortSettings(Settings):
    """How reports and words are chosen for the ALE matrix. The defaults are the paper's."""

    # A cohort is one class of this task, if the model has it. The options are named after it.
    task: str | None = field(default=CONTEXT_TASK, metadata={"key": CONTEXT_TASK})
    count: Count = field(default=2, metadata={"key": f"{CONTEXT_TASK}s"})  # the largest cohorts
    classes: Count = 4  # the commonest, in each
    most_per_pair: Count = 1000  # of label and guess, among the coded and among the abstained
    top_words: Count = 20  # a word must be among these in some report
    threshold: Share = 0.01  # and its summed magnitude must reach this share of the largest word's
    variance: OpenShare = 0.9


@dataclass(frozen=True)
class DiagnosisSettings(Settings):
    task: str | None = None
    hierarchy: str | None = None  # a file, or "none"; None: the built-in one
    cohorts: CohortSettings = field(default_factory=CohortSettings)


@dataclass(frozen=True)
class RemedySettings(Settings):
    task: str | None = None
    # Train again without the labels that have these causes.
    drop: list[Literal["label_noise", "insufficient_information"]] = field(default_factory=list)
    credit: Share = 0.0  # for a related class

    @property
    def wanted(self) -> bool:
        return bool(self.drop or self.credit)
