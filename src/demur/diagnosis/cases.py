"""One task's predictions and explanations, gathered from classifiers that never saw the reports."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from demur.base.errors import InputError
from demur.classifier.classifier import Classifier
from demur.classifier.explanations import Explanations
from demur.classifier.out_of_sample import ScoredBatch
from demur.classifier.training_set import number_labels
from demur.text.bags import Bags, largest
from demur.text.tokeniser import tokenise

MARKS = 30  # tokens kept of each report, to highlight


@dataclass(frozen=True)
class CaseTable:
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
    """Fills a casebook, a batch at a time. Their readings must be `explaining`."""

    def __init__(self, classifier: Classifier, task: str | None, site: str | None = "site") -> None:
        task = classifier.model.task_named(task)
        self.model, self.task, self.index = (
            classifier.model,
            task,
            classifier.model.task_index(task),
        )
        if site not in (None, "none", "site"):
            site = self.model.task_named(site)
        self.site = site if site in classifier.tasks and site != task else None
        self.classes = self.model.classes | {"site": self.model.classes.get("site", [])}
        self.parts: list[tuple] = []

    def add(self, batch: ScoredBatch) -> None:
        reports, reading, _ = batch
        labels, self.classes = number_labels(reports, self.classes)
        classes, label = np.array(self.classes[self.task], object), labels[:, self.index]
        p, rows = reading.probabilities(self.task), np.arange(len(label))
        guess, second = reading.evidence.choices[:, self.index, :2].T
        learnt = (label >= 0) & (label < p.shape[1])
        rival = np.where(learnt & (label != guess), label, second)
        explained, against = reading.explain(self.task), reading.explain(self.task, rival)
        cases = pd.DataFrame(
            {
                "row": reports.index,
                "id": reports["id"].to_numpy(),
                "label": classes[label],
                "guess": classes[guess],
                "rival": classes[rival],
                "reason": explained.answers[f"{self.task}_reason"].to_numpy(),
                "confidence": explained.answers[f"{self.task}_confidence"].to_numpy(),
                "p_label": p[rows, label * learnt] * learnt,
                "p_guess": p[rows, guess],
                "p_rival": p[rows, rival],
            }
        )
        guesses = reading.evidence.guesses
        cases["site"] = self._class_of("site", labels, guesses)[0]
        cases["cohort"], cases["cohort_right"] = self._class_of(self.site, labels, guesses)
        marks = _marks(explained, self.model.recipe.max_tokens)
        part = (cases, self._matrix(explained), self._matrix(against), marks)
        self.parts.append(tuple(each[label >= 0] for each in part))

    def casebook(self) -> CaseTable:
        tables, for_guess, for_rival, marks = zip(*self.parts, strict=True)
        cases = pd.concat(tables, ignore_index=True)
        if cases.empty:
            raise InputError(f"No report has a label for '{self.task}': name another task.")
        arrays = (sparse.vstack(for_guess), sparse.vstack(for_rival), np.concatenate(marks))
        if not cases["row"].is_monotonic_increasing:  # cross-fitted reports come by fold
            order = cases["row"].argsort().to_numpy()
            cases = cases.iloc[order].reset_index(drop=True)
            arrays = (arrays[0][order], arrays[1][order], arrays[2][order])
        words = self.model.predictor.network.vocabulary.words
        return CaseTable(self.task, self.site, cases, words, *arrays)

    def _class_of(
        self, task: str | None, labels: np.ndarray, guesses: np.ndarray
    ) -> tuple[Any, Any]:
        """Another task's label or else its guess, and whether the two agree."""
        if task is None or task == self.task:
            return "", True
        column = list(self.classes).index(task)
        guessed = (guesses if task in self.model.classes else labels)[:, column]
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


def _marks(explained: Explanations, last: int | None) -> np.ndarray:
    spans = tokenise(explained.texts, last, with_spans=True).spans
    by_token = Bags(explained.scores, np.arange(len(spans), dtype="i4"), explained.tokens.offsets)
    scores, tokens, offsets = largest(by_token, MARKS)
    marks = np.zeros((len(explained), MARKS, 3), np.float32)
    marks[np.arange(MARKS) < np.diff(offsets)[:, None]] = np.column_stack([spans[tokens], scores])
    return marks
