"""Fitting a small convex model."""

from collections.abc import Callable

import torch
from torch import Tensor


@torch.enable_grad()
def minimise(objective: Callable[[Tensor], Tensor], start: Tensor, iterations: int) -> Tensor:
    """The weights that L-BFGS reaches from `start`."""
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=iterations, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        value = objective(weights)
        value.backward()
        return value.detach()

    optimiser.step(evaluate)
    return weights.detach()
