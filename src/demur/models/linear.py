"""A TF-IDF linear model.

Max pooling sees only a report's strongest phrases, and this model sums all its words. Where the two
disagree, the network's guess is less often right.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from demur.base.matrices import product
from demur.base.scores import Scores
from demur.text.bags import Bags, count_words
from demur.text.tokens import Tokens

WORDS = 20_000  # the commonest
RIDGE = 0.3
MOST_REPORTS = 8000  # to fit on, since the cost is cubic


@dataclass(frozen=True)
class LinearModel:
    idf: Tensor  # (words,)
    weights: Tensor  # (words, all tasks' classes)
    class_counts: Sequence[int]  # of each task

    @classmethod
    def fit(
        cls, tokens: Tokens, labels: np.ndarray, class_counts: Sequence[int], words: int
    ) -> "LinearModel":
        """Ridge regression on one-hot labels, solved in the dual: `X' (X X' + r I)^-1 Y`."""
        words = min(words, WORDS)
        bags = count_words(tokens, words)
        reports_with_word = np.bincount(bags.words, minlength=words)
        idf = np.log((1 + len(tokens)) / (1 + reports_with_word)).astype("f4") + 1
        x = torch.zeros(len(tokens), words)
        rows = np.repeat(np.arange(len(tokens)), np.diff(bags.offsets))
        x.numpy()[rows, bags.words] = _tf_idf(bags, idf)
        gram, duals = product(x, x), []
        for label, count in zip(torch.from_numpy(labels).long().T, class_counts, strict=True):
            known = label >= 0
            system = gram[known][:, known] + RIDGE * torch.eye(int(known.sum()))
            dual = torch.zeros(len(tokens), count)
            dual[known] = torch.cholesky_solve(
                torch.eye(count)[label[known]], torch.linalg.cholesky(system)
            )
            duals.append(dual)
        return cls(torch.from_numpy(idf), x.T @ torch.cat(duals, dim=1), class_counts)

    def score(self, tokens: Tokens) -> Scores:
        """Its logits are regression outputs: near 1 for a report's class, near 0 for the others."""
        bags = count_words(tokens, len(self.idf))
        arrays = (bags.words, bags.offsets[:-1].astype(np.int32), _tf_idf(bags, self.idf.numpy()))
        words, starts, values = (torch.from_numpy(array) for array in arrays)
        outputs = torch.nn.functional.embedding_bag(
            words, self.weights, starts, mode="sum", per_sample_weights=values
        )
        return Scores.from_logits(outputs.split(list(self.class_counts), dim=1))


def _tf_idf(counts: Bags, idf: np.ndarray) -> np.ndarray:
    """`(1 + log count) idf`, with each row scaled to unit length."""
    values = (1 + np.log(counts.values)) * idf[counts.words]
    squares = np.add.reduceat(np.append(values**2, np.float32(0)), counts.offsets[:-1])
    return values / np.repeat(np.sqrt(squares), np.diff(counts.offsets))
