"""One task's predictions and explanations, from networks that did not train on the reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.classifier.out_of_sample import ScoredBatch
from demur.classifier.predictions import REASONS, rounded
from demur.classifier.training_set import number_labels
from demur.corpus.labels import unify
from demur.oncology.code_column import context_task
from demur.oncology.fields import CONTEXT_TASK
from demur.text.bags import Bags, largest, sum_by_word
from demur.text.tokens import Vocabulary

MARKS = 30  # tokens kept of each report, to highlight


@dataclass(frozen=True)
class CaseTable:
    """`cases` has a row a labelled report:

    - `row`, `id`, `label`, `guess`, `reason` (null if coded), `confidence`
    - `rival`: the label if the guess is wrong, else the second choice
    - `p_label`, `p_guess`, `p_rival`: their probabilities
    - `context`: the label, or else the guess, of the task that the hierarchy's rules depend on
    - `cohort`: likewise for `cohort_task`; `cohort_right` says whether the model guessed it
    """

    task: str
    cohort_task: str | None
    cases: pd.DataFrame
    words: list[str]
    for_guess: sparse.csr_array  # (cases, words) GradInp by word; a word present is stored, if zero
    for_rival: sparse.csr_array
    marks: np.ndarray  # (cases, 30, 3) start, end and score for the guess


def cohort_task_for(model: Model, task: str, wanted: str | None = CONTEXT_TASK) -> str | None:
    """The task whose classes are the cohorts; None for a single cohort."""
    if wanted and name_key(wanted) == CONTEXT_TASK:
        wanted = context_task(model.class_names)
    elif wanted and name_key(wanted) != "none":
        wanted = model.task_named(wanted)
    return wanted if wanted in model.class_names and wanted != task else None


def collect_cases(
    model: Model, batch: ScoredBatch, task: str, cohort_task: str | None
) -> CaseTable:
    """The labelled reports of one batch, whose inference must be `explaining`."""
    reports, inference, index = batch.reports, batch.inference, model.task_index(task)
    labels, classes = number_labels(reports, model.class_names | _context_classes(model))
    names, label, guesses = (
        np.array(classes[task], object),
        labels[:, index],
        inference.summary.guesses,
    )
    p, rows = inference.scores.probabilities(index), np.arange(len(label))
    guess, second = inference.summary.choices[:, index, :2].T
    learnt = (label >= 0) & (label < p.shape[1])
    rival = np.where(learnt & (label != guess), label, second)

    def class_in(other: str | None) -> tuple[Any, Any]:
        """Another task's label or else its guess, and whether the two agree."""
        if other is None or other == task:
            return "", True
        column = list(classes).index(other)
        guessed = (guesses if other in model.class_names else labels)[:, column]
        chosen = np.where(labels[:, column] >= 0, labels[:, column], guessed)
        return np.array([*classes[other], ""], object)[chosen], chosen == guessed

    cases = pd.DataFrame(
        {
            "row": reports.index,
            "id": reports["id"].to_numpy(),
            "label": names[label],
            "guess": names[guess],
            "rival": names[rival],
            "reason": REASONS.take(inference.decisions.reasons[:, index]).to_pandas(),
            "confidence": rounded(inference.decisions.confidence[:, index]),
            "p_label": p[rows, label * learnt] * learnt,
            "p_guess": p[rows, guess],
            "p_rival": p[rows, rival],
            "context": class_in(context_task(model.class_names))[0],
        }
    )
    cases["cohort"], cases["cohort_right"] = class_in(cohort_task)
    vocabulary = model.predictor.network.vocabulary
    for_guess, for_rival = inference.gradinp(index, guess), inference.gradinp(index, rival)
    matrices = (_by_word(inference, scores, vocabulary) for scores in (for_guess, for_rival))
    parts = (*matrices, _marks(inference, for_guess))
    labelled = label >= 0
    return CaseTable(
        task, cohort_task, cases[labelled], vocabulary.words, *(each[labelled] for each in parts)
    )


def join_cases(model: Model, parts: Sequence[CaseTable]) -> CaseTable:
    """In the file's order."""
    first, cases = parts[0], pd.concat([part.cases for part in parts], ignore_index=True)
    if cases.empty:
        raise InputError(f"No report has a label for '{first.task}': name another task.")
    # Two batches may have spelt a class that the model lacks in two ways.
    for column, task in (
        ("label", first.task),
        ("context", context_task(model.class_names)),
        ("cohort", first.cohort_task),
    ):
        if task:
            cases[column] = unify(cases[column], task, model.class_names.get(task, [])).fillna("")
    for_guess = sparse.vstack([part.for_guess for part in parts])
    for_rival = sparse.vstack([part.for_rival for part in parts])
    marks = np.concatenate([part.marks for part in parts])
    if not cases["row"].is_monotonic_increasing:  # cross-fitted reports come by fold
        order = cases["row"].argsort().to_numpy()
        cases = cases.iloc[order].reset_index(drop=True)
        for_guess, for_rival, marks = for_guess[order], for_rival[order], marks[order]
    return replace(first, cases=cases, for_guess=for_guess, for_rival=for_rival, marks=marks)


def _context_classes(model: Model) -> dict[str, list[str]]:
    """The file may have this column even where the model has no such task."""
    task = context_task(model.class_names)
    return {task: model.class_names.get(task, [])}


def _by_word(inference: Inference, scores: np.ndarray, vocabulary: Vocabulary) -> sparse.csr_array:
    """Over the model's `vocabulary`, from which a cross-fitted network's differs."""
    own = inference.model.predictor.network.vocabulary
    sums, words, offsets = sum_by_word(inference.tokens, scores, len(own))
    columns = vocabulary.ids_of(own.keys)[words]
    shape = len(inference), len(vocabulary)
    return sparse.csr_array((sums * (columns > 0), columns, offsets), shape)


def _marks(inference: Inference, scores: np.ndarray) -> np.ndarray:
    by_token = Bags(scores, np.arange(len(scores), dtype="i4"), inference.tokens.offsets)
    scores, tokens, offsets = largest(by_token, MARKS)
    marks = np.zeros((len(inference), MARKS, 3), np.float32)
    filled = np.arange(MARKS) < np.diff(offsets)[:, None]
    marks[filled] = np.column_stack([inference.tokenised.spans[tokens], scores])
    return marks
