"""CUDA gives the CPU's results. Without a GPU, a stand-in at least finds misplaced tensors."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import demur
from demur.base.neighbours import nearest
from demur.classifier.arguments import as_reports, in_batches
from demur.classifier.remedy import Remedy
from demur.corpus.column_names import ColumnNames
from demur.diagnosis.settings import DiagnosisSettings
from demur.topology.dtm import dtm
from demur.topology.settings import TopologySettings
from demur.workflows.diagnose import diagnose
from demur.workflows.topology import topology
from tests.tickets import TINY, tickets

DEVICES = ("cuda", "cpu")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@needs_gpu
@pytest.mark.parametrize("settings", [{"mode": "joint"}, {"networks": 2}])
def test_training(settings, tmp_path):
    few = tickets(200, seed=0)
    batches = in_batches(as_reports(few.text, few[["team", "topic"]]))
    remedy = Remedy("topic", related=lambda a, b, site: a[0] == b[0], credit=0.3)
    # The two devices draw different dropout masks.
    settings = TINY | settings | {"dropout": 0, "epochs": 1, "folds": 2, "batch_size": 50}
    on_gpu, on_cpu = (
        demur.Classifier(device=device, **settings)
        .train(batches, ["team", "topic"], remedy=remedy, resume=tmp_path)
        .probabilities(few.text, "topic")
        for device in DEVICES
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01)


@needs_gpu
def test_predictions_and_explanations(model, fresh):
    on_gpu, on_cpu = (demur.load(model, device) for device in DEVICES)
    assert on_gpu.model.predictor.network.bias.is_cuda
    pd.testing.assert_frame_equal(on_gpu.predict(fresh.text), on_cpu.predict(fresh.text), atol=1e-3)
    ours, expected = on_gpu.explain(fresh.text, "topic"), on_cpu.explain(fresh.text, "topic")
    np.testing.assert_allclose(ours.scores, expected.scores, atol=1e-3)
    assert ours[0].phrases[0].text == expected[0].phrases[0].text


@needs_gpu
def test_analyses(model, data, read, tmp_path):
    for device in DEVICES:
        given = (model, data, ColumnNames())
        diagnose(*given, tmp_path / device / "causes", DiagnosisSettings("topic"), device=device)
        topology(*given, tmp_path / device / "graph", TopologySettings("topic"), data, device)
    causes = [read(tmp_path / device / "causes/causes.csv") for device in DEVICES]
    assert dict(causes[0][["id", "cause"]].values) == dict(causes[1][["id", "cause"]].values)
    keywords = [read(tmp_path / device / "graph/keywords.csv") for device in DEVICES]
    assert len({frozenset(each.word[each["rank"] == "1"]) for each in keywords}) == 1


@needs_gpu
def test_neighbours_and_dtm():
    torch.manual_seed(0)
    queries, points, counts = torch.randn(70, 9), torch.randn(400, 9), torch.rand(3, 400)
    squares, rows = nearest(queries.to("cuda"), points.to("cuda"), 5)
    torch.testing.assert_close((squares.cpu(), rows.cpu()), nearest(queries, points, 5))
    on_gpu = dtm(queries.to("cuda"), points.to("cuda"), counts)
    np.testing.assert_allclose(on_gpu, dtm(queries, points, counts), rtol=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the tests above have a real one")
def test_all_of_these_pass_on_a_pretend_gpu():
    pytest.importorskip("triton")
    command = [sys.executable, "-m", "pytest", "-p", "tests.pretend_gpu", __file__]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "5 passed, 1 skipped" in done.stdout, done.stdout
