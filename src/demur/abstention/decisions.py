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
    EMPTY_TEXT = 8

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Decisions(Rows):
    reasons: np.ndarray  # (reports, tasks)
    confidence: np.ndarray  # (reports, tasks) the chance that the guess is right
    auto: np.ndarray  # (reports,) the whole report needs no person
    familiarity: np.ndarray  # (reports, tasks) 1 is usual for the class guessed


def expected_errors(reasons: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """A report's expected number of wrong codes; infinite unless all that applies is coded."""
    coded = reasons == Reason.CODED
    complete = (coded | (reasons == Reason.NOT_APPLICABLE)).all(1) & coded.any(1)
    return np.where(complete, ((1 - confidence) * coded).sum(1), np.inf)


def wholly_right(reasons: np.ndarray, guesses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether every label present was coded, and coded correctly."""
    return ((labels < 0) | ((reasons == Reason.CODED) & (guesses == labels))).all(1)
