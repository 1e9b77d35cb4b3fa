"""Runs the network, the linear model, the novelty index and any encoder's cascade on a batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from demur.abstention.held_out import HeldOut
from demur.abstention.novelty import REFERENCES, NoveltyIndex, varied_rows
from demur.abstention.summary import ScoreSummary, summarise
from demur.base.scores import Blend, Scores
from demur.classifier.settings import TrainingSettings
from demur.models import linear
from demur.models.cascade import Cascade, Embed
from demur.models.linear import LinearModel
from demur.models.mtcnn.ensemble import Ensemble
from demur.models.mtcnn.network import Mtcnn
from demur.text.corpus import Subset
from demur.text.tokens import Tokens, Vocabulary

# Prefixes in the weights file, which is the same in every model format.
_NETWORK, _LINEAR, _NOVELTY = "network{}.", "second_opinion.", "references."
_CASCADE = "cascade."


@dataclass(frozen=True)
class Predictor:
    network: Ensemble
    linear: LinearModel  # it never guesses, but says whether it agrees with the network
    novelty_index: NoveltyIndex
    cascade: Cascade | None = None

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

    def blend(self, tokens: Tokens, scores: Scores, embed: Embed | None) -> Blend | None:
        """`scores` are the network's, for these tokens."""
        if self.cascade is None or embed is None:
            return None
        return self.cascade.blend(scores, embed, skip=tokens.lengths == 0)

    def summarise(self, tokens: Tokens, scores: Scores, blend: Blend | None = None) -> ScoreSummary:
        similarity = self.novelty_index.similarity(scores.features).cpu().numpy()
        final, auxiliary = blend.scores if blend else scores, self.linear.score(tokens)
        return summarise(final, auxiliary, similarity, tokens.lengths == 0, blend)

    def held_out(
        self,
        tokens: Tokens,
        labels: np.ndarray,
        patients: np.ndarray,
        embeddings: Tensor | None = None,
    ) -> HeldOut:
        parts, start = [], 0
        for batch in self.network.batches(tokens):
            scores, rows = self.network.score(batch), slice(start, start + len(batch))
            embed = None if embeddings is None else embeddings[rows].__getitem__
            blend = self.blend(batch, scores, embed)
            summary, final = self.summarise(batch, scores, blend), blend.scores if blend else scores
            parts.append(HeldOut.of(final, summary, labels[rows], patients[rows]))
            start = rows.stop
        return HeldOut.join(parts)

    def tensors(self) -> dict[str, Tensor]:
        parts = {_NETWORK.format(i): net.state_dict() for i, net in enumerate(self.network.members)}
        parts |= {_LINEAR: vars(self.linear), _NOVELTY: vars(self.novelty_index)}
        parts |= {_CASCADE: vars(self.cascade)} if self.cascade else {}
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
            Cascade(**own) if (own := part(_CASCADE, "cpu")) else None,
        )
