"""Train the deployed network, and get predictions for reports that a network did not train on."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import ceil
from pathlib import Path

import numpy as np

from demur.abstention import joint
from demur.abstention.held_out import HeldOut
from demur.abstention.settings import MARGIN
from demur.abstention.summary import ScoreSummary, summarise
from demur.base.errors import InputError
from demur.base.settings import by_task
from demur.classifier.holds import HoldRules, Holds
from demur.classifier.predictor import Predictor
from demur.classifier.remedy import Remedy
from demur.classifier.settings import TrainingSettings
from demur.classifier.training_set import TrainingSet
from demur.corpus.column_names import TEACH_ONLY
from demur.corpus.requirements import training_problems
from demur.corpus.splits import assign_folds, hold_out
from demur.models.cascade import Cascade
from demur.models.mtcnn import checkpoint
from demur.models.mtcnn.ensemble import Ensemble
from demur.models.mtcnn.network import Mtcnn
from demur.models.mtcnn.settings import NetworkSettings
from demur.models.mtcnn.training import Targets, TrainingState, train
from demur.text.corpus import Subset, select_words

ENOUGH_HELD_OUT = 20_000  # reports; cross-fitting stops there
ONE_SPLIT_FROM = 100_000  # a fifth of these is enough, and the network hardly misses it
HELD_OUT, MOST_HELD_OUT = 0.2, 100_000
LEAST_SAMPLED = 100  # patients, beside reports that only teach; each fold then has some
LITTLE_TEXT = 1_000_000  # tokens; less is soon overfitted, and cheap to try schedules on
CASCADE_REPORTS = 4000  # held out, on which the encoder's blend is chosen
VALIDATION_REPORTS = 1000  # held-out reports scored after each epoch, for the curves
_SHAPING = (*vars(NetworkSettings()), "mode", "folds", "min_patients", "max_tokens", "seed")


@dataclass
class Fitting:
    """Trains networks on parts of one corpus, and keeps their curves."""

    training_set: TrainingSet
    settings: TrainingSettings
    joint_targets: Sequence[joint.Target] = ()
    remedy: Remedy | None = None
    resume: Path | None = None  # a folder
    hold_rules: HoldRules = field(default_factory=HoldRules)
    cascade: Cascade | None = None  # its blends and cuts are kept; None: the first fold chooses
    curves: dict[str, list[dict[str, float]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        data = self.training_set
        counts = dict(zip(data.classes, data.class_counts, strict=True))
        if problems := training_problems(counts, data.patients, self.settings.mode != "none"):
            raise InputError(problems[0])
        sampled = len(np.unique(data.patients[data.rows][~data.teach_only[data.rows]]))
        if self.settings.mode != "none" and data.teach_only.any() and sampled < LEAST_SAMPLED:
            raise InputError(
                f"To certify, {LEAST_SAMPLED} patients must not be marked {TEACH_ONLY}."
            )
        self.holds = Holds(self.hold_rules, data.classes)
        self.free_schedule = self.settings.epochs is None
        self.settings = self.settings.sized_for(len(data.rows))
        plain = Targets(data.labels, data.class_counts)
        self.targets = self.remedy.targets(data) if self.remedy else plain

    def run(self) -> tuple[Predictor, HeldOut | None]:
        """The predictor to deploy and, unless it never abstains, the held-out predictions."""
        rows, settings = self.training_set.rows, self.settings
        little = self.training_set.corpus.tokens.lengths[rows].sum() < LITTLE_TEXT
        if self.free_schedule and little and settings.mode != "joint":
            self.settings = self._shortest_good_schedule()
        if settings.mode == "none":
            return self._train(rows, rows[:0], "final"), None
        if settings.mode == "joint" or len(rows) >= ONE_SPLIT_FROM:
            share = min(HELD_OUT, MOST_HELD_OUT / len(rows))
            held = hold_out(self.training_set.patients[rows], share, settings.seed)
            predictor = self._train(rows[~held], rows[held], "final")
            return predictor, self._held_out(predictor, rows[held])
        return self._best_fold(ceil(settings.folds * ENOUGH_HELD_OUT / len(rows)))

    def _best_fold(self, most_folds: int) -> tuple[Predictor, HeldOut]:
        """The fold's predictor with the least held-out loss, and all the folds' predictions.

        A network refitted on all the folds would be surer than those that the certificate tested,
        and would code reports on which they abstained.
        """
        parts, best = list[HeldOut](), 0
        for number, (predictor, rows) in enumerate(islice(self.cross_fit(), most_folds)):
            parts.append(self._held_out(predictor, rows))
            if not number or parts[number].mean_loss < parts[best].mean_loss:
                best, deployed = number, predictor
        self.curves["final"] = self.curves[f"fold {best + 1}"]
        own = np.repeat(np.arange(len(parts)) == best, list(map(len, parts)))
        return deployed, replace(HeldOut.join(parts), deployed=own)

    def cross_fit(self) -> Iterator[tuple[Predictor, np.ndarray]]:
        """For each fold of patients, a predictor that never saw them, and their rows."""
        rows, patients = self.training_set.rows, self.training_set.patients
        fold = assign_folds(patients[rows], self.settings.folds, self.settings.seed)
        for k in np.unique(fold):
            yield self._train(rows[fold != k], rows[fold == k], f"fold {k + 1}"), rows[fold == k]

    def _train(self, rows: np.ndarray, validation: np.ndarray, name: str) -> Predictor:
        data, settings = self.training_set, self.settings
        subset = select_words(data.corpus, rows, data.patients, settings.min_patients)
        members = []
        for member in range(settings.networks):
            title = f"{name}, network {member + 1}" if member else name
            state = TrainingState([joint.FIRST_ALPHA] * len(self.joint_targets) or None)
            seed = int(np.random.SeedSequence([settings.seed, member]).generate_state(1)[0])
            network = train(
                subset,
                self.targets,
                settings,
                seed,
                state,
                after_epoch=self._validator(subset, validation, name),
                resume=self._checkpoint(title),
                title=title,
            )
            members.append(network)
            self.curves[title] = state.epochs
        ensemble = Ensemble(subset.vocabulary, members, data.class_counts)
        labels = self.targets.labels[rows]
        predictor = Predictor.fit(ensemble, subset, labels, data.class_counts, settings.seed)
        return replace(predictor, cascade=self._cascade(ensemble, rows, validation))

    def _cascade(
        self, network: Ensemble, rows: np.ndarray, validation: np.ndarray
    ) -> Cascade | None:
        data = self.training_set
        if data.embeddings is None:
            return None
        weights = Cascade.fit_weights(
            data.embeddings[rows], self.targets.labels[rows], data.class_counts
        )
        if self.cascade is None:
            rows = validation[:CASCADE_REPORTS]
            scores = network.score(data.corpus.encode(network.vocabulary, rows))
            self.cascade = Cascade.choose(weights, scores, data.embeddings[rows], data.labels[rows])
        if self.cascade is None:  # it does not help, so later folds do without it
            self.training_set = replace(data, embeddings=None)
        return self.cascade and replace(self.cascade, weights=weights)

    def _shortest_good_schedule(self) -> TrainingSettings:
        """Double the epochs for as long as that lowers the loss on one fold."""
        planned, best, least = self.settings.epochs or 0, self.settings, np.inf
        for epochs in sorted({max(2, planned // divisor) for divisor in (8, 4, 2, 1)}):
            settings = replace(self.settings, epochs=epochs)
            plain = replace(self.training_set, embeddings=None)
            trial = replace(
                self, training_set=plain, settings=replace(settings, networks=1), curves={}
            )
            loss = trial._held_out(*next(trial.cross_fit())).mean_loss
            if loss >= least:
                break
            best, least = settings, loss
        return best

    def _validator(
        self, subset: Subset, rows: np.ndarray, name: str
    ) -> Callable[[Mtcnn, TrainingState], None] | None:
        """Scores held-out reports after each epoch: for the curves, and to adjust joint alphas."""
        if not self.joint_targets and (name not in ("fold 1", "final") or not len(rows)):
            return None
        data, rows = self.training_set, rows if self.joint_targets else rows[:VALIDATION_REPORTS]
        tokens, labels = subset.encode(rows), data.labels[rows]

        def after_epoch(network: Mtcnn, state: TrainingState) -> None:
            ensemble = Ensemble(subset.vocabulary, [network], data.class_counts)
            parts = [summarise(ensemble.score(batch)) for batch in ensemble.batches(tokens)]
            summary, figures, misses = ScoreSummary.join(parts), state.epochs[-1], []
            for index, task in enumerate(data.classes):
                known = labels[:, index] >= 0, index
                right, declined = summary.guesses[known] == labels[known], summary.declined[known]
                accuracy, abstention = joint.accuracy_and_abstention(right, declined)
                figures[f"{task}/accuracy"] = accuracy
                if state.alphas:
                    figures[f"{task}/abstention"] = abstention
                    figures[f"{task}/alpha"] = state.alphas[index]
                    misses.append(self.joint_targets[index].miss(accuracy, abstention))
            if state.alphas:
                planned = self.settings.epochs or 0
                alphas = joint.next_alphas(state.alphas, misses, len(state.epochs), planned)
                state.alphas, state.finished = alphas or state.alphas, alphas is None

        return after_epoch

    def _held_out(self, predictor: Predictor, rows: np.ndarray) -> HeldOut:
        data = self.training_set
        rows = rows[~data.teach_only[rows]]
        tokens = data.corpus.encode(predictor.network.vocabulary, rows)
        embeddings = None if data.embeddings is None else data.embeddings[rows]
        held_out = predictor.held_out(tokens, data.labels[rows], data.patients[rows], embeddings)
        return replace(self.holds.apply(held_out, data.text_holds[rows]), cases=data.cases[rows])

    def _checkpoint(self, title: str) -> Path | None:
        """Named by all that shapes the network, so that other data or settings start afresh."""
        if self.resume is None:
            return None
        data, settings = self.training_set, [getattr(self.settings, name) for name in _SHAPING]
        digest = hashlib.sha256(
            repr((checkpoint.FORMAT, title, settings, self.joint_targets)).encode()
        )
        credit = (array for pair in self.targets.credit.values() for array in pair)
        for array in (data.corpus.digests, data.patients, self.targets.labels, *credit):
            digest.update(array.tobytes())
        return self.resume / f"{digest.hexdigest()[:16]}.epoch"


def joint_targets(settings: TrainingSettings, promises: Mapping[str, float]) -> list[joint.Target]:
    """One for each task in joint mode, and none in the other modes."""
    accuracies = by_task("joint_accuracy", settings.joint_accuracy, list(promises))
    abstentions = by_task("joint_abstention", settings.joint_abstention, list(promises))
    wanted = zip(promises.values(), accuracies, abstentions, strict=True)
    return [
        joint.Target(accuracy or (None if abstention else promise + MARGIN), abstention)
        for promise, accuracy, abstention in wanted
        if settings.mode == "joint"
    ]
