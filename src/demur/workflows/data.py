"""Commands that need no model."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from demur.base.writing import write_table
from demur.corpus import check as checking
from demur.corpus.reader import ColumnNames
from demur.corpus.synthetic import generate
from demur.workflows.reports import Reports


def demo(count: int, out: Path, seed: int = 0) -> list[str]:
    def batches() -> Iterator[pd.DataFrame]:
        with tqdm(total=count, unit=" reports", delay=2, leave=False, disable=None) as bar:
            for batch in generate(count, seed):
                yield batch
                bar.update(len(batch))

    write_table(batches(), out)
    return [f"Wrote {count:,} synthetic reports to {out}."]


def check(data: Path, layout: ColumnNames, out: Path | None = None) -> list[str]:
    reports = Reports(data, layout, lenient=True)
    findings = checking.check(reports)
    if out:
        write_table(findings.table(), out, inputs=reports.files)
    return [findings.summary(), *reports.unused()]
