"""Storing scored arrivals: as new reports, as corrections and withdrawals, or not at all."""

import datetime
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import StrEnum
from itertools import chain, count
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, select

from demur.abstention.decisions import Reason
from demur.corpus.table import qualified
from demur.desk.arrivals import Arrival
from demur.desk.folder import Desk
from demur.desk.predictions import DRIFT, Prediction
from demur.desk.reports import Coding, status_columns, update_report
from demur.desk.store import schema
from demur.desk.store.schema import State, erasures, intake, leases, reports, skips, texts
from demur.desk.store.values import LAST_REPORT, get_settings, get_value, set_value
from demur.desk.suspensions import active_suspensions, under_suspensions

_WITHDRAWN = {"state": State.WITHDRAWN, "queue": None, "machine_codes": "", "open_fields": ""}
_UNCODED, _UNFAMILIAR = Coding(), Reason.UNFAMILIAR.text


class Filed(StrEnum):
    NEW = "new"
    CORRECTED = "corrected"
    WITHDRAWN = "withdrawn"
    UNCHANGED = "unchanged"
    ERASED = "erased"  # earlier, so it is not taken again


class ScoredArrival(NamedTuple):
    arrival: Arrival
    day: str
    prediction: Prediction
    draw: float  # uniform from 0 to 1, for the blind sample


class Filing:
    """One transaction's worth. No two of the arrivals may have the same id.

    It is planned from a snapshot, so that coders wait only while its rows are written. Under
    `Desk.exclusive`, nothing else changes what the plan rests on.
    """

    def __init__(self, desk: Desk, db: Connection, batch: Sequence[ScoredArrival]) -> None:
        self.desk, self.now = desk, time.time()
        self.today = datetime.date.fromtimestamp(self.now).isoformat()
        self.counts: Counter[Filed] = Counter()
        self.states: Counter[str] = Counter()  # of the new reports
        self._last, self._share = get_value(db, LAST_REPORT), get_settings(db).audit_share
        self._active = active_suspensions(db)
        self._rows: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        self._changes: list[tuple[Row, ScoredArrival]] = []
        self._intake: dict[str, list[Prediction]] = defaultdict(list)
        arrivals = [each.arrival for each in batch]
        self._authorities = _authorities(db, arrivals)
        namesakes, erased = _namesakes(db, arrivals), self._erased(db, arrivals)
        for each in batch:
            outcome = Filed.ERASED
            if each.arrival.id not in erased:
                outcome = self._plan(each, namesakes.get(each.arrival.id, ()))
            self.counts[outcome] += 1

    @property
    def is_empty(self) -> bool:
        return not (self._rows or self._changes)

    def write(self, db: Connection) -> None:
        if rows := self._rows.get(reports):
            db.execute(reports.insert().values(changed_at=time.time()), rows)
        for table in (texts, schema.predictions, schema.messages):
            if rows := self._rows.get(table):
                db.execute(table.insert(), rows)
        for stored, each in self._changes:
            self._change(db, stored, each)
        for laboratory, predictions in self._intake.items():
            _count_intake(db, self.today, laboratory, predictions)
        set_value(db, LAST_REPORT, self._last)

    def _plan(self, each: ScoredArrival, namesakes: Sequence[Row]) -> Filed:
        """`namesakes` has a row for each version of each report with this id, the latest last."""
        arrival = each.arrival
        same = [row for row in namesakes if arrival.is_same_report(row.laboratory, row.patient_key)]
        if not same:
            self._add(each, {row.id for row in namesakes})
            return Filed.WITHDRAWN if arrival.withdrawn else Filed.NEW
        stored, digest = same[-1], self.desk.digest(arrival.text)
        if arrival.thread is None:
            # A table does not say which text is the later, so an old file must not undo a new one.
            is_changed = all(row.digest != digest for row in same)
        elif not self._keep_messages(stored.number, arrival):
            is_changed = False
        elif arrival.withdrawn or stored.state == State.WITHDRAWN:
            is_changed = arrival.withdrawn != (stored.state == State.WITHDRAWN)
        else:
            is_changed = (digest, arrival.patient.casefold()) != (stored.digest, stored.patient_key)
        if not is_changed:
            return Filed.UNCHANGED
        self._changes.append((stored, each))
        return Filed.WITHDRAWN if arrival.withdrawn else Filed.CORRECTED

    def _add(self, each: ScoredArrival, taken: set[str]) -> None:
        arrival, self._last = each.arrival, self._last + 1
        prediction = under_suspensions(each.prediction, arrival.laboratory, self._active)
        sampled = each.draw < self._share and bool(arrival.text.strip())
        status = status_columns(prediction, _UNCODED, sampled, corrected=False)
        if arrival.withdrawn:
            status |= _WITHDRAWN
        else:
            self._intake[arrival.laboratory].append(prediction)
            self.states[status["state"]] += 1
        self._rows[reports].append(
            {
                "number": self._last,
                "id": _free_id(arrival, taken),
                "sent_id": arrival.id,
                "laboratory": arrival.laboratory,
                "case": arrival.case,
                "date": arrival.date,
                "day": each.day or self.today,
                "received_at": self.now,
                "sampled": sampled,
                "version": 1,
                "revision": 1,
                "prediction": 1,
                **self._patient_columns(arrival),
                **status,
            }
        )
        entry = {"report": self._last, "version": 1, "at": self.now}
        self._rows[texts].append(entry | self._text_columns(arrival))
        self._rows[schema.predictions].append(entry | {"revision": 1, "content": prediction})
        self._keep_messages(self._last, arrival)

    def _change(self, db: Connection, stored: Row, each: ScoredArrival) -> None:
        """People's codes for the earlier text stay in the history, and no longer stand."""
        arrival, number, version = each.arrival, stored.number, stored.version + 1
        revision = db.scalar(select(reports.c.revision + 1).where(reports.c.number == number))
        for table in (leases, skips):
            db.execute(table.delete().where(table.c.report == number))
        own_checks = schema.checks.update().where(schema.checks.c.report == number)
        db.execute(own_checks, {"disputed": False})
        if arrival.withdrawn:
            update_report(db, number, revision=revision, coding=None, **_WITHDRAWN)
            return
        prediction = under_suspensions(each.prediction, stored.laboratory, self._active)
        entry = {"report": number, "version": version, "at": self.now}
        db.execute(texts.insert(), entry | self._text_columns(arrival))
        db.execute(
            schema.predictions.insert(), entry | {"revision": revision, "content": prediction}
        )
        details = self._patient_columns(arrival) if arrival.patient else {}
        details |= {"date": arrival.date, "day": each.day} if each.day else {}
        details |= {"case": arrival.case} if arrival.case else {}
        details |= status_columns(prediction, _UNCODED, stored.sampled, corrected=True)
        numbers = {"version": version, "revision": revision, "prediction": revision}
        update_report(db, number, received_at=self.now, coding=None, **numbers, **details)

    def _keep_messages(self, number: int, arrival: Arrival) -> bool:
        new = arrival.thread.new_messages if arrival.thread else []
        if new:
            self._rows[schema.messages] += [row | {"report": number} for row in new]
        return bool(new)

    def _text_columns(self, arrival: Arrival) -> dict[str, str]:
        return {"text": arrival.text, "digest": self.desk.digest(arrival.text)}

    def _patient_columns(self, arrival: Arrival) -> dict[str, str]:
        """Two hospitals may use one record number. The later one's patient is named with both."""
        name, key = arrival.patient, arrival.patient.casefold()
        authority = arrival.thread.authority if arrival.thread and name else ""
        if authority and self._authorities.setdefault(key, authority) != authority:
            name = qualified(name, authority)
        return {"patient": name, "patient_key": key, "authority": authority}

    def _erased(self, db: Connection, arrivals: Sequence[Arrival]) -> set[str]:
        if not db.scalar(select(erasures.c.digest).limit(1)):
            return set()
        ids = {
            self.desk.digest(each.id, key): each.id
            for each in arrivals
            for key in {
                each.patient.casefold() or self.desk.digest(each.text),
                each.patient.casefold(),
                *(each.thread.patients if each.thread else ()),
            }
        }
        found = db.scalars(select(erasures.c.digest).where(erasures.c.digest.in_(ids)))
        return {ids[digest] for digest in found}


