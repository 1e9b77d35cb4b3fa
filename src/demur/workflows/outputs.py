"""Files of codes, in the format that their suffix names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from demur.base.writing import TABLE_SUFFIXES, check_suffix, table_writer
from demur.classifier.cases import REPORTS
from demur.corpus.formats.naaccr_writer import naaccr_writer


def is_xml(path: Path) -> bool:
    return check_suffix(path, *TABLE_SUFFIXES, ".xml") == ".xml"


@contextmanager
def codes_writer(
    path: Path, classes: Mapping[str, Collection[str]], inputs: Iterable[Path | str]
) -> Iterator[Callable[[pd.DataFrame], None]]:
    if is_xml(path):
        with naaccr_writer(path, classes, inputs=inputs) as write:
            yield write
    else:
        with table_writer(path, inputs=inputs) as write:
            yield lambda frame: write(_with_reports_joined(frame))


def _with_reports_joined(frame: pd.DataFrame) -> pd.DataFrame:
    if REPORTS not in frame or frame[REPORTS].dtype != object:
        return frame
    return frame.assign(**{REPORTS: frame[REPORTS].map("; ".join).astype("string")})
