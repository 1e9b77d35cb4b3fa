"""The lookup path equals the dense model."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from benchmarks.dense import DenseMtcnn, padded
from demur.base.loss import abstention_loss, abstention_odds
from demur.models.mtcnn import lookup
from demur.models.mtcnn.device import to_device
from demur.models.mtcnn.ensemble import TABLE_BYTES, Ensemble
from demur.models.mtcnn.gradinp import gradinp
from demur.models.mtcnn.network import Mtcnn
from demur.text.tokens import Tokens, Vocabulary

WORDS = 90
VOCABULARY = Vocabulary([str(word) for word in range(WORDS)], np.arange(WORDS, dtype=np.uint64))
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
torch.backends.cudnn.allow_tf32 = False  # or the dense reference is the less exact of the two


def network(seed=0, filters=21, device="cpu"):
    torch.manual_seed(seed)
    made = Mtcnn(WORDS, 8, filters, 5)
    for parameter in made.parameters():
        torch.nn.init.normal_(parameter)
    return made.to(device)


def reports():
    """Empty, shorter than a window, long, and with a repeated phrase, whose windows tie."""
    rng = np.random.default_rng(0)
    rows = [rng.integers(WORDS, size=n) for n in (0, 1, 2, 4, 5, 33, 70, 0)] + [
        np.tile(np.arange(6), 12)
    ]
    return Tokens(np.concatenate(rows).astype(np.int32), np.cumsum([0, *map(len, rows)]))


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("filters", [1, 16, 37])
def test_outputs_and_gradients_match(filters, device):
    ours, tokens = network(filters=filters, device=device), reports()
    dense, slope = DenseMtcnn(ours), torch.randn(len(tokens), 5, device=device)
    logits, expected = ours(*to_device(tokens, device)), dense(*padded(tokens, device))
    close(logits, expected)
    logits.backward(slope)
    expected.backward(slope)
    close(ours.embedding.grad, dense.embedding.grad)
    close(ours.taps.grad, torch.cat([c.weight.grad.permute(2, 0, 1) for c in dense.convolutions]))
    close(ours.bias.grad, torch.stack([c.bias.grad for c in dense.convolutions]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("members", "whole_table"), [(1, True), (1, False), (3, True)])
def test_gradinp_equals_captum(members, whole_table, device, monkeypatch):
    if not whole_table:
        monkeypatch.setitem(TABLE_BYTES, device, 0)
    networks, tokens = [network(seed, device=device) for seed in range(members)], reports()
    ensemble, outputs = (
        Ensemble(VOCABULARY, networks, [2, 3]),
        torch.arange(len(tokens), device=device) % 3,
    )
    ids, lengths = padded(tokens, device)
    denses, done = list(map(DenseMtcnn, networks)), ensemble.forward(tokens, with_parts=True)
    close(torch.cat(done.scores.logits, 1), sum(dense(ids, lengths) for dense in denses) / members)
    captum = sum(dense.captum_gradinp(ids, 2 + outputs, lengths) for dense in denses) / members
    close(
        gradinp(ensemble, done, 1, outputs),
        captum[torch.arange(ids.shape[1], device=device) < lengths[:, None]],
    )


def test_a_report_does_not_depend_on_its_batch():
    ensemble, tokens = Ensemble(VOCABULARY, [network()], [5]), reports()
    alone = [ensemble.score(tokens.between(i, i + 1)).features for i in range(len(tokens))]
    assert torch.equal(torch.cat(alone), ensemble.score(tokens).features)


def compare_kernels():
    from demur.models.mtcnn import kernel_cuda

    made, (ids, offsets) = network(filters=70), to_device(reports(), "cpu")
    given = (ids, offsets, 70, torch.randn(12, 70))
    expected = lookup.pool(lookup.build_table(made.embedding, made.taps), *given)
    table = torch.cat(list(lookup.build_table(made.embedding, made.taps)), dim=2)
    lookup.kernel_for = lambda device: kernel_cuda.Pooling
    for ours, theirs in zip(lookup.pool([table], *given), expected, strict=True):
        assert torch.equal(ours, theirs)


def test_the_triton_kernel_equals_the_numba_kernel_in_the_interpreter():
    pytest.importorskip("triton")
    code = "from tests.models.test_mtcnn import compare_kernels; compare_kernels()"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"TRITON_INTERPRET": "1"})
    assert done.returncode == 0


def test_the_triton_kernel_compiles_for_an_h100(tmp_path, monkeypatch):
    """The interpreter checks no types, and the compiler needs no GPU."""
    triton = pytest.importorskip("triton")
    from demur.models.mtcnn import kernel_cuda

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    kernel, pointers = (
        kernel_cuda._pool,
        ["*fp32", "*i32", "*i64", "*fp32", "*fp32", "*i32", "*fp32"],
    )
    types = dict(zip(kernel.arg_names, pointers + ["i32"] * 3 + ["constexpr"] * 5, strict=True))
    fixed = (5, 7, True, kernel_cuda.POSITIONS, kernel_cuda.FILTERS)
    constants = dict(zip(kernel.arg_names[-5:], fixed, strict=True))
    h100 = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    compiled = triton.compile(triton.compiler.ASTSource(kernel, types, constants), h100)
    assert ".target sm_90" in compiled.asm["ptx"]
    assert compiled.asm["cubin"]


def test_the_loss_is_the_papers():
    logits, alpha = torch.randn(6, 4, dtype=torch.float64), 0.3
    p = logits.softmax(1)
    paper = -(1 - p[:, 3]) * (p[:, 0] / (1 - p[:, 3])).log() + alpha * (1 / (1 - p[:, 3])).log()
    close(
        abstention_loss(-logits[:, :3].log_softmax(1)[:, 0], abstention_odds(logits), alpha), paper
    )


def test_the_loss_is_finite_where_abstention_is_certain():
    odds = torch.tensor([-1e4, 1e4], requires_grad=True)
    loss = abstention_loss(torch.ones(2), odds, 0.5)
    loss.sum().backward()
    assert loss.tolist() == [1, 5e3]
    assert odds.grad.tolist() == [0, 0.5]
