"""The abstention loss."""

import torch.nn.functional as F
from torch import Tensor


def abstention_loss(h: Tensor, odds: Tensor, alpha: float | Tensor) -> Tensor:
    """`(1 - a) h - alpha log(1 - a)` for each report.

    h is the cross-entropy over the real classes, and `odds` the logit of the abstention
    probability a. Working from the logit keeps the loss finite where a rounds to 1. It is least at
    `1 - a = min(1, alpha / h)`.
    """
    log_answer = F.logsigmoid(-odds)
    return log_answer.exp() * h - alpha * log_answer


def abstention_odds(logits: Tensor) -> Tensor:
    """The logit of the last of k + 1 softmax outputs."""
    return logits[:, -1] - logits[:, :-1].logsumexp(1)
