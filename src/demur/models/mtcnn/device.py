"""Where the network runs."""

import torch
from torch import Tensor

from demur.base.errors import InputError
from demur.base.settings import checked
from demur.models.mtcnn.settings import AUTO_DEVICE, Device
from demur.text.tokens import Tokens


def choose_device(name: str) -> torch.device:
    if (name := checked("device", name, Device)) == AUTO_DEVICE:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {name}, but PyTorch finds no such GPU here.")
    return device


def to_device(tokens: Tokens, device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(tokens.ids).to(device), torch.from_numpy(tokens.offsets).to(device)
