"""The HL7 and FHIR files of one call as one table, since a report's versions may be in any."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from demur.base.errors import InputError
from demur.corpus.feed.accessions import COLUMNS, KEY_PARTS, Accessions
from demur.corpus.feed.spool import Spool, open_spool
from demur.corpus.formats.fhir import FhirReader, is_fhir
from demur.corpus.formats.hl7.messages import is_hl7
from demur.corpus.formats.hl7.results import Hl7Reader
from demur.corpus.formats.streams import plain_errors
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Record, Source, Table, from_records


@dataclass(frozen=True)
class MessageFile:
    source: Source
    is_fhir: bool
    place: str = ""  # in a folder, which stands for its name


@dataclass(frozen=True)
class MessageInput:
    """A file or a folder of DATA. A folder may also have reports that are plain text."""

    path: Path
    contents: Callable[[ReadLog], Iterator[MessageFile | Record]]


def message_file(source: Source, head: bytes, place: str = "") -> MessageFile | None:
    """None if `head`, the start of the file, is neither HL7 nor FHIR."""
    fhir = is_fhir(head)
    return MessageFile(source, fhir, place) if fhir or is_hl7(head) else None


def open_messages(inputs: Sequence[MessageInput]) -> Table:
    table = from_records(inputs[0].path, COLUMNS, partial(_reports, inputs))
    return Table(table.path, COLUMNS, table.read, key_parts=KEY_PARTS)


def read_messages_into(
    accessions: Accessions, inputs: Sequence[MessageInput], spool: Spool, log: ReadLog
) -> Iterator[Record]:
    """Yields the reports that are plain text, and so need no merging."""
    hl7, fhir = Hl7Reader(accessions, log), FhirReader(accessions, spool, log)
    for each in inputs:
        log.path = each.path
        for found in each.contents(log):
            if isinstance(found, MessageFile):
                _read(fhir if found.is_fhir else hl7, found, log)
            else:
                yield found
    hl7.finish()
    fhir.finish()


def _reports(inputs: Sequence[MessageInput], log: ReadLog) -> Iterator[Record]:
    with open_spool() as spool:
        accessions = Accessions(spool, log)
        yield from read_messages_into(accessions, inputs, spool, log)
        yield from accessions.reports()


def _read(reader: Hl7Reader | FhirReader, file: MessageFile, log: ReadLog) -> None:
    try:
        with plain_errors(file.source):
            reader.read(file.source, file.place and f"{file.place}, ")
    except InputError as error:
        name = str(file.source.path)
        if not file.place or name not in str(error):
            raise
        log.refuse(file.place, f"can't be read: {str(error).replace(name, 'the file').rstrip('.')}")
