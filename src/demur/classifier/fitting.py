"""Train the deployed network, and get predictions for reports that a network did not train on."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import ceil
from pathlib import Path

import numpy as np

from demur.abstention import joint
from demur.abstention.summary import ScoreSummary, Truth
from demur.base.errors import InputError
from demur.classifier.predictor import Predictor
from demur.classifier.remedy import Remedy
from demur.classifier.training_set import TrainingSet
from demur.corpus.splits import deal, hold_out
from demur.models.mtcnn.checkpoint import FORMAT
from demur.models.mtcnn.network import Ensemble, Mtcnn, output_ranges
from demur.models.mtcnn.settings import TrainingSettings
from demur.models.mtcnn.training import Targets, TrainingState, train
from demur.text.tokens import Subset, select_words

ENOUGH_HELD_OUT = 20_000  # reports; cross-fitting stops there
ONE_SPLIT_FROM = 100_000  # a fifth of these is enough, and the network hardly misses it
HELD_OUT, MOST_HELD_OUT = 0.2, 100_000
FEW_GROUPS = 30  # if they are large too, the column is a category and not a person
LITTLE_TEXT = 1_000_000  # tokens; less is soon learnt by heart, and cheap to try schedules on
WATCHED = 1000  # held-out reports scored after each epoch, for the curves


@dataclass
class Fitting:
    """Trains networks on parts of one corpus, and keeps their curves."""

    training_set: TrainingSet
    recipe: TrainingSettings
    joint_targets: Sequence[joint.Target] = ()
    remedy: Remedy | None = None
    resume: Path | None = None  # a folder
    curves: dict[str, TrainingState] = field(default_factory=dict)

    def __post_init__(self) -> None:
        training_set = self.training_set
        for task, classes in training_set.classes.items():
            if len(classes) < 2:
                count = "a single class" if classes else "no labels"
                raise InputError(f"The task '{task}' has {count}: leave it out of the tasks.")
        self._need_groups(2)
        self.free_schedule = self.recipe.epochs is None
        self.recipe = self.recipe.sized_for(len(training_set.rows))
        self.targets = Targets(training_set.labels, training_set.sizes)
        if self.remedy:
            self.targets = self.remedy.targets(training_set)

    def run(self) -> tuple[Predictor, tuple[ScoreSummary, Truth] | None]:
        """The predictor to deploy and, unless it never abstains, the held-out predictions."""
        rows, recipe = self.training_set.rows, self.recipe
        if recipe.mode != "none":
            self._need_groups(min(FEW_GROUPS, len(rows) / 10))
        little = self.training_set.tokens.lengths[rows].sum() < LITTLE_TEXT
        if self.free_schedule and little and recipe.mode != "joint":
            self.recipe = self._shortest_good_schedule()
        if recipe.mode == "none":
            return self.predictor(rows, rows[:0], "final"), None
        if recipe.mode == "joint" or len(rows) >= ONE_SPLIT_FROM:
            share = min(HELD_OUT, MOST_HELD_OUT / len(rows))
            held = hold_out(self.training_set.patients[rows], share, recipe.seed)
            predictor = self.predictor(rows[~held], rows[held], "final")
            return predictor, self._examine(predictor, rows[held])
        folds = islice(self.cross_fit(), ceil(recipe.folds * ENOUGH_HELD_OUT / len(rows)))
        evidence, truth = zip(*(self._examine(*fold) for fold in folds), strict=True)
        return self.predictor(rows, rows[:0], "final"), (
            ScoreSummary.join(evidence),
            Truth.join(truth),
        )

    def cross_fit(self) -> Iterator[tuple[Predictor, np.ndarray]]:
        """For each fold of patients, a predictor that never saw them, and their rows."""
        rows = self.training_set.rows
        fold = deal(self.training_set.patients[rows], self.recipe.folds, self.recipe.seed)
        for k in np.unique(fold):
            yield self.predictor(rows[fold != k], rows[fold == k], f"fold {k + 1}"), rows[fold == k]

    def predictor(self, rows: np.ndarray, watched: np.ndarray, name: str) -> Predictor:
        training_set, recipe = self.training_set, self.recipe
        subset = select_words(
            training_set.tokens,
            training_set.words,
            rows,
            training_set.patients,
            recipe.min_patients,
        )
        members = []
        for member in range(recipe.networks):
            title = f"{name}, network {member + 1}" if member else name
            progress = TrainingState(
                [joint.FIRST_ALPHA] * len(training_set.sizes) if recipe.mode == "joint" else None
            )
            self.curves[title] = progress
            seed = int(np.random.SeedSequence([recipe.seed, member]).generate_state(1)[0])
            members.append(
                train(
                    subset,
                    self.targets,
                    recipe,
                    seed,
                    progress,
                    after_epoch=self._watcher(subset, watched, name),
                    resume=self._checkpoint(title),
                    title=title,
                )
            )
        network = Ensemble(subset.vocabulary, members)
        return Predictor.around(
            network, subset, self.targets.labels[rows], training_set.sizes, recipe.seed
        )

    def _need_groups(self, least: float) -> None:
        if (groups := self.training_set.patients.max() + 1) < least:
            raise InputError(
                f"The {len(self.training_set.rows):,} texts form too few groups ({groups}) to hold "
                "some out: a group should be one person's texts, and copies count as one."
            )

    def _shortest_good_schedule(self) -> TrainingSettings:
        """Double the epochs for as long as that lowers the loss on one fold."""
        planned, best, least = self.recipe.epochs or 0, self.recipe, np.inf
        for epochs in sorted({max(2, planned // divisor) for divisor in (8, 4, 2, 1)}):
            recipe = replace(self.recipe, epochs=epochs)
            trial = Fitting(
                self.training_set,
                replace(recipe, networks=1),
                remedy=self.remedy,
                resume=self.resume,
            )
            _, truth = trial._examine(*next(trial.cross_fit()))
            loss = truth.losses[truth.labels >= 0].mean()
            if loss >= least:
                break
            best, least = recipe, loss
        return best

    def _watcher(
        self, subset: Subset, rows: np.ndarray, name: str
    ) -> Callable[[Mtcnn, TrainingState], None] | None:
        """Scores held-out reports after each epoch: for the curves, and in joint mode to steer."""
        steering = self.recipe.mode == "joint"
        if not steering and (name not in ("fold 1", "final") or not len(rows)):
            return None
        rows = rows if steering else rows[:WATCHED]
        tokens, labels = subset.encode(rows), self.training_set.labels[rows]
        outputs = output_ranges(self.training_set.sizes, steering)

        def after_epoch(network: Mtcnn, progress: TrainingState) -> None:
            logits = Ensemble(subset.vocabulary, [network]).logits(tokens)
            scores = []
            for index, (task, own) in enumerate(
                zip(self.training_set.classes, outputs, strict=True)
            ):
                known = labels[:, index] >= 0
                answers = own.start + logits[known, own.start : own.stop + steering].argmax(1)
                right = answers == own.start + labels[known, index]
                scores.append(joint.score(right, declined=answers == own.stop))
                progress.epochs[-1][f"{task}/accuracy"] = scores[-1][0]
                if progress.alphas:
                    progress.epochs[-1][f"{task}/abstention"] = scores[-1][1]
                    progress.epochs[-1][f"{task}/alpha"] = progress.alphas[index]
            if steering:
                joint.steer(progress, scores, self.joint_targets, self.recipe.epochs or 0)

        return after_epoch

    def _examine(self, predictor: Predictor, rows: np.ndarray) -> tuple[ScoreSummary, Truth]:
        training_set = self.training_set
        rename = predictor.network.vocabulary.ids_of(training_set.words.keys)
        held = training_set.tokens.take(rows)
        tokens = replace(held, ids=rename[held.ids])
        evidence, losses = predictor.examine(tokens, training_set.labels[rows])
        return evidence, Truth(training_set.labels[rows], losses, training_set.patients[rows])

    def _checkpoint(self, title: str) -> Path | None:
        """Named by all that shapes the network, so that other data or settings start afresh."""
        if self.resume is None:
            return None
        digest = hashlib.sha256(repr((FORMAT, title, self.recipe, self.joint_targets)).encode())
        credit = (array for pair in self.targets.credit.values() for array in pair)
        for array in (
            self.training_set.digests,
            self.training_set.patients,
            self.targets.labels,
            *credit,
        ):
            digest.update(array.tobytes())
        return self.resume / f"{digest.hexdigest()[:16]}.epoch"
