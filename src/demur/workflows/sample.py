"""`demur sample`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from demur.abstention.decisions import Reason
from demur.audit.sampling import sample_sizes
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.base.settings import Count, Seed, checked
from demur.base.writing import check_suffix, write_table
from demur.classifier.classifier import Classifier, load
from demur.corpus.column_names import ROLES, ColumnNames
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.text.tokeniser import as_texts, tokenise
from demur.workflows.data import DataReader, open_texts

_UNCERTIFIED_SIZE = 1000  # for a model without held-out figures
_SEEN = "trained on"


@dataclass(frozen=True)
class SampleResult:
    drawn: int
    coded: int  # reports that could have been drawn
    needed: dict[str, int]  # by task, to be likely to prove its promise
    out: Path
    notes: list[str]

    def __str__(self) -> str:
        lines = [
            *self.notes,
            f"Wrote {self.drawn:,} of the {self.coded:,} coded reports to {self.out}. Have people "
            "fill in its empty columns, and give it to demur evaluate.",
        ]
        if short := [f"{task} {size:,}" for task, size in self.needed.items() if size > self.drawn]:
            lines.append(f"More are likely to be needed to prove the promise: {', '.join(short)}.")
        return "\n".join(lines)


def sample(
    model: Path,
    data: Path,
    columns: ColumnNames,
    out: Path,
    size: int | None = None,
    seed: int = 0,
    device: str = AUTO_DEVICE,
) -> SampleResult:
    """Draw from the reports that get any code. Neither a cell nor the order shows the codes."""
    check_suffix(out, ".csv", ".parquet")
    size, seed = size if size is None else checked("size", size, Count), checked("seed", seed, Seed)
    classifier = load(model, device)
    outputs = list(classifier.predict([]))
    if clash := [name for name in columns.keep if find_name(name, outputs)]:
        raise InputError(f"The column '{clash[0]}' can't be kept: the sample must show no codes.")
    reader = open_texts(classifier.model, data, columns)
    rows, shares = _coded_rows(classifier, reader)
    needed = sample_sizes(classifier.model.require_certificate(), shares)
    size = size or max(needed.values(), default=_UNCERTIFIED_SIZE)
    drawn = np.random.default_rng(seed).choice(rows, min(size, len(rows)), replace=False)
    table = pd.concat(frame[frame.index.isin(drawn)] for frame in reader).loc[drawn]
    table = table.drop(columns=ROLES["group"], errors="ignore").rename(columns=ROLES)
    table = table if reader.grouped else table.drop(columns=ROLES["group"])
    blanks = {task: pd.Series(None, table.index, "string") for task in classifier.tasks}
    write_table([table.assign(**blanks)], out, inputs=(*reader.files, model))
    return SampleResult(len(drawn), len(rows), needed, out, reader.notes())


def _coded_rows(classifier: Classifier, reader: DataReader) -> tuple[np.ndarray, dict[str, float]]:
    """Those that the model did not train on, and the share of them that each task codes."""
    model, rows, flags = classifier.model, [], []

    def marked() -> Iterator[pd.DataFrame]:
        for frame in reader:
            texts = as_texts(frame["text"])
            seen = model.trained_on.match(texts, tokenise(texts, model.settings.max_tokens))
            yield frame.assign(**{_SEEN: seen})

    for reports, _, decisions in classifier.feed(marked()):
        coded = decisions.reasons == Reason.CODED
        wanted = coded.any(1) & ~reports[_SEEN].to_numpy()
        rows.append(reports.index[wanted])
        flags.append(np.c_[coded, decisions.auto][wanted].sum(0))
    if not (found := np.concatenate(rows)).size:
        raise InputError(
            "The model codes none of these reports, apart from any that it trained on."
        )
    shares = np.sum(flags, axis=0) / len(found)
    return found, dict(zip([*classifier.tasks, "auto"], shares.tolist(), strict=True))
