"""The held-out abstention head: it learns, from a frozen model's errors, what loss to expect."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from demur.abstention.held_out import HeldOut
from demur.base.loss import abstention_loss
from demur.base.optimisation import minimise

FITTED_ALPHA = 0.01  # the least loss that the head can expect
LOSS_CAP = 3.0  # or a few wrong labels would steer the fit


@dataclass(frozen=True)
class Head:
    """A linear function from a prediction's inputs to the logit of the abstention probability a.

    The loss is least at `1 - a = alpha / h`, so one fit gives the expected loss h for every alpha.
    """

    weights: list[float]  # one an input, then the intercept
    calibration: list[float]  # likewise, from that logit and the inputs to the logit of an error

    @classmethod
    def of_task(cls, held_out: HeldOut, task: int, ridge: float) -> "Head":
        own = held_out.labels[:, task] >= 0, task
        wrong = held_out.guesses[own] != held_out.labels[own]
        return cls.fit(held_out.head_inputs[own], held_out.losses[own], wrong, ridge)

    @classmethod
    def fit(cls, inputs: np.ndarray, losses: np.ndarray, wrong: np.ndarray, ridge: float) -> "Head":
        h, errors = torch.tensor(losses.clip(max=LOSS_CAP)), torch.tensor(wrong).double()
        weights = _fit_linear(
            inputs, lambda z: abstention_loss(h, z, FITTED_ALPHA) / FITTED_ALPHA, ridge
        )
        log_loss = torch.nn.BCEWithLogitsLoss(reduction="none")
        with_odds = np.c_[_linear(inputs, weights), inputs]
        return cls(weights, _fit_linear(with_odds, lambda z: log_loss(z, errors), ridge / 2))

    def predict(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each prediction's expected loss, and its chance of being right."""
        odds = _linear(inputs, self.weights).clip(-30, 30)
        errors = _linear(np.c_[odds, inputs], self.calibration)
        return FITTED_ALPHA * (1 + np.exp(odds)), expit(-errors)


def _linear(inputs: np.ndarray, weights: list[float]) -> np.ndarray:
    """Inputs that are newer than a stored head come last, and it does not read them."""
    return inputs[:, : len(weights) - 1] @ np.array(weights[:-1]) + weights[-1]


def _fit_linear(
    inputs: np.ndarray, loss: Callable[[torch.Tensor], torch.Tensor], ridge: float
) -> list[float]:
    """Weights and intercept that minimise the summed loss, with a ridge on standardised inputs."""
    if not len(inputs):
        return [0.0] * (inputs.shape[1] + 1)
    centre, scale = inputs.mean(0, np.float64), inputs.std(0, np.float64).clip(min=1e-3)
    standard = torch.tensor((inputs - centre) / scale)

    def objective(weights: torch.Tensor) -> torch.Tensor:
        penalty = ridge * weights[:-1].square().sum() + 0.01 * weights[-1].square()
        return (loss(standard @ weights[:-1] + weights[-1]).sum() + penalty / 2) / len(inputs)

    weights = minimise(objective, torch.zeros(inputs.shape[1] + 1, dtype=torch.float64), 100)
    slopes = weights.numpy()[:-1] / scale
    return [*slopes.tolist(), float(weights[-1].item() - slopes @ centre)]
