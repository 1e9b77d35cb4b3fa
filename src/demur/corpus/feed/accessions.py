"""All the versions of one call, gathered by laboratory and accession into reports."""

from collections import Counter
from collections.abc import Iterator

from demur.corpus.feed.merging import MergedReport, merge
from demur.corpus.feed.sections import report_text
from demur.corpus.feed.spool import Spool
from demur.corpus.feed.versions import Version
from demur.corpus.patient_names import mask_names
from demur.corpus.read_log import Fate, ReadLog
from demur.corpus.table import KeyParts, Record, qualified

COLUMNS = ("id", "patient_id", "text", "date", "laboratory")
KEY_PARTS = {
    "id": KeyParts("accession", "laboratory"),
    "patient_id": KeyParts("record_number", "assigning_authority"),
}

_Holder = tuple[str, str, str]  # of a record number: the authority, laboratory and legal name


class Accessions:
    """Memory holds an index of the versions, and the spool holds their text."""

    def __init__(self, spool: Spool, log: ReadLog) -> None:
        self._spool, self._log = spool, log
        self._positions: dict[tuple[str, str, int], list[int]] = {}
        self._holders: dict[str, tuple[_Holder, ...]] = {}
        self._fates = bytearray()

    @property
    def counted(self) -> int:
        return len(self._fates)

    def count(self, fate: Fate = Fate.SKIPPED) -> int:
        """The number of a new message, which has this fate unless its versions meet a better."""
        self._fates.append(fate)
        return len(self._fates) - 1

    def skip(self, what: str) -> None:
        self.count()
        self._log.notes[f"{what} skipped"] += 1

    def add(self, version: Version) -> None:
        # A message's own id need not be unique, so without an accession only a resend is known.
        content = 0 if version.accession else _digest(version)
        key = version.laboratory.upper(), version.accession or version.message_id, content
        self._positions.setdefault(key, []).append(self._spool.put(version))
        if number := version.patient.id:
            holder, known = _holder(version), self._holders.get(number, ())
            if holder not in known:
                self._holders[number] = (*known, holder)

    def reports(self) -> Iterator[Record]:
        """In the order in which their accessions first came."""
        laboratories = Counter(accession for _, accession in {key[:2] for key in self._positions})
        uses: Counter[str] = Counter()
        for (laboratory, accession, _), positions in self._positions.items():
            merged = merge([self._spool.get(position) for position in positions])
            for report in merged:
                for message, fate in report.fates():
                    self._fates[message] = max(self._fates[message], fate)
            standing = [report for report in merged if not report.withdrawn]
            for report in standing:
                name = (
                    qualified(accession, laboratory) if laboratories[accession] > 1 else accession
                )
                uses[name] += 1
                if len(standing) > 1 or uses[name] > 1 or not name:
                    self._log.notes["reports numbered, as their id is blank or another's"] += 1
                    name = f"{name}#{uses[name]}"
                yield {"id": name, "accession": accession, **self._record(report)}
        self._log.messages.update({Fate(fate): n for fate, n in Counter(self._fates).items()})

    def _record(self, report: MergedReport) -> Record:
        latest = report.versions[-1]._replace(patient=report.patient)
        number, authority = report.patient.id, report.patient.authority
        patient = number
        if len(holders := self._holders.get(number, ())) > 1:
            authorities = _authorities(holders)
            if len(set(authorities.values())) > 1:
                authority = authorities[_holder(latest)]
                patient = qualified(number, authority)
        names = [name for version in report.versions for name in version.patient.names]
        return {
            "text": mask_names(report_text(report.rows), names),
            "patient_id": patient,
            "date": report.date,
            "laboratory": latest.laboratory,
            "record_number": number,
            "assigning_authority": authority,
        }


def _digest(version: Version) -> int:
    return hash((version.patient.id, *(row.text for order in version.orders for row in order.rows)))


def _holder(version: Version) -> _Holder:
    name = " ".join(version.patient.names[:1]).partition(" ")[0].upper()
    return version.patient.authority.upper(), version.laboratory.upper(), name


def _authorities(holders: tuple[_Holder, ...]) -> dict[_Holder, str]:
    """Where a message names no authority, it is that of a namesake, or else the laboratory."""
    found = {holder: holder[0] for holder in sorted(holders) if holder[0]}
    for holder in sorted(set(holders) - found.keys()):
        _, laboratory, name = holder
        alike = [other for other in found if name == other[2] or not (name and other[2])]
        alike = [other for other in alike or found if other[1] == laboratory] or alike
        found[holder] = found[alike[0]] if alike else laboratory
    return found
