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
from demur.corpus.reader import Data
from demur.models.mtcnn.checkpoint import discard
from demur.models.mtcnn.device import choose_device
from demur.oncology.code_column import dismissal_class
from demur.oncology.fields import REPORTABLE, tasks_for
from demur.workflows.data import open_for_training

MANY_HELD = 0.25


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
        if screening := self.certificate.screening:
            results.append(f"  screen: {screening}")
        if for_cases := self.certificate.for_cases:
            results.append(f"On {for_cases.cases:,} held-out cases:")
            for name, result in for_cases.results.items():
                results.append(f"  {name}: {result}".replace("held-out reports", "them"))
        return "\n".join([*self.notes, saved, *results])


def train(
    classifier: Classifier, data: Data, columns: ColumnNames, out: Path
) -> TrainResult | None:
    """Under `torchrun`, only the first process saves the model and has a result."""
    reader = open_for_training(data, columns)
    check_folder(out, marker=MANIFEST, inputs=reader.files)  # now, not after an hour's work
    resume = out.resolve().with_name(f".{out.resolve().name}.unfinished")
    with _torchrun(classifier.settings.device) as rank:
        classifier.train(reader, reader.tasks, resume=resume, columns=columns)
    if rank:
        return None
    model = classifier.tune().model
    save_model(model, out, reader.files)
    discard(resume)
    notes = reader.training_notes() + holds_notes(classifier)
    return TrainResult(model.require_certificate(), model.synthetic, out, notes)


def holds_notes(classifier: Classifier) -> list[str]:
    """How many reports that have codes are held. Most are, if the cues are in another language."""
    held_out, model, notes = classifier.held_out, classifier.model, []
    dismissal = dismissal_class(model.class_names)
    if not dismissal and tasks_for([REPORTABLE], classifier.tasks):
        notes.append(f"Note: nothing is dismissed, since {REPORTABLE} lacks the labels yes and no.")
    if held_out is not None and model.holds.screener:
        wanted = held_out.labels[:, dismissal[0]] != dismissal[1] if dismissal else slice(None)
        share = held_out.held[wanted].any(1).mean()
        advice = " The built-in cues are English; see --holds." * bool(share > MANY_HELD)
        notes.append(f"Note: the holds take {share:.1%} of the reports that have codes.{advice}")
    return notes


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
