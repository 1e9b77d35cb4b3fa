"""HL7 and FHIR messages, merged with those that earlier files brought for the same accession."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import select

from demur.corpus.feed.accessions import Accessions
from demur.corpus.feed.merging import MergedReport, merge
from demur.corpus.feed.sections import report_text
from demur.corpus.feed.spool import Spool, open_spool
from demur.corpus.feed.versions import Order, Patient, Row, Status, Version
from demur.corpus.formats.feeds import MessageInput, read_messages_into
from demur.corpus.patient_names import mask_names
from demur.corpus.read_log import ReadLog
from demur.desk.arrivals import Arrival, MessageThread, tidy
from demur.desk.folder import Desk
from demur.desk.store.schema import messages, reports

_LOOKUP = 500  # accessions a query
_Key = tuple[str, str]  # the accession and the laboratory
_Stored = dict[str, Any]  # by digest, a version's content, or None if it was dropped


class _Threads(Accessions):
    """Keeps each accession's versions unmerged, since the desk may have earlier ones."""

    def __init__(self, desk: Desk, spool: Spool, log: ReadLog) -> None:
        super().__init__(spool, log)
        self.desk, self.spool = desk, spool
        self.positions: dict[_Key, list[int]] = {}

    def add(self, version: Version) -> None:
        # A message's own id need not be unique, so without an accession only a resend is known.
        texts = (row.text for order in version.orders for row in order.rows)
        name = version.accession or (
            f"{version.message_id}#{self.desk.digest(version.patient.id, *texts)[:8]}"
        )
        named = tidy(Arrival(name, "", "", version.laboratory, "", ""))
        position = self.spool.put(json.dumps(_numbered(version, 0)))
        self.positions.setdefault((named.id, named.laboratory), []).append(position)


def message_arrivals(desk: Desk, inputs: Sequence[MessageInput], log: ReadLog) -> Iterator[Arrival]:
    """Each report that the files name, in the state that all its messages leave it in."""
    with open_spool() as spool:
        threads = _Threads(desk, spool, log)
        for plain in read_messages_into(threads, inputs, spool, log):
            yield tidy(Arrival(plain["id"] or "", "", "", "", "", plain["text"] or ""))
        keys = iter(threads.positions)
        while chunk := list(islice(keys, _LOOKUP)):
            stored = _stored_messages(desk, chunk)
            for key in chunk:
                contents = map(spool.get, threads.positions[key])
                sent = {desk.digest(content): json.loads(content) for content in contents}
                yield from _merged(key, stored.get(key, {}), sent)


def _stored_messages(desk: Desk, keys: Sequence[_Key]) -> dict[_Key, _Stored]:
    columns = reports.c.sent_id, reports.c.laboratory, messages.c.digest, messages.c.content
    query = select(*columns).join(messages).where(reports.c.sent_id.in_({key[0] for key in keys}))
    found: dict[_Key, _Stored] = {}
    with desk.reading() as db:
        for accession, laboratory, digest, content in db.execute(query.order_by("position")):
            found.setdefault((accession, laboratory), {})[digest] = content
    return found


def _merged(key: _Key, stored: _Stored, sent: _Stored) -> Iterator[Arrival]:
    entries = [(digest, content) for digest, content in (stored | sent).items() if content]
    versions = [_numbered(_restored(content), n) for n, (_, content) in enumerate(entries)]
    for report in merge(versions):
        own = [entries[version.message] for version in report.versions]
        new = [
            {"digest": digest, "content": content, "position": len(stored) + version.message}
            for version, (digest, content) in zip(report.versions, own, strict=True)
            if digest not in stored
        ]
        if any(digest in sent for digest, _ in own):
            yield _arrival(key, report, new)


def _arrival(key: _Key, report: MergedReport, new_messages: list[dict[str, Any]]) -> Arrival:
    patients = [version.patient for version in report.versions]
    text = mask_names(report_text(report.rows), [name for each in patients for name in each.names])
    keys = frozenset(each.id.strip().casefold() for each in patients if each.id)
    thread = MessageThread(report.patient.authority.upper(), keys, report.withdrawn, new_messages)
    return tidy(Arrival(key[0], report.patient.id, "", key[1], report.date, text, thread))


def _numbered(version: Version, message: int) -> Version:
    """A message's number only tells it from the others that are merged with it."""
    orders = [
        order._replace(rows=[row._replace(message=message) for row in order.rows])
        for order in version.orders
    ]
    return version._replace(message=message, orders=orders)


def _restored(content: list[Any]) -> Version:
    """From JSON, which has lists for tuples and words for statuses."""

    def restored_order(order: Order) -> Order:
        rows = [row._replace(status=Status(row.status)) for row in map(Row._make, order.rows)]
        return order._replace(status=Status(order.status), rows=rows)

    version = Version._make(content)
    patient, orders = Patient._make(version.patient), map(Order._make, version.orders)
    patient = patient._replace(names=tuple(patient.names))
    return version._replace(patient=patient, orders=list(map(restored_order, orders)))
