"""`Scores`, reduced to the few numbers of each report that decide whether to code it."""

from dataclasses import dataclass

import numpy as np
import torch

from demur.base.rows import Rows
from demur.base.scores import Scores

CHOICES = 3  # the guess and its alternatives


@dataclass(frozen=True)
class ScoreSummary(Rows):
    choices: np.ndarray  # (reports, tasks, 3) classes, likeliest first; -1 where a task has fewer
    probability: np.ndarray  # (reports, tasks) of the first choice
    head_inputs: np.ndarray  # (reports, tasks, inputs)
    novelty_features: np.ndarray  # (reports, tasks, features), each low for unfamiliar input
    declined: np.ndarray  # (reports, tasks) the model's own abstention output won
    empty: np.ndarray  # (reports,) the text has no words
    held: np.ndarray  # (reports, tasks) the `Reason` of a hold, or 0

    @property
    def guesses(self) -> np.ndarray:
        return self.choices[..., 0]

    @property
    def margin(self) -> np.ndarray:
        """Of the first choice's logit over the second's."""
        return self.head_inputs[..., 1]


def summarise(
    scores: Scores,
    auxiliary: Scores | None = None,
    similarity: np.ndarray | None = None,
    empty: np.ndarray | None = None,
) -> ScoreSummary:
    """`scores` makes the guesses. An `auxiliary` model only says whether it agrees with them.

    `similarity` is (reports, tasks), from the novelty index. Without it there is no novelty gate.
    """
    choices, probability, head_inputs = _read_logits(scores)
    novelty_features = head_inputs[..., :1]
    if auxiliary is not None:
        support, rival = _agreement(auxiliary, choices[..., 0])
        head_inputs = np.dstack([head_inputs, support, rival])
        novelty_features = np.dstack([novelty_features, support])
    if similarity is not None:
        head_inputs = np.dstack([head_inputs, similarity])
    return ScoreSummary(
        choices,
        probability,
        head_inputs,
        head_inputs[..., :0] if similarity is None else np.dstack([novelty_features, similarity]),
        scores.declined(),
        np.zeros(len(scores), bool) if empty is None else empty,
        np.zeros(probability.shape, np.int8),
    )


def _read_logits(scores: Scores) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The choices, the first one's probability p, and four inputs for the head.

    Those are the top logit less the mean, its margin over the second, `log(1 - p)` and the entropy.
    """
    rows = []
    for logits in scores.logits:
        log_p = logits.cpu().log_softmax(1)
        top, choices = log_p.topk(min(CHOICES, log_p.shape[1]))
        entropy = -(log_p.exp() * log_p).sum(1)
        padded = torch.nn.functional.pad(choices, (0, CHOICES - choices.shape[1]), value=-1)
        rows.append((padded, top[:, 0], top[:, :2][:, -1], log_p.mean(1), entropy))
    choices, first, second, mean, entropy = (torch.stack(x, 1) for x in zip(*rows, strict=True))
    p = first.exp()
    inputs = torch.stack([first - mean, first - second, (1.0001 - p).log(), entropy], dim=2)
    return choices.numpy(), p.numpy(), inputs.numpy()


def _agreement(auxiliary: Scores, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its logit for each guess, and its highest for any other class, or 0 if that is higher."""
    logits = torch.cat(list(auxiliary.logits), dim=1).cpu().numpy()
    firsts = np.cumsum([0, *(each.shape[1] for each in auxiliary.logits[:-1])])
    guessed = np.arange(len(guesses))[:, None], firsts + guesses
    support, logits[guessed] = logits[guessed], 0
    return support, np.maximum.reduceat(logits, firsts, axis=1)
