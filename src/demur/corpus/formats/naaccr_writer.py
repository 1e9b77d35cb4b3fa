"""Codes as NAACCR XML: a Tumor for each row, under one Patient for each patient."""

import datetime
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.sax.saxutils import escape

import pandas as pd

from demur.base.errors import InputError
from demur.base.files import replacing
from demur.base.writing import check_suffix
from demur.corpus.formats.naaccr_items import ItemMapper, Items, patient_number

MAX_TUMOUR_NUMBER = 99  # tumorRecordNumber has two digits

# Record type A, a full abstract: the pathology and text items belong to no shorter type.
_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<NaaccrData xmlns="http://naaccr.org/naaccrxml"
  baseDictionaryUri="http://naaccr.org/naaccrxml/naaccr-dictionary-250.xml"
  recordType="A" specificationVersion="1.8" timeGenerated="{time}">
  <Item naaccrId="recordType">A</Item>
  <Item naaccrId="naaccrRecordVersion">250</Item>
"""
_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_TEXT_COLUMNS = ("id", "patient_id", "date")


@contextmanager
def naaccr_writer(
    path: Path | str, tasks: Mapping[str, Collection[str]], *, inputs: Iterable[Path | str] = ()
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Like `table_writer`. `tasks` has the classes of each of the model's tasks.

    A frame has `id`, a column for each task, `auto` and `model_id`. It may have `patient_id`,
    `date` and, if a row is a case, `reports`: a list of its reports' ids.
    """
    check_suffix(path, ".xml")
    mapper = ItemMapper(tasks)
    with (
        replacing(path, inputs=inputs) as draft,
        tempfile.TemporaryFile(dir=draft.parent) as spool,
    ):
        tumours = _TumourSpool(spool)

        def write(frame: pd.DataFrame) -> None:
            for row in _rows(frame):
                try:
                    tumours.add(row.get("patient_id"), mapper.tumour_items(row))
                except ValueError as error:
                    raise InputError(
                        f"{path} can't hold row {tumours.count + 1:,}, which {error}: "
                        "write .csv or .parquet."
                    ) from None

        yield write
        with draft.open("wb") as file:
            now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
            file.write(_HEAD.format(time=now).encode())
            file.writelines(tumours.patients())
            file.write(b"</NaaccrData>\n")


class _TumourSpool:
    """Keeps the Tumor elements on disk, since a patient's last may come in any batch."""

    def __init__(self, file: IO[bytes]) -> None:
        self.count = 0
        self._file = file
        # Each element's offset and size, by patient. A row without one is filed under its number.
        self._places: dict[str | int, list[tuple[int, int]]] = {}

    def add(self, patient_id: str | None, items: Items) -> None:
        places = self._places.setdefault(patient_id or self.count, [])
        if len(places) < MAX_TUMOUR_NUMBER:
            items = {"tumorRecordNumber": f"{len(places) + 1:02d}"} | items
        element = f"    <Tumor>\n{_item_elements(items, depth=3)}    </Tumor>\n".encode()
        places.append((self._file.tell(), len(element)))
        self._file.write(element)
        self.count += 1

    def patients(self) -> Iterator[bytes]:
        taken = {key for key in self._places if isinstance(key, str) and key == patient_number(key)}
        for key, places in self._places.items():
            number = patient_number(key) if isinstance(key, str) else None
            items = {}
            # With zeros added, the ids 7 and 007 would be one patient.
            if number and (number == key or number not in taken):
                items["patientIdNumber"] = number
                taken.add(number)
            yield f"  <Patient>\n{_item_elements(items, depth=2)}".encode()
            for offset, size in places:
                self._file.seek(offset)
                yield self._file.read(size)
            yield b"  </Patient>\n"


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    frame = frame.astype({name: "string" for name in _TEXT_COLUMNS if name in frame})
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _item_elements(items: Items, depth: int) -> str:
    indent = "  " * depth
    elements = "".join(
        f'{indent}<Item naaccrId="{name}">{escape(value)}</Item>\n' for name, value in items.items()
    )
    if _FORBIDDEN.search(elements):
        raise ValueError("has a control character in an id or a code")
    return elements
