"""How the tasks relate: which determines which, and which reports have no label for a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from demur.abstention.bound import upper_bound
from demur.oncology.fields import prerequisites

DETERMINES = 0.97  # of the errors of guessing one task that knowing the other must remove


@dataclass(frozen=True)
class Dependency:
    """Each class of the task `fine` belongs to one class of the task `coarse`."""

    fine: int
    coarse: int
    parents: list[int]  # -1 where the two were never labelled together

    def contradicted(self, guesses: np.ndarray) -> np.ndarray:
        parent = np.array(self.parents)[guesses[:, self.fine]]
        return (parent >= 0) & (parent != guesses[:, self.coarse])


@dataclass(frozen=True)
class Exemption:
    """Reports that the task `by` puts in one of `classes` have no label for `task`."""

    task: int
    by: int
    classes: list[int]

    def applies(self, guesses: np.ndarray) -> np.ndarray:
        return np.isin(guesses[:, self.by], self.classes)


@dataclass(frozen=True)
class Prerequisite:
    """The task `task` is coded only where the task `needs` is."""

    task: int
    needs: int


def find_prerequisites(tasks: Sequence[str]) -> list[Prerequisite]:
    return [Prerequisite(*pair) for pair in prerequisites(tasks).items()]


def find_dependencies(labels: np.ndarray, classes: list[int]) -> list[Dependency]:
    """By Goodman and Kruskal's lambda, which a task that is nearly constant does not fool."""
    found = []
    for fine, coarse in permutations(range(len(classes)), 2):
        pairs = labels[:, [fine, coarse]]
        pairs = pairs[((pairs >= 0) & (pairs < (classes[fine], classes[coarse]))).all(1)]
        table = np.zeros((classes[fine], classes[coarse]), int)
        np.add.at(table, tuple(pairs.T), 1)
        blind, informed = len(pairs) - table.sum(0).max(), len(pairs) - table.max(1).sum()
        if blind and informed <= (1 - DETERMINES) * blind:
            parents = np.where(table.any(1), table.argmax(1), -1)
            found.append(Dependency(fine, coarse, parents.tolist()))
    return found


def find_exemptions(guesses: np.ndarray, labelled: np.ndarray) -> list[Exemption]:
    """For each task with gaps, find the other task whose guess best explains them.

    A class is exempt only if its labels are too few for chance, so gaps at random exempt nothing.
    """
    found = []
    for task, present in enumerate(labelled.T):
        others = [other for other in range(labelled.shape[1]) if other != task]
        if present.all() or not others:
            continue
        tallies = {
            by: (np.bincount(guesses[:, by], present), np.bincount(guesses[:, by])) for by in others
        }
        by = min(others, key=lambda by: _impurity(*tallies[by]))
        with_label, total = tallies[by]
        exempt = (with_label <= 0.03 * total) & (
            upper_bound(with_label, total) < present.mean() / 4
        )
        if exempt.any():
            found.append(Exemption(task, by, np.flatnonzero(exempt).tolist()))
    return found


def _impurity(with_label: np.ndarray, total: np.ndarray) -> float:
    """Gini's, with each class's share smoothed so that many tiny classes do not look pure."""
    share = (with_label + 0.5) / (total + 1)
    return float(total @ (share * (1 - share)))
