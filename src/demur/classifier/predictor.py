"""Runs the network, the linear model and the novelty index on a batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from demur.abstention.held_out import HeldOut
from demur.abstention.novelty import REFERENCES, NoveltyIndex, varied_rows
from demur.abstention.summary import ScoreSummary, summarise
from demur.base.scores import Scores
from demur.classifier.settings import TrainingSettings
from demur.models import linear
from demur.models.linear import LinearModel
from demur.models.mtcnn.ensemble import Ensemble
from demur.models.mtcnn.network import Mtcnn
from demur.text.corpus import Subset
from demur.text.tokens import Tokens, Vocabulary

# Prefixes in the weights file, which is the same in every model format.
_NETWORK, _LINEAR, _NOVELTY = "network{}.", "second_opinion.", "references."


@dataclass(frozen=True)
class Predictor:
    network: Ensemble
    linear: LinearModel  # it never guesses, but says whether it agrees with the network
    novelty_index: NoveltyIndex

    @classmethod
    def fit(
        cls,
        network: Ensemble,
        subset: Subset,
        labels: np.ndarray,
        class_counts: list[int],
        seed: int,
    ) -> "Predictor":
        """Fit the other two on the network's own training reports, whose labels these are."""
        rows = varied_rows(labels, linear.MOST_REPORTS, seed)
        tokens, labels = subset.take(rows), labels[rows]
        auxiliary = LinearModel.fit(tokens, labels, class_counts, len(subset.vocabulary))
        references = network.batches(tokens.between(0, REFERENCES))
        features = torch.cat([network.score(batch).features for batch in references])
        return cls(network, auxiliary, NoveltyIndex.fit(features, labels[:REFERENCES] >= 0))

    def summarise(self, tokens: Tokens, scores: Scores) -> ScoreSummary:
        """`scores` are the network's, for these tokens."""
        similarity = self.novelty_index.similarity(scores.features).cpu().numpy()
        return summarise(scores, self.linear.score(tokens), similarity, empty=tokens.lengths == 0)

    def held_out(self, tokens: Tokens, labels: np.ndarray, patients: np.ndarray) -> HeldOut:
        parts, start = [], 0
        for batch in self.network.batches(tokens):
            scores, rows = self.network.score(batch), slice(start, start + len(batch))
            summary = self.summarise(batch, scores)
            parts.append(HeldOut.of(scores, summary, labels[rows], patients[rows]))
            start = rows.stop
        return HeldOut.join(parts)

    def tensors(self) -> dict[str, Tensor]:
        parts = {_NETWORK.format(i): net.state_dict() for i, net in enumerate(self.network.members)}
        parts |= {_LINEAR: vars(self.linear), _NOVELTY: vars(self.novelty_index)}
        return {
            prefix + name: value.cpu().contiguous()
            for prefix, named in parts.items()
            for name, value in named.items()
            if isinstance(value, Tensor)
        }

    @classmethod
    def from_tensors(
        cls,
        tensors: dict[str, Tensor],
        vocabulary: Vocabulary,
        class_counts: list[int],
        settings: TrainingSettings,
    ) -> "Predictor":
        def part(prefix: str, device: str = settings.device) -> dict[str, Tensor]:
            names = (name for name in tensors if name.startswith(prefix))
            return {name.removeprefix(prefix): tensors[name].to(device) for name in names}

        outputs = sum(class_counts) + len(class_counts) * (settings.mode == "joint")
        members = []
        for index in range(settings.networks):
            member = Mtcnn(len(vocabulary), settings.dim, settings.filters, outputs)
            members.append(member.to(torch.device(settings.device)).requires_grad_(False))
            member.load_state_dict(part(_NETWORK.format(index)))
        return cls(
            Ensemble(vocabulary, members, class_counts),
            LinearModel(**part(_LINEAR, "cpu"), class_counts=class_counts),
            NoveltyIndex(**part(_NOVELTY)),
        )
