"""One pass of a model over a batch of texts, from which every answer about them is taken."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from demur.abstention.decisions import Decisions
from demur.abstention.summary import ScoreSummary
from demur.base.scores import Scores
from demur.classifier.holds import text_holds
from demur.classifier.model import Model
from demur.models.mtcnn.ensemble import ForwardPass
from demur.models.mtcnn.gradinp import gradinp
from demur.text.tokeniser import TokenisedTexts, tokenise
from demur.text.tokens import Tokens


@dataclass(frozen=True)
class Inference:
    """Each step runs once, when it is first needed."""

    model: Model
    tokenised: TokenisedTexts
    text_holds: np.ndarray  # (reports,) the `Reason` for which each text is held, or 0
    explaining: bool = False  # the tokens then have spans, and the pass keeps what GradInp needs

    @classmethod
    def of(
        cls, model: Model, texts: pa.LargeStringArray, explaining: bool = False, spans: bool = False
    ) -> "Inference":
        last = model.settings.max_tokens
        tokenised = tokenise(texts, last, explaining or spans)
        held = text_holds(model.holds.screener, texts, tokenised, last)
        return cls(model, tokenised, held, explaining)

    def __len__(self) -> int:
        return len(self.tokenised)

    @cached_property
    def tokens(self) -> Tokens:
        return self.model.predictor.network.vocabulary.encode(self.tokenised)

    @cached_property
    def forward(self) -> ForwardPass:
        return self.model.predictor.network.forward(self.tokens, self.explaining)

    @property
    def scores(self) -> Scores:
        return self.forward.scores

    @cached_property
    def summary(self) -> ScoreSummary:
        summary = self.model.predictor.summarise(self.tokens, self.scores)
        return self.model.holds.apply(summary, self.text_holds)

    @cached_property
    def decisions(self) -> Decisions:
        return self.model.require_certificate().policy.decide(self.summary)

    def take(self, rows: np.ndarray) -> "Inference":
        if len(rows) == len(self):
            return self
        return replace(self, tokenised=self.tokenised.take(rows), text_holds=self.text_holds[rows])

    def of_report(self, row: int) -> "Inference":
        """One report's part, with the forward pass that has already been made."""
        if len(self) == 1:
            return self
        one = self.take(np.array([row]))
        vars(one)["forward"] = self.forward.of_report(row)
        return one

    def gradinp(self, task: int, classes: np.ndarray) -> np.ndarray:
        """(tokens,) scores, for a class number of each text."""
        network = self.model.predictor.network
        wanted = torch.tensor(classes, dtype=torch.int64, device=network.device)
        return gradinp(network, self.forward, task, wanted).cpu().numpy()
