"""`Scores`, reduced to the few numbers of each report that decide whether to code it."""

from dataclasses import dataclass

import numpy as np
import torch

from demur.base.rows import Rows
from demur.base.scores import Blend, Scores

CHOICES = 3  # the guess and its alternatives
MOST_SHARED = 8  # tasks, whose heads each read the doubt of them all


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
    blend: Blend | None = None,
) -> ScoreSummary:
    """`scores` makes the guesses. An `auxiliary` model only says whether it agrees with them.

    `similarity` is (reports, tasks), from the novelty index. Without it there is no novelty gate.
    With a `blend`, the scores are its own.
    """
    choices, probability, own = _read_logits(scores)
    guesses, inputs, novelty = choices[..., 0], [own], [own[..., 0]]
    if auxiliary is not None:
        support, rival = _agreement(auxiliary, guesses)
        inputs, novelty = [*inputs, support, rival], [*novelty, support]
    if similarity is not None:
        inputs, novelty = [*inputs, similarity], [*novelty, similarity]
    if 1 < (tasks := guesses.shape[1]) <= MOST_SHARED:  # a hard report is often hard for them all
        inputs.append(np.repeat(own[:, None, :, 2], tasks, axis=1))
    if blend is not None:
        ran, first = np.repeat(blend.rows[:, None], tasks, axis=1), _logits_of(blend.first, guesses)
        second, second_rival = _agreement(blend.second, guesses)
        inputs += [ran, second, second_rival, first * ran]
        # The blend's logit is on another scale. The second model knows more words, so counts more.
        novelty = [first, *novelty[1:], *[np.where(ran, second, support)] * 3]
    return ScoreSummary(
        choices,
        probability,
        np.dstack(inputs),
        own[..., :0] if similarity is None else np.dstack(novelty),
        scores.declined(),
        np.zeros(len(scores), bool) if empty is None else empty,
        np.zeros(probability.shape, np.int8),
    )


def _logits_of(scores: Scores, guesses: np.ndarray) -> np.ndarray:
    """Less the mean logit."""
    centred = ((each - each.mean(1, keepdim=True)).cpu().numpy() for each in scores.logits)
    rows = np.arange(len(guesses))
    return np.stack([each[rows, own] for each, own in zip(centred, guesses.T, strict=True)], axis=1)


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
