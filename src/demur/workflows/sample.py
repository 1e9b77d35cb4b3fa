"""`demur sample`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from demur.abstention.decisions import Reason
from demur.audit.sampling import sample_sizes
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.base.settings import Count, Seed, checked
from demur.base.writing import TABLE_SUFFIXES, check_suffix, write_table
from demur.classifier.classifier import Classifier, load
from demur.classifier.feed import Answered, Feed
from demur.classifier.out_of_sample import recognise
from demur.corpus.column_names import ROLES, ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.text.tokeniser import as_texts
from demur.workflows.data import DataReader, open_texts

_UNCERTIFIED_SIZE = 1000  # for a model without held-out figures
CODED_ONLY = "coded_only"  # a column that marks such a sample, which must not certify a model
_SEEN = "trained on"


@dataclass(frozen=True)
class SampleResult:
    drawn: int
    candidates: int  # reports that could have been drawn
    every: bool
    needed: dict[str, int]  # by task, to be likely to prove its promise
    out: Path
    notes: list[str]

    def __str__(self) -> str:
        kind, command = ("reports", "recertify") if self.every else ("coded reports", "evaluate")
        lines = [
            *self.notes,
            f"Wrote {self.drawn:,} of the {self.candidates:,} {kind} to {self.out}. Have people "
            f"fill in its empty columns, and give it to demur {command}.",
        ]
        if short := [f"{task} {size:,}" for task, size in self.needed.items() if size > self.drawn]:
            lines.append(f"More are likely to be needed to prove the promise: {', '.join(short)}.")
        return "\n".join(lines)


def sample(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    size: int | None = None,
    seed: int = 0,
    every: bool = False,
    device: str = AUTO_DEVICE,
) -> SampleResult:
    """Draw from the reports that get any code, or from `every` one. Nothing shows the codes."""
    check_suffix(out, *TABLE_SUFFIXES)
    size, seed = size if size is None else checked("size", size, Count), checked("seed", seed, Seed)
    classifier = load(model, device)
    outputs = classifier.model.formatter.columns
    if clash := [name for name in columns.keep if find_name(name, outputs)]:
        raise InputError(f"The column '{clash[0]}' can't be kept: the sample must show no codes.")
    reader = open_texts(classifier.model, data, columns)
    rows, shares = _candidates(classifier, reader, every)
    needed = sample_sizes(classifier.model.require_certificate(), shares)
    size = size or max(needed.values(), default=_UNCERTIFIED_SIZE)
    drawn = np.random.default_rng(seed).choice(rows, min(size, len(rows)), replace=False)
    table = pd.concat(frame[frame.index.isin(drawn)] for frame in reader).loc[drawn]
    table = table.drop(columns=ROLES["group"], errors="ignore").rename(columns=ROLES)
    table = table if reader.grouped else table.drop(columns=ROLES["group"])
    blanks = {task: pd.Series(None, table.index, "string") for task in classifier.tasks}
    marker = {} if every else {CODED_ONLY: "yes"}
    write_table([table.assign(**marker, **blanks)], out, inputs=(*reader.files, model))
    return SampleResult(len(drawn), len(rows), every, needed, out, reader.notes())


def _candidates(
    classifier: Classifier, reader: DataReader, every: bool
) -> tuple[np.ndarray, dict[str, float]]:
    """The rows to draw from, less training reports, and the share of them that each task codes."""
    model, rows, flags = classifier.model, [], []

    def answered(frame: pd.DataFrame) -> Answered:
        inference, seen = recognise(model, as_texts(frame["text"]))
        marked = frame.drop(columns="text").assign(**{_SEEN: seen})
        return Answered(marked, inference.summary, inference.decisions)

    for reports, _, decisions in Feed(model, map(answered, reader), drift_check=not every):
        coded = decisions.reasons == Reason.CODED
        wanted = (coded.any(1) | every) & ~reports[_SEEN].to_numpy()
        rows.append(reports.index[wanted])
        flags.append(np.c_[coded, decisions.auto][wanted].sum(0))
    if not (found := np.concatenate(rows)).size:
        raise InputError("There is nothing to draw: each report gets no code, or was trained on.")
    shares = np.sum(flags, axis=0) / len(found)
    return found, dict(zip([*classifier.tasks, "auto"], shares.tolist(), strict=True))
