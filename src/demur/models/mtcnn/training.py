"""The training loop."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from demur.base.loss import abstention_loss, abstention_odds
from demur.models.mtcnn import checkpoint
from demur.models.mtcnn.device import choose_device, to_device
from demur.models.mtcnn.dropout import dropout_mask
from demur.models.mtcnn.embedding import cooccurrence_vectors
from demur.models.mtcnn.network import Mtcnn
from demur.models.mtcnn.settings import NetworkSettings
from demur.text.corpus import Subset

EMBEDDING_NORM = 2.0
EMBEDDING_RATE = 8.0  # times the learning rate: a word is updated far less often than a filter
WEIGHT_DECAY = 0.3
SMOOTHING = 0.04  # bounds the logits, so that their size says how familiar a report is
TEMPERATURE = 0.8  # sharpens the smoothed probabilities, where they are read as chances
WARM_UP, LAST_RATE = 0.15, 0.03  # of the steps, and of the peak learning rate


@dataclass(frozen=True)
class Targets:
    """What to learn, for every report of the corpus."""

    labels: np.ndarray  # (reports, tasks) class numbers; -1 masks that task alone
    class_counts: Sequence[int]  # of each task
    # By task: each report's row in a (rows, classes) table of the credit that an answer earns.
    credit: Mapping[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)


@dataclass
class TrainingState:
    """What a callback sees after an epoch. It may add figures, change alphas, or finish."""

    alphas: list[float] | None  # None trains without the abstention outputs
    epochs: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False


class Trainer:
    """A network and its optimiser.

    Under `torchrun` the processes split each batch, and reach the same weights as one would.
    """

    def __init__(
        self,
        subset: Subset,
        targets: Targets,
        settings: NetworkSettings,
        seed: int,
        joint: bool = False,
    ) -> None:
        self.subset, self.targets, self.settings = subset, targets, settings
        self.sizes = [count + joint for count in targets.class_counts]
        self.device = choose_device(settings.device)
        vectors = cooccurrence_vectors(subset, settings.dim, seed) * EMBEDDING_NORM
        network = Mtcnn.starting_from(vectors, settings.filters, sum(self.sizes), seed)
        self.network = network.to(self.device)
        embedding, *others = self.network.parameters()
        groups = [
            {"params": [embedding], "scale": EMBEDDING_RATE},
            {"params": others, "scale": 1.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        self.generator = torch.Generator(self.device)
        self.rank, self.world = 0, 1
        if dist.is_initialized():
            self.rank, self.world = dist.get_rank(), dist.get_world_size()
        self.model = DistributedDataParallel(self.network) if self.world > 1 else self.network

    def step(self, batch: np.ndarray, rate: float, alphas: Sequence[float] | None = None) -> Tensor:
        """Learn from some positions of the subset. Returns this process's summed loss."""
        for group in self.optimiser.param_groups:
            group["lr"] = self.settings.learning_rate * group["scale"] * rate
        mine = slice(*(len(batch) * rank // self.world for rank in (self.rank, self.rank + 1)))
        shape = (len(batch), self.network.bias.numel())
        dropout = dropout_mask(shape, self.settings.dropout, self.generator)[mine]
        rows = self.subset.rows[batch[mine]]
        logits = self.model(*to_device(self.subset.encode(rows), self.device), dropout)
        loss = summed_loss(logits.split(self.sizes, 1), self.targets, rows, alphas)
        (loss * self.world / len(batch)).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()


def train(
    subset: Subset,
    targets: Targets,
    settings: NetworkSettings,
    seed: int,
    state: TrainingState,
    *,
    after_epoch: Callable[[Mtcnn, TrainingState], None] | None = None,
    resume: Path | None = None,
    title: str = "a network",
) -> Mtcnn:
    """Train one network, saving each epoch to `resume` and going on from what is there."""
    assert settings.epochs and settings.batch_size, "the settings must be sized for the corpus"
    trainer = Trainer(subset, targets, settings, seed, joint=state.alphas is not None)
    if resume and resume.exists():
        vars(state).update(checkpoint.restore(resume, trainer.network, trainer.optimiser))
    steps = -(-len(subset) // settings.batch_size)
    planned, done = settings.epochs * steps, len(state.epochs) * steps
    if trainer.rank == 0 and not state.finished:
        logging.getLogger(__name__).info(
            f"Training {title}: {len(subset):,} texts, {settings.epochs} epochs"
        )
    bar = tqdm(
        desc=title, total=planned, initial=done, leave=False, disable=trainer.rank > 0 or None
    )
    while not state.finished:
        rng = np.random.default_rng([seed, len(state.epochs)])  # so a resumed run is the same
        trainer.generator.manual_seed(int(rng.integers(2**62)))
        total = torch.zeros((), device=trainer.device)
        for batch in np.array_split(rng.permutation(len(subset)), steps):
            done += 1
            rate = np.interp(done / planned, (0, WARM_UP, 1), (0, 1, LAST_RATE))
            total += trainer.step(batch, float(rate), state.alphas)
            bar.update()
        if trainer.world > 1:
            dist.all_reduce(total)
        state.epochs.append({"loss": total.item() / len(subset)})
        state.finished = len(state.epochs) >= settings.epochs
        if after_epoch:
            after_epoch(trainer.network, state)
        if resume and trainer.rank == 0:
            optimiser = None if state.finished else trainer.optimiser
            checkpoint.save(resume, trainer.network, optimiser, vars(state))
    bar.close()
    return trainer.network.requires_grad_(False)


def summed_loss(
    logits: Sequence[Tensor], targets: Targets, rows: np.ndarray, alphas: Sequence[float] | None
) -> Tensor:
    """The loss, summed over reports and averaged over tasks."""
    labels = torch.from_numpy(targets.labels[rows]).to(logits[0].device, torch.int64)
    losses = []
    for task, (outputs, label) in enumerate(zip(logits, labels.T, strict=True)):
        log_p = outputs[:, : targets.class_counts[task]].log_softmax(1)
        if task in targets.credit:
            row_of, table = targets.credit[task]
            h = -(log_p + torch.from_numpy(table[row_of[rows]]).to(log_p).log()).logsumexp(1)
        else:
            h = -log_p.gather(1, label.clamp(min=0)[:, None])[:, 0]
        if alphas is None:
            loss = (1 - SMOOTHING) * h - SMOOTHING * log_p.mean(1)
        else:
            loss = abstention_loss(h, abstention_odds(outputs), alphas[task])
        losses.append(loss * (label >= 0))
    return torch.stack(losses).sum() / len(losses)
