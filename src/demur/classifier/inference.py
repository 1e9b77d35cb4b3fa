"""One pass of a model over a batch of texts, from which every answer about them is taken."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from demur.abstention.policy import Decisions
from demur.abstention.summary import ScoreSummary
from demur.base.errors import InputError
from demur.classifier.explanations import Explanations
from demur.classifier.model import Model
from demur.models.mtcnn.gradinp import gradinp
from demur.models.mtcnn.network import ForwardPass
from demur.text.tokeniser import TokenisedTexts, tokenise
from demur.text.tokens import Tokens


@dataclass(frozen=True)
class Inference:
    """Each step is taken once, when it is first needed."""

    model: Model
    texts: pa.LargeStringArray
    explaining: bool = False  # the pass then keeps what GradInp needs

    @cached_property
    def found(self) -> TokenisedTexts:
        return tokenise(self.texts, self.model.recipe.max_tokens)

    @cached_property
    def digests(self) -> np.ndarray:
        return self.found.digests()

    @cached_property
    def tokens(self) -> Tokens:
        return self.model.predictor.network.vocabulary.encode(self.found)

    @cached_property
    def done(self) -> ForwardPass:
        return self.model.predictor.network.forward(self.tokens, self.explaining)

    @cached_property
    def evidence(self) -> ScoreSummary:
        return self.model.predictor.weigh(self.tokens, self.done)

    @cached_property
    def decisions(self) -> Decisions:
        if self.model.policy is None:
            raise InputError("This model is trained but not tuned: call tune first.")
        return self.model.policy.decide(self.evidence)

    def probabilities(self, task: str) -> np.ndarray:
        """(texts, classes)."""
        return self.done.logits[:, self.model.outputs(task)].softmax(1).cpu().numpy()

    def explain(self, task: str, classes: np.ndarray | None = None) -> Explanations:
        """GradInp for a class number of each text, by default its guess."""
        network, columns = self.model.predictor.network, self.model.columns
        if classes is None:
            classes = self.evidence.guesses[:, self.model.task_index(task)]
        outputs = self.model.outputs(task).start + classes
        scores = gradinp(network, self.done, torch.from_numpy(outputs).to(network.device))
        answers = columns.of_task(task, self.evidence, self.decisions)
        return Explanations(
            network,
            self.texts,
            self.tokens,
            scores.cpu().numpy(),
            outputs,
            pa.table(answers | {"explained_class": columns.names[task].take(classes)}),
        )
