"""A TF-IDF linear model that never answers, but says whether it agrees.

Max pooling sees only the strongest phrases. Where the sum of all the words points elsewhere, the
network's guess is worth less.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from demur.base.matrices import product
from demur.text.bags import sum_by_word
from demur.text.tokens import Tokens

WORDS = 20_000  # the commonest
RIDGE = 0.3


@dataclass(frozen=True)
class LinearModel:
    idf: Tensor  # (words,)
    weights: Tensor  # (words, all tasks' classes)

    @classmethod
    def fit(
        cls, tokens: Tokens, labels: np.ndarray, classes: list[int], words: int
    ) -> "LinearModel":
        """Ridge regression on one-hot labels, solved in the dual: `X' (X X' + r I)^-1 Y`."""
        words = min(words, WORDS)
        counts, found, offsets = sum_by_word(tokens, np.ones(len(tokens.ids), np.float32), words)
        idf = np.log((1 + len(tokens)) / (1 + np.bincount(found, minlength=words))).astype("f4") + 1
        x = torch.zeros(len(tokens), words)
        rows = np.repeat(np.arange(len(tokens)), np.diff(offsets))
        x.numpy()[rows, found] = _tf_idf(counts, idf[found], offsets)
        gram, duals = product(x, x), []
        for label, count in zip(torch.from_numpy(labels).long().T, classes, strict=True):
            known = label >= 0
            system = gram[known][:, known] + RIDGE * torch.eye(int(known.sum()))
            dual = torch.zeros(len(tokens), count)
            dual[known] = torch.cholesky_solve(
                torch.eye(count)[label[known]], torch.linalg.cholesky(system)
            )
            duals.append(dual)
        return cls(torch.from_numpy(idf), x.T @ torch.cat(duals, dim=1))

    def scores(self, tokens: Tokens) -> Tensor:
        """(reports, all tasks' classes): near 1 for a report's class, and near 0 for the others."""
        counts, found, offsets = sum_by_word(
            tokens, np.ones(len(tokens.ids), np.float32), len(self.idf)
        )
        values = _tf_idf(counts, self.idf.numpy()[found], offsets)
        arrays = (found, offsets[:-1].astype(np.int32), values)
        words, starts, weights = (torch.from_numpy(array) for array in arrays)
        return torch.nn.functional.embedding_bag(
            words, self.weights, starts, mode="sum", per_sample_weights=weights
        )


def _tf_idf(counts: np.ndarray, idf: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`(1 + log count) idf`, with each row scaled to unit length."""
    values = (1 + np.log(counts)) * idf
    squares = np.add.reduceat(np.append(values**2, np.float32(0)), offsets[:-1])
    return values / np.repeat(np.sqrt(squares), np.diff(offsets))
