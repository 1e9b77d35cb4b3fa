"""Optuna's search of the network's settings, scored on patients who then certify nothing."""

import hashlib
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import torch.distributed as dist
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from demur.base.errors import InputError
from demur.classifier.settings import SearchTrial, TrainingSettings
from demur.classifier.training_set import TrainingSet
from demur.corpus.splits import hold_out
from demur.models.mtcnn.checkpoint import STUDY
from demur.models.mtcnn.ensemble import Ensemble
from demur.models.mtcnn.network import Mtcnn
from demur.models.mtcnn.training import Targets, TrainingState, train
from demur.text.corpus import select_words

APART, MOST_APART = 0.1, 5000  # a share of the patients; reports
MOST_TRAINING = 50_000  # reports in a trial
_log = logging.getLogger(__name__)


def search_settings(
    data: TrainingSet, settings: TrainingSettings, resume: Path | None
) -> tuple[TrainingSet, TrainingSettings, list[SearchTrial]]:
    """The data with those patients marked as teaching only, the best settings, and the trials.

    The first trial is of the given settings, and always runs to its end. A study in the folder
    `resume` goes on for what is left of its minutes.
    """
    if dist.is_initialized():
        raise InputError("search can't run under torchrun: search in one process first.")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    rows = data.rows
    apart = hold_out(data.patients[rows], min(APART, MOST_APART / len(rows)), settings.seed + 1)
    study, start = _open_study(data, settings, resume), settings.sized_for(len(rows))
    finished = [each.duration for each in study.trials if each.duration]
    seconds = 60 * (settings.search or 0) - sum(each.total_seconds() for each in finished)
    if not study.get_trials(states=[TrialState.COMPLETE]):
        study.enqueue_trial({name: getattr(start, name) for name in _space(start)})
        seconds = max(seconds, 1e-3)
    if seconds > 0:
        objective = _Objective(data, start, rows[~apart], rows[apart], time.monotonic() + seconds)
        study.optimize(objective, timeout=seconds)
    trials = [
        SearchTrial(
            each.params, each.value, len(each.intermediate_values), each.state == TrialState.PRUNED
        )
        for each in study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
    ]
    marked = data.teach_only | np.isin(np.arange(len(data.teach_only)), rows[apart])
    return replace(data, teach_only=marked), replace(settings, **study.best_params), trials


def _space(start: TrainingSettings) -> dict[str, tuple[float, float]]:
    """Around the given settings. The sizes stay, since the speed of prediction depends on them."""
    epochs, batch_size = start.epochs or 1, start.batch_size or 1
    return {
        "learning_rate": (start.learning_rate / 4, min(start.learning_rate * 4, 0.99)),
        "dropout": (min(start.dropout, 0.1), max(start.dropout, 0.7)),
        "epochs": (max(epochs // 6, 1), epochs * 3 // 2 + 1),
        "batch_size": (max(batch_size // 2, 1), batch_size * 4),
    }


class _Objective:
    def __init__(
        self,
        data: TrainingSet,
        start: TrainingSettings,
        rows: np.ndarray,
        apart: np.ndarray,
        deadline: float,
    ) -> None:
        rows = np.sort(np.random.default_rng(start.seed).permutation(rows)[:MOST_TRAINING])
        self.data, self.start, self.deadline = data, start, deadline
        self.subset = select_words(data.corpus, rows, data.patients, start.min_patients)
        self.tokens, self.labels = self.subset.encode(apart), data.labels[apart]

    def __call__(self, trial: optuna.Trial) -> float:
        chosen = {
            name: trial.suggest_int(name, int(low), int(high), log=True)
            if isinstance(low, int)
            else trial.suggest_float(name, low, high, log=name == "learning_rate")
            for name, (low, high) in _space(self.start).items()
        }
        settings, losses = TrainingSettings.of(vars(self.start) | chosen), list[float]()
        has_result = bool(trial.study.get_trials(False, [TrialState.COMPLETE]))

        def after_epoch(network: Mtcnn, state: TrainingState) -> None:
            losses.append(self._loss(network))
            trial.report(losses[-1], len(losses))
            late = has_result and time.monotonic() > self.deadline
            if not state.finished and (late or trial.should_prune()):
                raise optuna.TrialPruned

        targets, title = (
            Targets(self.data.labels, self.data.class_counts),
            f"trial {trial.number + 1}",
        )
        train(
            self.subset,
            targets,
            settings,
            settings.seed,
            TrainingState(None),
            after_epoch=after_epoch,
            title=title,
        )
        _log.info("Trial %d has a loss of %.4f", trial.number + 1, losses[-1])
        return losses[-1]

    def _loss(self, network: Mtcnn) -> float:
        ensemble, start, losses = (
            Ensemble(self.subset.vocabulary, [network], self.data.class_counts),
            0,
            [],
        )
        for batch in ensemble.batches(self.tokens):
            labels, start = self.labels[start : start + len(batch)], start + len(batch)
            losses.append(ensemble.score(batch).cross_entropy(labels)[labels >= 0])
        return float(np.concatenate(losses).mean())


def _open_study(data: TrainingSet, settings: TrainingSettings, resume: Path | None) -> optuna.Study:
    """Named by its data and settings, so that others start afresh. More minutes go on with it."""
    digest = hashlib.sha256(repr(replace(settings, search=None)).encode())
    for array in (data.corpus.digests, data.patients, data.labels):
        digest.update(array.tobytes())
    storage = None
    if resume:
        resume.mkdir(mode=0o700, parents=True, exist_ok=True)
        storage = JournalStorage(JournalFileBackend(str(resume / STUDY)))
    study = optuna.create_study(
        storage=storage,
        study_name=digest.hexdigest()[:16],
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=2),
        load_if_exists=True,
    )
    # A resumed study must not draw its first trials again.
    study.sampler = optuna.samplers.TPESampler(
        seed=settings.seed + len(study.trials), n_startup_trials=4
    )
    return study
