"""The words behind a suggestion, worked out when a coder looks at its field."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from demur.desk.folder import Desk

if TYPE_CHECKING:
    from demur.classifier.classifier import Classifier
    from demur.classifier.holds import HoldEvidence


class TextMarks(NamedTuple):
    task: str
    guess: str
    marks: list[tuple[int, int, float]]
    hold_words: list["HoldEvidence"]


class EvidenceFinder:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._classifier = lru_cache(maxsize=2)(self._load)  # the present model and the last
        self._lock = threading.Lock()  # not all of numba's threading layers take two callers

    def find(self, model_id: str, text: str, task: str) -> TextMarks:
        with self._lock:
            found = self._classifier(model_id).explain([text], task)[0]
            return TextMarks(task, str(found.target), found.marks(), found.hold_evidence)

    def _load(self, model_id: str) -> "Classifier":
        from demur.classifier.classifier import load  # here, since torch is slow to import

        return load(self._desk.model_folder(model_id), "cpu")
