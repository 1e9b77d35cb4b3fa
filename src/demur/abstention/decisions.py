"""Whether each task of a report is coded and, if it is not, why."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from demur.base.rows import Rows


class Reason(IntEnum):
    """Why a task was not coded. Of several, the last here is given."""

    CODED = 0
    UNRELIABLE_CLASS = 1
    LOW_CONFIDENCE = 2
    ACCURACY_NOT_PROVED = 3
    CONTRADICTION = 4
    UNFAMILIAR = 5
    DRIFT = 6
    NOT_APPLICABLE = 7
    # From here on, the text decides and not the model's scores.
    INVALID_PAIR = 8
    MAY_NOT_BE_REPORTABLE = 9
    METASTASIS = 10
    NO_CANCER = 11
    NOT_COLLECTED = 12
    DOUBTFUL_CASE = 13
    MULTIPLE_PRIMARIES = 14
    CHANGED_DIAGNOSIS = 15
    NOT_REPORTABLE = 16
    EMPTY_TEXT = 17

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Decisions(Rows):
    reasons: np.ndarray  # (reports, tasks)
    confidence: np.ndarray  # (reports, tasks) the chance that the guess is right
    auto: np.ndarray  # (reports,) the whole report needs no person
    familiarity: np.ndarray  # (reports, tasks) 1 is usual for the class guessed
    dismissed: np.ndarray  # (reports,) as not reportable. It needs no person, but is not `auto`

    @property
    def done(self) -> np.ndarray:
        return self.auto | self.dismissed


def wholly_right(reasons: np.ndarray, guesses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether every label present was coded, and coded correctly."""
    return ((labels < 0) | ((reasons == Reason.CODED) & (guesses == labels))).all(1)
