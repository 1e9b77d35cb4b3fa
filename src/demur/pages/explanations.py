"""A page of single explanations: the paper's Figure 1, for each report."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from demur.base.errors import InputError
from demur.base.files import replacing
from demur.classifier.explanations import Explanation, Explanations
from demur.classifier.model import Model
from demur.pages.rendering import TEMPLATES

MOST_REPORTS = 5000


def write_explanations(
    batches: Iterable[tuple[pd.Series, Explanations]],
    model: Model,
    task: str,
    out: Path,
    top: int,
    inputs: Iterable[Path],
) -> None:
    held: list[tuple[pd.Series, Explanations]] = []
    for batch in batches:
        held.append(batch)
        if sum(len(ids) for ids, _ in held) > MOST_REPORTS:
            raise InputError(
                f"A page holds at most {MOST_REPORTS:,} reports: write a .parquet file."
            )

    def reports() -> Iterator[tuple[str, Explanation]]:
        for ids, explanations in held:
            yield from ((name, explanations[index]) for index, name in enumerate(ids))

    page = TEMPLATES.get_template("local.html").stream(
        reports=reports(), model=model, task=task, top=top
    )
    with replacing(out, inputs=inputs) as draft:
        page.dump(str(draft), encoding="utf-8")
