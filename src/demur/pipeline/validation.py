"""Great Expectations, run on numbers derived from the reports.

It copies failing cells into its results, so it is never shown a text, an id or a label.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from demur.base.errors import InputError
from demur.base.writing import write_json
from demur.corpus.reader import ColumnNames, Reader
from demur.oncology.codes import malformed, unify
from demur.pipeline.ingest import ROW
from demur.pipeline.params import Validate

ROWS_NAMED = 20


def validate(
    files: Iterable[Path], tasks: Sequence[str], settings: Validate, suites: Path, out: Path
) -> list[str]:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("derived").add_dataframe_asset("derived")
    definition, results = asset.add_batch_definition_whole_dataframe("all"), []
    for name, subject, frame in _derive(files, tasks, settings.sections):
        suite = gx.ExpectationSuite(
            **json.loads((suites / f"{name}.json").read_text(encoding="utf-8"))
        )
        batch = definition.get_batch({"dataframe": frame})
        checked = batch.validate(
            suite, result_format="COMPLETE", expectation_parameters=settings.model_dump()
        )
        results += [
            {
                "suite": name,
                "subject": subject,
                "expectation": each.expectation_config.type,
                "description": each.expectation_config.description,
                "success": bool(each.success),
                "rows": [int(row) for row in each.result.get("unexpected_index_list", [])],
            }
            for each in checked.results
            if each.expectation_config
        ]
    write_json(results, out)
    if failures := [_describe(result) for result in results if not result["success"]]:
        raise InputError("The reports fail validation. " + " ".join(failures))
    return [f"All {len(results)} expectations are met."]


def _derive(
    files: Iterable[Path], tasks: Sequence[str], sections: Sequence[str]
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """(suite, what it is about, columns), indexed by the reports' numbers in their file."""
    parts, found = [], []
    for file in files:
        for batch in Reader(file, ColumnNames(tasks=tuple(tasks), keep=(ROW,))):
            batch = batch.set_index(batch[ROW].astype(int).rename(None))
            text = batch["text"].str.replace(r"\s+", " ", regex=True).str.strip()
            found.append(
                pd.DataFrame(
                    {s: text.str.contains(s, case=False, regex=False) for s in sections},
                    batch.index,
                )
            )
            parts.append(batch.assign(text=text.str.len()))
    table = pd.concat(parts).sort_index()
    ids, length = pd.factorize(table["id"].mask(table["id"] == ""))[0], table["text"].astype(int)
    columns = {
        "id_number": np.where(ids < 0, np.nan, ids),
        "has_text": length > 0,
        "characters": length.where(length > 0),
    }
    yield "reports", "the reports", pd.DataFrame(columns, table.index)
    for section, present in pd.concat(found).sort_index().items():
        yield "sections", f"the section '{section}'", present.astype(bool).to_frame("has_section")
    for task in tasks:
        labels = unify(table[task], task).dropna()
        classes = pd.Series(pd.factorize(labels)[0], labels.index)
        columns = {
            "class_number": classes,
            "class_reports": classes.map(classes.value_counts()),
            "well_formed": ~labels.isin(malformed(labels.value_counts().to_dict(), task)),
        }
        yield "labels", f"the task '{task}'", pd.DataFrame(columns)


def _describe(result: dict[str, Any]) -> str:
    rows = result["rows"]
    more = f" and {len(rows) - ROWS_NAMED:,} more" if len(rows) > ROWS_NAMED else ""
    where = f" at rows {', '.join(map(str, rows[:ROWS_NAMED]))}{more}" if rows else ""
    return 'For {subject}, "{description}" ({expectation}) fails'.format(**result) + f"{where}."
