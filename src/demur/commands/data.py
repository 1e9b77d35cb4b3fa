"""Commands that need no model."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from demur.corpus import check as checking
from demur.corpus.reader import Layout, Reader
from demur.corpus.synthetic import generate
from demur.writing import write_table


class Reports(Reader):
    """A reader that shows its progress, and says at the end what it could not use."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        with tqdm(desc=self.path.name, unit=" reports", delay=2, leave=False, disable=None) as bar:
            for batch in super().__iter__():
                yield batch
                bar.update(len(batch))

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *filter(None, [self.layout.labels]))

    def training_remarks(self) -> list[str]:
        alone = "Note: with no group column, each text counts as a different person's."
        return self.remarks() + [alone] * (not self.grouped)

    def remarks(self) -> list[str]:
        ledger = self.ledger
        counts = {
            **ledger.notes,
            "reports have no row in the labels file": ledger.unmatched_reports,
            "rows of labels match no report": ledger.unmatched_labels,
            "reports have rows of labels that disagree": ledger.ambiguous,
        }
        return [f"Note: {count:,} {what}" for what, count in counts.items() if count]


def demo(count: int, out: Path, seed: int = 0) -> list[str]:
    def batches() -> Iterator[pd.DataFrame]:
        with tqdm(total=count, unit=" reports", delay=2, leave=False, disable=None) as bar:
            for batch in generate(count, seed):
                yield batch
                bar.update(len(batch))

    write_table(batches(), out)
    return [f"Wrote {count:,} synthetic reports to {out}."]


def check(data: Path, layout: Layout, out: Path | None = None) -> list[str]:
    reports = Reports(data, layout, lenient=True)
    findings = checking.check(reports)
    if out:
        write_table(findings.table(), out, inputs=reports.files)
    return [findings.summary()]
