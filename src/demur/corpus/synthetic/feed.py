"""The demo feed: a file of synthetic HL7 messages a month, and the registry's case list."""

import csv
import heapq
import itertools
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random

from demur.base.progress import with_progress
from demur.base.settings import Count, checked
from demur.corpus.synthetic.feed_writer import FeedWriter
from demur.corpus.synthetic.messages import Accession, message, write_batch
from demur.corpus.synthetic.timeline import PlannedReport, ReportKind, Timeline

CASE_LIST = "cases.csv"
MESSAGE_FILES = "synthetic-????-??.hl7"
CASE_COLUMNS = (
    *("id", "patient_id", "tumour_id", "date_of_diagnosis", "reportable"),
    *("site", "subsite", "histology", "laterality", "behavior", "kind"),
)
TURNAROUND = timedelta(3)  # the same for all, so that messages go out in the specimens' order
RESENT = 0.015


def write_feed(folder: Path, count: int, seed: int = 0) -> dict[str, int]:
    """Write a feed in which `count` reports stand at the end, into a folder that exists.

    Returns the name of each HL7 file, in date order, and the number of messages in it.
    """
    count = checked("The number of reports", count, Count)
    files = {}
    with (folder / CASE_LIST).open("w", encoding="utf-8", newline="") as file:
        case_list = csv.DictWriter(file, CASE_COLUMNS, lineterminator="\n")
        case_list.writeheader()

        def register(accession: Accession, specimen: PlannedReport) -> None:
            case_list.writerow(_case_row(accession, specimen, seed))

        messages = _messages(count, seed, register)
        for month, own in itertools.groupby(messages, key=lambda sent: _end_of_month(sent[0])):
            name = f"synthetic-{month:%Y-%m}.hl7"
            files[name] = write_batch(folder / name, (text for _, text in own), month)
    return files


def _messages(
    count: int, seed: int, register: Callable[[Accession, PlannedReport], None]
) -> Iterator[tuple[date, str]]:
    """Each message and its day, in order. `register` is called for each report that will stand."""
    rng, writer = Random(f"feed delays {seed}"), FeedWriter(Random(f"feed words {seed}"))
    waiting: list[tuple[date, str]] = []
    patients = with_progress(Timeline(seed).patients(count), total=count)
    for number, specimen in enumerate(_in_date_order(patients), start=1):
        patient, sent = specimen.tumour.patient, specimen.day + TURNAROUND
        # The letters differ from those of `generate`, so the two corpora share no id.
        ids = f"SYN{seed}-A{number:07d}", f"SYN{seed}-M{patient:07d}"
        accession = Accession(*ids, patient, specimen.day)
        if specimen.kind != ReportKind.WITHDRAWN:
            register(accession, specimen)
        while waiting and waiting[0][0] <= sent:
            yield heapq.heappop(waiting)
        first, *later = writer.issues(specimen)
        text = message(accession, first, 1, sent)
        yield sent, text
        if rng.random() < RESENT:
            heapq.heappush(waiting, (sent + timedelta(rng.randint(1, 5)), text))
        for version, issue in enumerate(later, start=2):
            sent = _end_of_month(sent) + timedelta(rng.randint(1, 14))  # so in a later file
            heapq.heappush(waiting, (sent, message(accession, issue, version, sent)))
    yield from sorted(waiting)


def _in_date_order(patients: Iterator[list[PlannedReport]]) -> Iterator[PlannedReport]:
    """Patients come in order of their first specimen, so only their later ones need to wait."""
    waiting: list[tuple[date, int, PlannedReport]] = []
    order = itertools.count()
    for specimens in patients:
        for specimen in specimens:
            heapq.heappush(waiting, (specimen.day, next(order), specimen))
        while waiting and waiting[0][0] <= specimens[0].day:
            yield heapq.heappop(waiting)[-1]
    yield from (specimen for *_, specimen in sorted(waiting))


def _case_row(accession: Accession, specimen: PlannedReport, seed: int) -> dict[str, object]:
    row = {"id": accession.id, "patient_id": accession.patient_id, "kind": specimen.kind.value}
    if specimen.tumour_number is None:
        return {**row, "reportable": "no"}
    tumour = specimen.tumour
    return {
        **row,
        "tumour_id": f"SYN{seed}-T{specimen.tumour_number:07d}",
        "date_of_diagnosis": specimen.diagnosed,
        "reportable": "yes",
        "site": tumour.site.code,
        "subsite": tumour.subsite,
        "histology": tumour.histology,
        "laterality": tumour.laterality,
        "behavior": tumour.behavior,
    }


def _end_of_month(day: date) -> date:
    return (day.replace(day=28) + timedelta(4)).replace(day=1) - timedelta(1)
