"""Check the reports against the suites in `expectations/`.

Great Expectations copies failing cells into its results. So it is given only numbers derived from
the reports, and never a text, an id or a label.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from pyarrow.parquet import ParquetFile

from demur.base.errors import InputError
from demur.base.records import to_plain
from demur.base.writing import write_json
from demur.corpus.labels import unify
from demur.corpus.table import BATCH_ROWS
from demur.oncology.code_column import malformed
from demur.pipeline import work
from demur.pipeline.params import Params

SUITES = Path("expectations")
ROWS_NAMED = 20


@dataclass(frozen=True)
class ExpectationResult:
    suite: str
    subject: str
    expectation: str
    description: str | None
    success: bool
    rows: list[int]  # that fail, by their number in the user's file

    def __str__(self) -> str:
        rows = self.rows
        more = f" and {len(rows) - ROWS_NAMED:,} more" if len(rows) > ROWS_NAMED else ""
        where = f" at rows {', '.join(map(str, rows[:ROWS_NAMED]))}{more}" if rows else ""
        return f'For {self.subject}, "{self.description}" ({self.expectation}) fails{where}.'


def main(params: Params) -> str:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("derived").add_dataframe_asset("derived")
    definition, results = asset.add_batch_definition_whole_dataframe("all"), []
    for name, subject, frame in _derive(list(work.class_counts()), params.validate.sections):
        suite = gx.ExpectationSuite(**json.loads((SUITES / f"{name}.json").read_bytes()))
        checked = definition.get_batch({"dataframe": frame}).validate(
            suite, result_format="COMPLETE", expectation_parameters=to_plain(params.validate)
        )
        results += [
            ExpectationResult(
                name,
                subject,
                each.expectation_config.type,
                each.expectation_config.description,
                bool(each.success),
                [int(row) for row in each.result.get("unexpected_index_list", [])],
            )
            for each in checked.results
            if each.expectation_config
        ]
    write_json(results, work.VALIDATION)
    if failures := [str(result) for result in results if not result.success]:
        raise InputError("The reports fail validation. " + " ".join(failures))
    return f"All {len(results)} expectations are met."


def _derive(
    tasks: Sequence[str], sections: Sequence[str]
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """(suite, what it is about, columns), indexed by the reports' numbers in their file."""
    parts, found = [], []
    for file in (work.TRAIN, work.TEST):
        for arrow in ParquetFile(file).iter_batches(BATCH_ROWS):
            batch = arrow.to_pandas().set_index(work.SOURCE_ROW).rename_axis(None)
            text = batch["text"].str.replace(r"\s+", " ", regex=True).str.strip()
            present = {each: text.str.contains(each, case=False, regex=False) for each in sections}
            found.append(pd.DataFrame(present, batch.index))
            parts.append(batch.assign(text=text.str.len()))
    table = pd.concat(parts).sort_index()
    yield "reports", "the reports", _report_columns(table["id"], table["text"].astype(int))
    for section, has in pd.concat(found).sort_index().items():
        yield "sections", f"the section '{section}'", has.astype(bool).to_frame("has_section")
    for task in tasks:
        labels = unify(table[task], task).dropna()
        classes = pd.Series(pd.factorize(labels)[0], labels.index)
        columns = {
            "class_number": classes,
            "class_reports": classes.map(classes.value_counts()),
            "well_formed": ~labels.isin(malformed(labels.value_counts().to_dict(), task)),
        }
        yield "labels", f"the task '{task}'", pd.DataFrame(columns)


def _report_columns(ids: pd.Series, lengths: pd.Series) -> pd.DataFrame:
    """A column is left out if no report has a value for it, as when the wrong one was named."""
    numbers = pd.factorize(ids.mask(ids == ""))[0]
    columns = {
        "id_number": np.where(numbers < 0, np.nan, numbers),
        "has_text": lengths > 0,
        "characters": lengths.where(lengths > 0),
    }
    return pd.DataFrame(columns, ids.index).dropna(axis="columns", how="all")
