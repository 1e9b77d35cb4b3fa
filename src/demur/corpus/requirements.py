"""What training needs of its data. `demur check` and `demur train` both ask here."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from demur.corpus.splits import patients_of

FEW_GROUPS = 30  # if they are large too, the column is a category and not a person
NO_TEXTS = "The texts are empty in every report: name the column that has them with --text."
_RESERVED = (
    *("id", "text", "group", "auto", "model_id", "overall", "synthetic"),
    *("words", "scores", "explained_class", "hold_words", "decided_by"),
)
TASK_SUFFIXES = ("_guess", "_confidence", "_alternatives", "_reason")


def task_name_problems(tasks: Sequence[str]) -> list[str]:
    if not tasks:
        return ["There is no task to learn: name at least one column of labels."]
    taken = {*_RESERVED, *(task + suffix for task in tasks for suffix in TASK_SUFFIXES)}
    return [
        f"A task can't be called '{name}', which the outputs use."
        for name in tasks
        if name in taken
    ]


def training_patients(groups: pd.Series, texts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each report's patient, or -1 if it has no label. `labels` is (reports, tasks)."""
    used, patients = (labels >= 0).any(1), np.full(len(labels), -1)
    patients[used] = patients_of(groups[used], texts[used])
    return patients


def training_problems(
    class_counts: Mapping[str, int], patients: np.ndarray, holds_out: bool = True
) -> list[str]:
    """The classes are those of reports that have words. `patients` is from `training_patients`."""
    problems = [
        f"The task '{task}' has {'a single class' if count else 'no labels'} among the reports "
        "that have text: leave it out of the tasks."
        for task, count in class_counts.items()
        if count < 2
    ]
    reports, groups = np.count_nonzero(patients >= 0), patients.max(initial=-1) + 1
    if reports and groups < max(2, min(FEW_GROUPS, reports / 10) * holds_out):
        problems.append(
            f"The {reports:,} texts form too few groups ({groups}) to hold some out. A group "
            "should be one person's texts; copies of a text are one group."
        )
    return problems
