"""An accession's latest state, from all its versions.

Laboratories send a correction either whole or as the rows that changed, and no field says which.
So rows are replaced section by section, unless the message plainly repeats the whole report.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from demur.corpus.feed.versions import Order, Patient, Row, Status, Version, in_order
from demur.corpus.read_log import Fate

_REMOVALS = (Status.DELETED, Status.WRONG, Status.CANCELLED)
_PLAIN = (Status.PRELIMINARY, Status.FINAL)


@dataclass
class MergedReport:
    patient: Patient
    date: str = ""
    rows: list[Row] = field(default_factory=list)
    withdrawn: bool = False
    versions: list[Version] = field(default_factory=list)
    _final: dict[str, bool] = field(default_factory=dict)  # by service, the first sent first
    _editors: set[int] = field(default_factory=set)  # messages that changed rows of others
    _stamps: dict[Hashable, set[tuple[str, str]]] = field(default_factory=dict)  # by content

    def add(self, version: Version) -> None:
        self.versions.append(version)
        if len(self.versions) > 1 and self._is_resend(version):
            return
        alone = all(map(_withdraws, version.orders))
        finished = {o.service for o in version.orders if o.status is not Status.PRELIMINARY}
        for order in version.orders:
            if _withdraws(order):
                self._withdraw(order, alone, version.message)
            else:
                self._apply(order, version.message, order.service in finished)
        if self.withdrawn or (self.rows and version.message not in self._sources()):
            return
        self.date = self.date if _only_addenda(version) and self.date else version.date or self.date
        if version.patient.id or not self.patient.id:
            self.patient = version.patient

    def fates(self) -> Iterator[tuple[int, Fate]]:
        """Of each message. The first that the text draws on is the one that was read."""
        messages = [version.message for version in self.versions]
        if self.withdrawn:
            yield from ((message, Fate.WITHDRAWN) for message in messages)
            return
        sources = self._sources()
        first = next((message for message in messages if message in sources), messages[-1])
        for message in messages:
            merged = message in sources or message in self._editors
            yield (
                message,
                Fate.READ if message == first else Fate.MERGED if merged else Fate.SUPERSEDED,
            )

    def _sources(self) -> set[int]:
        return {row.message for row in self.rows}

    def _is_resend(self, version: Version) -> bool:
        """A resend may have a new time and id, but a correction may go back to an earlier text."""
        if not self._stamps:
            first = self.versions[0]
            self._stamps[_content(first)] = {(first.message_id, first.sent)}
        stamps = self._stamps.setdefault(_content(version), set())
        stamp = version.message_id, version.sent
        plain = all(order.status in _PLAIN and not _withdraws(order) for order in version.orders)
        is_resend = stamp in stamps or (bool(stamps) and plain and not self.withdrawn)
        stamps.add(stamp)
        return is_resend

    def _withdraw(self, order: Order, alone: bool, message: int) -> None:
        """`alone`: the message has no results beside this withdrawal."""
        self._editors.add(message)
        if order.rows and all(row.is_addendum for row in order.rows):
            for row in order.rows:
                self._delete(row)
            self.withdrawn |= alone and not self.rows
            return
        is_wrong = order.has(Status.WRONG)
        is_main = order.service in ("", next(iter(self._final), ""))
        self.rows = [row for row in self.rows if row.service != order.service]
        only_addenda = order.service in self._final and all(row.is_addendum for row in self.rows)
        is_unknown = order.service not in self._final
        if alone and (is_main or only_addenda or not self.rows or (is_wrong and is_unknown)):
            self.rows, self._final, self.withdrawn = [], {}, True

    def _apply(self, order: Order, message: int, beside_final: bool) -> None:
        """`beside_final`: the message also has a final result of this service."""
        is_preliminary = order.status is Status.PRELIMINARY
        service = self._service_for(order)
        is_late = is_preliminary and self._final.get(service, False) and not beside_final
        results = [row for row in order.rows if row.status not in _REMOVALS and row.text]
        if service != order.service:
            results = [row._replace(service=service) for row in results]
        if not is_late:
            self._edit(order, service, message)
        body = [row for row in results if not row.is_addendum]
        if not self.rows:
            self.rows = results
        elif order.status is Status.APPENDED:
            self._append(results)
        else:
            if body and not is_late:
                self._replace(body, service, order)
            self._append([row for row in results if row.is_addendum])
        if body or not results:
            self._final[service] = self._final.get(service, False) or not is_preliminary
        deletes = any(row.status in _REMOVALS for row in order.rows)
        self.withdrawn = not self.rows and (self.withdrawn or deletes)

    def _service_for(self, order: Order) -> str:
        """A preliminary result or a correction may come under a code of its own."""
        if order.service in self._final or not self.rows:
            return order.service
        codes, message = {row.code for row in order.rows}, {row.message for row in order.rows}
        corrects = order.has(Status.CORRECTED)
        for row in self.rows:
            if row.code in codes and row.message not in message and not row.is_addendum:
                is_preliminary = not self._final.get(row.service, True)
                if corrects or is_preliminary or not (order.service and row.service):
                    return row.service
        return order.service

    def _edit(self, order: Order, service: str, message: int) -> None:
        for row in order.rows:
            if row.status in _REMOVALS:
                self._delete(row._replace(service=service))
            elif row.status is Status.CONFIRMED:
                self.rows = [
                    old._replace(status=Status.FINAL) if old.code == row.code else old
                    for old in self.rows
                ]
            else:
                continue
            self._editors.add(message)

    def _delete(self, row: Row) -> None:
        """A deletion names its row by the text, the sub-id, the number or just the section."""
        section = [
            old
            for old in self.rows
            if old.code == row.code
            and old.message != row.message
            and (old.is_addendum if row.is_addendum else old.service == row.service)
        ]
        named = (
            [old for old in section if old.text == row.text]
            or [old for old in section if row.part and old.part == row.part]
            or [old for old in section if not row.part and old.number == row.number]
            or [old for old in section if not (row.part and old.part)]
        )
        self.rows = [old for old in self.rows if old not in named]

    def _replace(self, body: list[Row], service: str, order: Order) -> None:
        message = body[0].message
        earlier = [r for r in self.rows if r.service == service and r.message != message]
        old, new = _sections([row for row in earlier if not row.is_addendum]), _sections(body)
        unchanged = any(_texts(rows) == _texts(old.get(code, [])) for code, rows in new.items())
        repeats_all = unchanged and 2 * len(old.keys() & new.keys()) > len(old)
        if order.is_whole or repeats_all:
            self._swap([row for rows in old.values() for row in rows], body)
            return
        if order.status is not Status.PRELIMINARY and not self._final.get(service, True):
            self._swap([row for row in earlier if row.status is Status.PRELIMINARY], [])
        current = set(self.rows)
        for code, rows in new.items():
            section = [row for row in old.get(code, []) if row in current]
            deleted = sum(row.code == code and row.status in _REMOVALS for row in order.rows)
            if len(rows) <= deleted:  # they stand in for the deleted rows, and for no others
                self._swap(section, [*section, *rows])
                continue
            for before, after in _replacements(section, rows):
                self._swap(before, after)

    def _swap(self, old: Sequence[Row], new: Sequence[Row]) -> None:
        """New rows take the place of the old ones, or else come before the last addenda."""
        gone = set(old)
        at = next((at for at, row in enumerate(self.rows) if row in gone), None)
        if at is None:
            at = max((n for n, row in enumerate(self.rows, 1) if not row.is_addendum), default=0)
        self.rows[at:] = [*new, *(row for row in self.rows[at:] if row not in gone)]

    def _append(self, addenda: Sequence[Row]) -> None:
        """Each once, though later messages repeat it, alone or with more text."""
        for rows in _sections(addenda).values():
            first, text = rows[0], "\n".join(_texts(rows))
            earlier = [row for row in self.rows if row.message != first.message]
            if not first.is_addendum:  # an appended report may repeat the original
                for row in earlier:
                    text = text.removeprefix(row.text).lstrip()
                rows = [first._replace(text=text, heading="", is_addendum=True)]
            if not text or f"\n{text}\n" in "\n".join(["", *_texts(earlier), ""]):
                continue
            sent: dict[tuple[int, str, str], list[Row]] = {}
            for row in earlier:
                if row.is_addendum:
                    sent.setdefault((row.message, row.code, row.part), []).append(row)
            outdated = [r for old in sent.values() if _updates(first, text, old) for r in old]
            self.rows = [*(row for row in self.rows if row not in outdated), *rows]


def merge(versions: Sequence[Version]) -> list[MergedReport]:
    """One report, unless the laboratory has used the accession for another patient too."""
    reports: list[MergedReport] = []
    by_id: dict[str, MergedReport] = {}
    by_name: dict[tuple[str, ...], MergedReport] = {}
    for version in in_order(versions) if len(versions) > 1 else versions:
        patient, report = version.patient, by_id.get(version.patient.id)
        if report and report.patient.id not in (patient.id, ""):
            report = None  # it has since been moved to another patient
        if reports and not report:
            report = _other_patients_report(version, reports[-1], by_name.get(patient.names[:1]))
        if not report:
            reports.append(report := MergedReport(patient))
        report.add(version)
        by_id[patient.id] = by_name[patient.names[:1]] = report
    return reports


def _other_patients_report(
    version: Version, latest: MergedReport, namesake: MergedReport | None
) -> MergedReport | None:
    """The report that a version belongs to though its patient's id is new, if there is one."""
    if not (version.patient.id and latest.patient.id):
        return latest
    if all(map(_withdraws, version.orders)):
        return None  # it must not take away what has since been sent for the right patient
    if namesake and version.patient.names:
        return namesake
    return latest if any(order.status is Status.CORRECTED for order in version.orders) else None