def _namesakes(db: Connection, arrivals: Sequence[Arrival]) -> dict[str, list[Row]]:
    names = ("number", "id", "sent_id", "laboratory", "patient_key", "state", "sampled", "version")
    query = select(*reports.c[names], texts.c.digest).join(texts)
    query = query.where(reports.c.sent_id.in_([each.id for each in arrivals]))
    found = defaultdict(list)
    for row in db.execute(query.order_by(texts.c.report, texts.c.version)):
        found[row.sent_id].append(row)
    return found


def _authorities(db: Connection, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """By patient's key, the first authority under which it came."""
    keys = {each.patient.casefold() for each in arrivals if each.thread and each.thread.authority}
    query = select(reports.c.patient_key, reports.c.authority).order_by(reports.c.number.desc())
    own = reports.c.patient_key.in_(keys - {""}), reports.c.authority != ""
    return dict(db.execute(query.where(*own)).all()) if keys else {}


def _free_id(arrival: Arrival, taken: set[str]) -> str:
    if not taken:
        return arrival.id
    issuers = filter(None, chain([arrival.laboratory], map(str, count(2))))
    return next(name for each in issuers if (name := qualified(arrival.id, each)) not in taken)


def _count_intake(db: Connection, day: str, laboratory: str, added: Sequence[Prediction]) -> None:
    counts = {
        "reports": len(added),
        "automated": sum((each.auto or each.dismissed) and not each.withheld for each in added),
        "unfamiliar": sum(_UNFAMILIAR in each.reasons.values() for each in added),
        "drifted": sum(DRIFT in (each.reasons | each.withheld).values() for each in added),
    }
    own = intake.update().where(intake.c.day == day, intake.c.laboratory == laboratory)
    if not db.execute(
        own.values({name: intake.c[name] + n for name, n in counts.items()})
    ).rowcount:
        db.execute(intake.insert(), counts | {"day": day, "laboratory": laboratory})
