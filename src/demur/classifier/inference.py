"""One pass of a model over a batch of texts, from which every answer about them is taken."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from demur.abstention.decisions import Decisions
from demur.abstention.summary import ScoreSummary
from demur.base.scores import Blend, Scores
from demur.classifier.holds import text_holds
from demur.classifier.model import Model
from demur.models.mtcnn.ensemble import ForwardPass
from demur.models.mtcnn.gradinp import gradinp
from demur.text.tokeniser import TokenisedTexts, tokenise
from demur.text.tokens import Tokens

DECIDERS = ("network", "network and encoder", "encoder")


@dataclass(frozen=True)
class Inference:
    """Each step runs once, when it is first needed."""

    model: Model
    tokenised: TokenisedTexts
    text_holds: np.ndarray  # (reports,) the `Reason` for which each text is held, or 0
    texts: pa.LargeStringArray | None  # for the encoder, if there is one
    explaining: bool = False  # the tokens then have spans, and the pass keeps what GradInp needs

    @classmethod
    def of(
        cls, model: Model, texts: pa.LargeStringArray, explaining: bool = False, spans: bool = False
    ) -> "Inference":
        last = model.settings.max_tokens
        tokenised = tokenise(texts, last, explaining or spans)
        held = text_holds(model.holds.screener, texts, tokenised, last)
        return cls(model, tokenised, held, texts if model.encoder else None, explaining)

    def __len__(self) -> int:
        return len(self.tokenised)

    @cached_property
    def tokens(self) -> Tokens:
        return self.model.predictor.network.vocabulary.encode(self.tokenised)

    @cached_property
    def forward(self) -> ForwardPass:
        return self.model.predictor.network.forward(self.tokens, self.explaining)

    @cached_property
    def blend(self) -> Blend | None:
        encoder, texts = self.model.encoder, self.texts
        if encoder is None or texts is None:
            return None
        return self.model.predictor.blend(
            self.tokens,
            self.forward.scores,
            lambda rows: encoder.embed(texts.take(rows).to_pylist()),
        )

    @property
    def scores(self) -> Scores:
        return self.blend.scores if self.blend else self.forward.scores

    @cached_property
    def summary(self) -> ScoreSummary:
        summary = self.model.predictor.summarise(self.tokens, self.forward.scores, self.blend)
        return self.model.holds.apply(summary, self.text_holds)

    @cached_property
    def decisions(self) -> Decisions:
        return self.model.require_certificate().policy.decide(self.summary)

    def take(self, rows: np.ndarray) -> "Inference":
        if len(rows) == len(self):
            return self
        texts = None if self.texts is None else self.texts.take(rows)
        own = self.tokenised.take(rows), self.text_holds[rows], texts
        return Inference(self.model, *own, self.explaining)

    def of_report(self, row: int) -> "Inference":
        """One report's part, with the forward pass that has already been made."""
        if len(self) == 1:
            return self
        one = self.take(np.array([row]))
        vars(one)["forward"] = self.forward.of_report(row)
        return one

    def deciders(self, task: int) -> np.ndarray:
        """Which of `DECIDERS` made each guess."""
        if self.blend is None:
            return np.zeros(len(self), int)
        changed = (
            self.blend.first.logits[task].argmax(1).cpu().numpy() != self.summary.guesses[:, task]
        )
        return np.where(changed, 2, self.blend.rows)

    def gradinp(self, task: int, classes: np.ndarray) -> np.ndarray:
        """(tokens,) scores, for a class number of each text."""
        network = self.model.predictor.network
        wanted = torch.tensor(classes, dtype=torch.int64, device=network.device)
        return gradinp(network, self.forward, task, wanted).cpu().numpy()
