"""Matrix arithmetic that several parts share."""

import torch


def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """`left @ right.T`."""
    if left.is_cuda or len(left) < 64 or not right.numel():
        return left @ right.T
    # As a 1x1 convolution torch gives it to oneDNN, which is twice as fast as MKL on AMD.
    image = left[None, :, None].permute(0, 3, 1, 2)
    return torch.conv2d(image, right[..., None, None])[0, :, :, 0].T


def main_directions(centred: torch.Tensor, count: int) -> torch.Tensor:
    """The principal axes of some rows, (count, columns), the first the strongest."""
    # In single precision the solver can fail on rows that are nearly all alike.
    axes = torch.linalg.eigh((centred.T @ centred).double())[1]
    return axes.T[-count:].flip(0).to(centred.dtype).contiguous()
