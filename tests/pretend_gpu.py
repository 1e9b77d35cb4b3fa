"""A stand-in for a GPU, whose tensors say that they are on CUDA and are computed on the CPU.

It refuses what a real one refuses: mixing devices, and `.numpy()`. So it finds a tensor in the
wrong place, but says nothing of speed or rounding. Use it as `pytest -p tests.pretend_gpu`.
"""

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from demur.models.mtcnn import kernel_cpu, kernel_cuda

CUDA, CPU, aten = torch.device("cuda", 0), torch.device("cpu"), torch.ops.aten
INDEXING = (aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default)


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    # Below Python it is "meta", the other device that a build without CUDA knows.
    device, is_cuda, is_meta = CUDA, True, False

    def __new__(cls, real):
        layout = real.shape, real.stride(), real.storage_offset()
        made = cls._make_wrapper_subclass(cls, *layout, dtype=real.dtype, device="meta")
        made.real_values = real
        return made

    def __getitem__(self, index):
        def as_tensor(each):  # or it is made on "meta", without its values
            return torch.tensor(each) if isinstance(each, list | np.ndarray) else each

        return super().__getitem__(
            tuple(map(as_tensor, index if type(index) is tuple else [index]))
        )

    def tolist(self):
        return self.real_values.tolist()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return compute(op, args, kwargs or {})


class Factories(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return compute(op, args, kwargs or {})


def compute(op, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    here = any(isinstance(each, OnGpu) for each in tensors)
    # A copy may cross devices, and the CPU may give indices and single numbers.
    bound = [args[0], *args[2:3]] if op in INDEXING else tensors
    strays = [each for each in bound if each.dim() and not isinstance(each, OnGpu)]
    if here and strays and op is not aten.copy_.default:
        raise RuntimeError(f"{op} expected all tensors to be on the same device")
    if kwargs.get("device"):
        here = kwargs["device"].type != "cpu"
    real_args, real_kwargs = tree_map(on_cpu, (args, kwargs))
    result = op(*real_args, **real_kwargs)
    if not here:
        return result
    return return_and_correct_aliasing(op, args, kwargs, tree_map_only(torch.Tensor, OnGpu, result))


def on_cpu(value):
    if isinstance(value, OnGpu):
        return value.real_values
    return CPU if isinstance(value, torch.device) else value


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.claimed = torch.device(device)

    device = property(lambda self: self.claimed)


class Pooling(kernel_cuda.Pooling):
    """Triton's interpreter is too slow to train with, and is checked on its own."""

    def __call__(self, slab, column):
        given = (slab, *self.arrays)
        assert all(each.is_cuda and each.is_contiguous() for each in given)
        slab, *arrays = map(on_cpu, given)
        kernel = kernel_cpu.Pooling(*arrays)
        for some in slab.split(kernel.slab_filters, dim=2):
            kernel(some.contiguous(), column)
            column += kernel.slab_filters


def pytest_configure():
    # These two would ask CUDA itself before they are dispatched.
    move, make = torch.Tensor.to, torch.tensor

    def moved(tensor, where=None, *args, **kwargs):
        on_gpu = isinstance(where, str | torch.device) and torch.device(where).type == "cuda"
        return move(tensor, "meta" if on_gpu else where, *args, **kwargs)

    torch.Tensor.to = moved
    torch.tensor = lambda *args, device="cpu", **kwargs: make(*args, **kwargs).to(device)
    torch.autograd.set_multithreading_enabled(False)
    torch.cuda._lazy_init = lambda: None
    torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
    torch.accelerator.current_accelerator = lambda check_available=False: None
    torch.cuda.is_current_stream_capturing = lambda: False
    torch.Generator, kernel_cuda.Pooling = Generator, Pooling
    Factories().__enter__()
