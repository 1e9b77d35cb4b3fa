"""One task's predictions and explanations, gathered from classifiers that never saw the reports."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from demur.classifier import Classifier
from demur.errors import InputError
from demur.examples import number_labels
from demur.explanations import Explanations
from demur.network.bags import Bags, largest
from demur.unseen import Sitting

MARKS = 30  # tokens kept of each report, to highlight


@dataclass(frozen=True)
class Casebook:
    """`cases` has a row a labelled report, in the file's order:

    - `row`, `id`, `label`, `guess`, `reason` (null if coded), `confidence`
    - `rival`: the label if the guess is wrong, else the second choice
    - `p_label`, `p_guess`, `p_rival`: their probabilities
    - `site`: the one labelled, or else guessed; the hierarchy depends on it
    - `cohort`, `cohort_right`: likewise for the task that parts the cohorts, and if it was guessed
    """

    task: str
    site: str | None  # the task that parts the cohorts
    cases: pd.DataFrame
    words: list[str]
    for_guess: sparse.csr_array  # (cases, words) GradInp by word; a word present is stored, if zero
    for_rival: sparse.csr_array
    marks: np.ndarray  # (cases, 30, 3) start, end and score for the guess


class Clerk:
    """Fills a casebook, a sitting at a time."""

    def __init__(self, classifier: Classifier, task: str, site: str | None = "site") -> None:
        self.model, self.task, self.index = classifier.model, task, classifier.task_index(task)
        self.site = site if site in classifier.tasks and site != task else None
        if site not in (None, "none", "site"):
            classifier.task_index(site)
        self.classes = self.model.classes | {"site": self.model.classes.get("site", [])}
        self.parts: list[tuple[pd.DataFrame, sparse.csr_array, sparse.csr_array, np.ndarray]] = []

    def add(self, sitting: Sitting) -> None:
        labels, self.classes = number_labels(sitting.reports, self.classes)
        known, classifier = labels[:, self.index] >= 0, sitting.classifier
        reports, labels, label = sitting.reports[known], labels[known], labels[known, self.index]
        explained = classifier.explain(reports["text"], self.task)
        classes, rows = np.array(self.classes[self.task], object), np.arange(len(label))
        p = np.pad(
            explained.probabilities, ((0, 0), (0, len(classes) - explained.probabilities.shape[1]))
        )
        guess, second = explained.choices[:, self.index, :2].T
        rival = np.where(
            (label != guess) & (label < len(self.model.classes[self.task])), label, second
        )
        cases = pd.DataFrame(
            {
                "row": reports.index,
                "id": reports["id"].to_numpy(),
                "label": classes[label],
                "guess": classes[guess],
                "rival": classes[rival],
                "reason": explained.columns[f"{self.task}_reason"].to_numpy(zero_copy_only=False),
                "confidence": explained.columns[f"{self.task}_confidence"],
                "p_label": p[rows, label],
                "p_guess": p[rows, guess],
                "p_rival": p[rows, rival],
            }
        )
        cases["site"] = self._class_of("site", labels, explained)[0]
        cases["cohort"], cases["cohort_right"] = self._class_of(self.site, labels, explained)
        against = classifier.explain(reports["text"], self.task, classes[rival].tolist())
        self.parts.append(
            (cases, self._matrix(explained), self._matrix(against), _marks(explained))
        )

    def casebook(self) -> Casebook:
        tables, for_guess, for_rival, marks = zip(*self.parts, strict=True)
        cases = pd.concat(tables, ignore_index=True)
        if cases.empty:
            raise InputError(f"No report has a label for '{self.task}': name another task.")
        order = cases["row"].argsort().to_numpy()
        words = self.model.predictor.network.vocabulary.words
        guess, rival = (sparse.vstack(parts, "csr")[order] for parts in (for_guess, for_rival))
        return Casebook(
            self.task,
            self.site,
            cases.iloc[order].reset_index(drop=True),
            words,
            guess,
            rival,
            np.concatenate(marks)[order],
        )

    def _class_of(
        self, task: str | None, labels: np.ndarray, explained: Explanations
    ) -> tuple[Any, Any]:
        """Another task's label or else its guess, and whether the two agree."""
        if task is None or task == self.task:
            return "", True
        column = list(self.classes).index(task)
        guessed = (
            explained.choices[:, column, 0] if task in self.model.classes else labels[:, column]
        )
        chosen = np.where(labels[:, column] >= 0, labels[:, column], guessed)
        return np.array([*self.classes[task], ""], object)[chosen], chosen == guessed

    def _matrix(self, explained: Explanations) -> sparse.csr_array:
        """Over the model's vocabulary, from which a cross-fitted network's differs."""
        vocabulary = self.model.predictor.network.vocabulary
        scores, words, offsets = explained.by_word
        columns = vocabulary.ids_of(explained.network.vocabulary.keys)[words]
        return sparse.csr_array(
            (scores * (columns > 0), columns, offsets), (len(explained), len(vocabulary))
        )


def _marks(explained: Explanations) -> np.ndarray:
    places = np.arange(len(explained.scores), dtype=np.int32)
    scores, tokens, offsets = largest(
        Bags(explained.scores, places, explained.tokens.offsets), MARKS
    )
    marks = np.zeros((len(explained), MARKS, 3), np.float32)
    marks[np.arange(MARKS) < np.diff(offsets)[:, None]] = np.column_stack(
        [explained.spans[tokens], scores]
    )
    return marks
