"""What the atlas needs of a model's pass over a batch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.classifier.training_set import number_labels
from demur.models.mtcnn.dropout import mean_probabilities
from demur.models.mtcnn.training import TEMPERATURE
from demur.text.tokeniser import as_texts
from demur.text.tokens import Tokens
from demur.topology.dropout import Statistics


class Observations(NamedTuple):
    """Of labelled reports."""

    reports: pd.DataFrame  # row, id, group, digest, label as spelt, predicted and p_true
    features: np.ndarray
    tokens: Tokens

    @classmethod
    def of(cls, reports: pd.DataFrame, inference: Inference, task: str) -> "Observations":
        labels, classes = number_labels(reports, {task: inference.model.class_names[task]})
        statistics = Statistics.of(dropout_probabilities(inference, task), labels[:, 0])
        table = reports.reindex(columns=["id", "group"]).reset_index(names="row")
        table = table.assign(
            digest=inference.tokenised.digests,
            label=np.array(classes[task], object)[labels[:, 0]],
            **statistics._asdict(),
        )
        observed = cls(table, inference.scores.features.cpu().numpy(), inference.tokens)
        return observed if (labels >= 0).all() else observed.take(np.flatnonzero(labels >= 0))

    @classmethod
    def join(cls, parts: Sequence["Observations"]) -> "Observations":
        """In the file's order."""
        tables, features, tokens = zip(*parts, strict=True)
        table = pd.concat(tables, ignore_index=True)
        joined = cls(table, np.concatenate(features), Tokens.join(tokens))
        in_order = table["row"].is_monotonic_increasing
        return joined if in_order else joined.take(table["row"].argsort().to_numpy())

    def take(self, rows: np.ndarray) -> "Observations":
        reports = self.reports.iloc[rows].reset_index(drop=True)
        return Observations(reports, self.features[rows], self.tokens.take(rows))


def observe(model: Model, frames: Iterable[pd.DataFrame], task: str) -> Observations:
    inferences = ((frame, Inference.of(model, as_texts(frame["text"]))) for frame in frames)
    return Observations.join([Observations.of(*each, task) for each in inferences])


def dropout_probabilities(inference: Inference, task: str) -> np.ndarray:
    """(reports, classes), by Monte Carlo dropout."""
    model, network = inference.model, inference.model.predictor.network
    outputs = network.outputs[model.task_index(task)]
    return mean_probabilities(
        inference.scores.features,
        network.output_weights[outputs],
        network.output_bias[outputs],
        model.settings.dropout,
        temperature=1 if network.joint else TEMPERATURE,
    )
