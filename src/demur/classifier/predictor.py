"""A trained network with its two witnesses, which together turn tokens into evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from demur.abstention.novelty import REFERENCES, NoveltyIndex, varied_rows
from demur.abstention.summary import ScoreSummary, cross_entropy, read_logits
from demur.models.linear import LinearModel
from demur.models.mtcnn.network import Ensemble, ForwardPass, output_ranges
from demur.text.tokens import Subset, Tokens

SECOND_OPINION_REPORTS = 8000  # its cost is cubic


@dataclass(frozen=True)
class Predictor:
    network: Ensemble
    classes: list[int]  # a task
    second_opinion: LinearModel
    references: NoveltyIndex

    @classmethod
    def around(
        cls, network: Ensemble, subset: Subset, labels: np.ndarray, classes: list[int], seed: int
    ) -> "Predictor":
        """Fit the witnesses on the network's own training reports, whose labels these are."""
        rows = varied_rows(labels, SECOND_OPINION_REPORTS, seed)
        tokens, labels = subset.take(rows), labels[rows]
        opinion = LinearModel.fit(tokens, labels, classes, len(subset.vocabulary))
        few = tokens.between(0, REFERENCES)
        features = torch.cat([done.features for _, done in network.passes(few)])
        return cls(network, classes, opinion, NoveltyIndex.fit(features, labels[:REFERENCES] >= 0))

    @cached_property
    def outputs(self) -> list[slice]:
        return output_ranges(self.classes, self._joint)

    def by_task(self, logits: Tensor) -> list[Tensor]:
        return [logits[:, own] for own in self.outputs]

    def weigh(self, tokens: Tokens, done: ForwardPass) -> ScoreSummary:
        logits = done.logits.cpu()
        choices, probability, cues = (part.numpy() for part in read_logits(self.by_task(logits)))
        firsts = np.cumsum([0, *self.classes[:-1]])
        guessed = np.arange(len(tokens))[:, None], firsts + choices[..., 0]
        opinion = self.second_opinion.scores(tokens).numpy()
        support, opinion[guessed] = opinion[guessed], 0
        rival = np.maximum.reduceat(opinion, firsts, axis=1)
        likeness = self.references.likeness(done.features).cpu().numpy()
        declined = np.zeros(probability.shape, bool)
        for task, own in enumerate(self.outputs if self._joint else ()):
            declined[:, task] = (logits[:, own.stop] > logits[:, own].amax(1)).numpy()
        return ScoreSummary(
            choices,
            probability,
            np.dstack([cues, support, rival]),
            np.dstack([cues[..., 0], support, likeness]),
            declined,
            tokens.lengths == 0,
        )

    def examine(self, tokens: Tokens, labels: np.ndarray) -> tuple[ScoreSummary, np.ndarray]:
        """The evidence on labelled reports, and the loss of each prediction."""
        evidence, losses, start = [], [], 0
        for batch, done in self.network.passes(tokens):
            evidence.append(self.weigh(batch, done))
            losses.append(
                cross_entropy(self.by_task(done.logits), labels[start : start + len(batch)])
            )
            start += len(batch)
        return ScoreSummary.join(evidence), np.concatenate(losses)

    @property
    def _joint(self) -> bool:
        return len(self.network.head) > sum(self.classes)
