"""One epoch's state in one safetensors file, for resuming."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from demur.base.files import replacing

FORMAT = 2  # raise it when training changes, so that older checkpoints are not resumed
STUDY = "search.journal"  # beside the checkpoints


def save(
    path: Path,
    network: torch.nn.Module,
    optimiser: torch.optim.Optimizer | None,
    state: dict[str, Any],
) -> None:
    tensors = dict(network.state_dict())
    for index, moments in (optimiser.state_dict()["state"] if optimiser else {}).items():
        tensors |= {f"{index}/{name}": value for name, value in moments.items()}
    with replacing(path) as draft:
        # Written by Python, whose error for a full disk is one that `replacing` understands.
        draft.write_bytes(safetensors.torch.save(tensors, {"state": json.dumps(state)}))


def restore(
    path: Path, network: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> dict[str, Any]:
    """Load the weights and the optimiser's moments, and return the state, if it is intact."""
    try:
        tensors = safetensors.torch.load_file(path)
        with safetensors.safe_open(path, "pt") as file:
            state = file.metadata()
    except safetensors.SafetensorError:
        return {}
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in tensors.items():
        index, name = key.split("/")
        moments.setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return json.loads(state["state"])


def discard(folder: Path) -> None:
    """Delete a folder's checkpoints and study, and the folder if they were all that it held."""
    for path in (*folder.glob("*.epoch"), *folder.glob(STUDY)):
        path.unlink()
    with suppress(OSError):
        folder.rmdir()
