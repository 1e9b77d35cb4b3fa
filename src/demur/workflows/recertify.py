"""`demur recertify`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from demur.abstention.certificate import Certificate
from demur.abstention.held_out import HeldOut
from demur.audit.independence import are_own_codes
from demur.base.errors import InputError
from demur.base.files import check_folder
from demur.classifier.classifier import Classifier, load
from demur.classifier.model import Model
from demur.classifier.out_of_sample import recognise
from demur.classifier.storage import MANIFEST, save_model
from demur.classifier.training_set import HOLD, cases_of, number_labels
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Data
from demur.corpus.splits import patients_of
from demur.corpus.synthetic import is_synthetic
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.text.corpus import CorpusBuilder
from demur.text.near_duplicates import number_copies
from demur.text.tokeniser import as_texts
from demur.workflows.data import MACHINE_LABELS, DataReader, left_out_notes, open_labelled
from demur.workflows.sample import CODED_ONLY
from demur.workflows.train import TrainResult


@dataclass(frozen=True)
class RecertifyResult:
    saved: TrainResult
    lost: list[str]  # the tasks that the former certificate coded, and this one does not

    @property
    def failed(self) -> bool:
        return bool(self.lost)

    def __str__(self) -> str:
        lost = f"\nThese reports do not prove the promise for {', '.join(self.lost)}."
        return str(self.saved) + lost * self.failed


def recertify(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    device: str = AUTO_DEVICE,
    holds: str | None = None,
    valid_pairs: str | None = None,
) -> RecertifyResult:
    """Fit the head and gates and certify the alphas on these reports alone. The weights stay."""
    classifier = load(model, device, holds=holds, valid_pairs=valid_pairs)
    former = classifier.model.require_certificate()
    if (mode := classifier.model.settings.mode) != "held_out":
        raise InputError(f"A model of the mode {mode} has no bound to renew: train it again.")
    reader = open_labelled(classifier.model, data, columns)
    if reader.has_column(CODED_ONLY):
        raise InputError(
            "This sample has only reports that the model codes, so it can't certify the others. "
            "Draw one with demur sample --all."
        )
    inputs = (*reader.files, model)
    check_folder(out, marker=MANIFEST, inputs=inputs)
    held_out, synthetic = _held_out(classifier.model, reader)
    if reader.has_machine_labels or _copies_codes(former, held_out):
        raise InputError(MACHINE_LABELS)
    renewed = Classifier.from_model(replace(classifier.model, synthetic=synthetic))
    renewed.held_out = held_out
    certificate = renewed.tune().model.require_certificate()
    save_model(renewed.model, out, inputs)
    notes = reader.notes() + left_out_notes(reader.log.read - len(held_out))
    for task, labels in zip(classifier.tasks, held_out.labels.T, strict=True):
        notes += [f"Note: no report has a label for {task}."] * bool(labels.max() < 0)
    notes.append("Note: these reports chose the thresholds, so audit the new model on others.")
    lost = [
        task
        for task in classifier.tasks
        if former.results[task].threshold and not certificate.results[task].threshold
    ]
    if getattr(former.screening, "kept", None) and not getattr(certificate.screening, "kept", None):
        lost.append("keeping reportable reports")
    return RecertifyResult(TrainResult(certificate, synthetic, out, notes), lost)


def _held_out(model: Model, reader: DataReader) -> tuple[HeldOut, bool]:
    """For the reports that the model did not train on; and whether any data is synthetic."""
    builder, tables, embedded = CorpusBuilder(), [], list[torch.Tensor]()
    for frame in reader:
        texts = as_texts(frame["text"])
        inference, seen = recognise(model, texts)
        new = inference.take(np.flatnonzero(~seen))
        builder.add(texts.filter(~seen), new.tokenised)
        embedded += [model.encoder.embed(texts.filter(~seen).to_pylist())] if model.encoder else []
        tables.append(frame[~seen].drop(columns="text").assign(**{HOLD: new.text_holds}))
    table, corpus = pd.concat(tables, ignore_index=True), builder.build()
    if table.empty:
        raise InputError("The model trained on all these reports, so they can't certify it.")
    labels = number_labels(table, model.class_names)[0]
    patients = patients_of(table["group"], number_copies(corpus))
    patients, cases = cases_of(table, model.class_names, labels, patients)
    tokens = corpus.encode(model.predictor.network.vocabulary, np.arange(len(table)))
    embeddings = torch.cat(embedded) if embedded else None
    held_out = replace(model.predictor.held_out(tokens, labels, patients, embeddings), cases=cases)
    synthetic = model.synthetic or is_synthetic(table)
    return model.holds.apply(held_out, table[HOLD].to_numpy()), synthetic


def _copies_codes(certificate: Certificate, held_out: HeldOut) -> bool:
    decisions = certificate.policy.decide(held_out)
    return are_own_codes(certificate, held_out.guesses, decisions, held_out.labels)