def _withdraws(order: Order) -> bool:
    if order.status in _REMOVALS:
        return True
    return all(row.status in _REMOVALS for row in order.rows) and order.has(Status.WRONG)


def _only_addenda(version: Version) -> bool:
    return all(row.is_addendum for order in version.orders for row in order.rows)


def _content(version: Version) -> Hashable:
    orders = [(order.status, *(row[1:] for row in order.rows)) for order in version.orders]
    return version.patient.id, version.issued, *orders


def _texts(rows: Sequence[Row]) -> list[str]:
    return [row.text for row in rows]


def _sections(rows: Sequence[Row]) -> dict[str, list[Row]]:
    sections: dict[str, list[Row]] = {}
    for row in rows:
        sections.setdefault(row.code, []).append(row)
    return sections


def _updates(first: Row, text: str, addendum: Sequence[Row]) -> bool:
    """Whether a new addendum takes the place of an earlier one."""
    old = addendum[0]
    is_same = old.code == first.code and old.part == first.part
    corrects = bool(first.part) and first.status is Status.CORRECTED
    repeats = "\n".join(_texts(addendum)) in text
    return repeats or (is_same and (corrects or old.status is Status.PRELIMINARY))


def _replacements(old: list[Row], new: list[Row]) -> list[tuple[list[Row], list[Row]]]:
    """Which of a section's rows give way to which: all of them, unless the new ones name some."""
    if len(new) >= len(old) and {row.part for row in old} <= {row.part for row in new}:
        return [(old, new)]
    if any(row.text in _texts(old) for row in new):  # the section was sent again whole
        return [(old, new)]
    parts = dict.fromkeys(row.part for row in new)
    if all(parts) and all(row.part for row in old):
        return [([r for r in old if r.part == p], [r for r in new if r.part == p]) for p in parts]
    lines = [_corrected_line(row, old, new) for row in new]
    if len(new) < len(old) and None not in lines and len(set(lines)) == len(lines):
        return [([line], [row]) for line, row in zip(lines, new, strict=True) if line]
    return [(old, new)]


def _corrected_line(row: Row, old: list[Row], new: list[Row]) -> Row | None:
    """The line that a row corrects, where a section has a row for each line.

    Numbers show it, unless they start where the section does and so may have been given anew.
    """
    if row.status is not Status.CORRECTED:
        return None
    numbered = [line for line in old if line.number == row.number]
    if len(numbered) == 1 and new[0].number not in ("", "1", old[0].number):
        return numbered[0]
    nearest = max(old, key=lambda line: _likeness(row.text, line.text))
    whole = _likeness(row.text, " ".join(_texts(old)))
    return nearest if _likeness(row.text, nearest.text) > whole else None


def _likeness(first: str, second: str) -> float:
    """The Jaccard index of their words."""
    ours, theirs = set(first.casefold().split()), set(second.casefold().split())
    return len(ours & theirs) / max(1, len(ours | theirs))
