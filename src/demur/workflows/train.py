"""`demur train`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.distributed as dist

from demur.abstention.certificate import Certificate
from demur.base.files import check_folder
from demur.classifier.classifier import Classifier
from demur.classifier.storage import MANIFEST, save_model
from demur.corpus.column_names import ColumnNames
from demur.models.mtcnn.checkpoint import discard
from demur.models.mtcnn.device import choose_device
from demur.workflows.data import DataReader


@dataclass(frozen=True)
class TrainResult:
    certificate: Certificate
    synthetic: bool
    out: Path
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        label = " (synthetic data)" if self.synthetic else ""
        saved = f"Saved the model {self.certificate.model_id} in {self.out}{label}."
        results = [f"  {name}: {result}" for name, result in self.certificate.results.items()]
        return "\n".join([*self.notes, saved, *results])


def train(
    classifier: Classifier, data: Path, columns: ColumnNames, out: Path
) -> TrainResult | None:
    """Under `torchrun`, only the first process saves the model and has a result."""
    reader = DataReader(data, columns)
    check_folder(out, marker=MANIFEST, inputs=reader.files)  # now, not after an hour's work
    resume = out.resolve().with_name(f".{out.resolve().name}.unfinished")
    with _torchrun(classifier.settings.device) as rank:
        classifier.train(reader, reader.tasks, resume=resume, columns=columns)
    if rank:
        return None
    model = classifier.tune().model
    save_model(model, out, reader.files)
    discard(resume)
    return TrainResult(model.require_certificate(), model.synthetic, out, reader.training_notes())


@contextmanager
def _torchrun(device: str) -> Iterator[int]:
    """Join the other processes, if `torchrun` started this one. Yields its rank."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0
        return
    on_gpu = choose_device(device).type == "cuda"
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield dist.get_rank()
    finally:
        dist.destroy_process_group()
