"""The demo corpus: synthetic pathology reports with planted causes of error."""

import random
from collections.abc import Iterator

import pandas as pd

from demur.base.settings import Count, checked
from demur.corpus.synthetic.cases import draw_cases
from demur.corpus.synthetic.writer import Writer

BATCH = 4096
COLUMNS = [
    "id",
    "patient_id",
    "text",
    "site",
    "subsite",
    "histology",
    "laterality",
    "behavior",
    "planted_cause",
]
_ID = r"SYN-?\d+-[RAT]\d+$"  # a report of `generate`, or an accession or tumour of the feed


def generate(n: int, seed: int = 0) -> Iterator[pd.DataFrame]:
    """Yield `n` reports in batches. A smaller `n` gives the first rows of a larger one."""
    n = checked("The number of reports", n, Count)
    # Two streams, so that rewording a phrase leaves the labels as they were.
    cases = draw_cases(random.Random(f"cases {seed}"))
    writer = Writer(random.Random(f"words {seed}"))
    for start in range(0, n, BATCH):
        numbers = range(start, min(start + BATCH, n))
        # Ids carry the seed, so that corpora of different seeds share no report or patient.
        rows = [
            (
                f"SYN{seed}-R{number + 1:07d}",
                f"SYN{seed}-P{tumour.patient:07d}",
                writer.write(tumour, statement),
                tumour.site.code,
                tumour.subsite,
                tumour.histology,
                tumour.laterality,
                tumour.behavior,
                statement.cause,
            )
            for number, (tumour, statement) in zip(numbers, cases, strict=False)
        ]
        yield pd.DataFrame(rows, columns=COLUMNS, index=numbers, dtype="string")


def is_synthetic(reports: pd.DataFrame) -> bool:
    """Whether the reports came from here, so that what is made from them can say so."""
    return "id" in reports and bool(reports["id"][:1].astype(str).str.match(_ID).any())
