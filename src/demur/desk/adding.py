"""Adding files: read and score all of them, and only then store their reports."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from demur.classifier.classifier import Classifier, load
from demur.classifier.feed import Answered, Drift, Feed
from demur.classifier.model import Model
from demur.corpus.column_names import LABORATORY, ColumnNames
from demur.corpus.table import BATCH_ROWS
from demur.desk.arrivals import Arrival, iso_days
from demur.desk.deployments import current_model
from demur.desk.erasure import drop_old_texts
from demur.desk.filing import Filed, Filing, ScoredArrival
from demur.desk.folder import Desk
from demur.desk.predictions import predictions_of
from demur.desk.reports import CURRENT_TEXT
from demur.desk.sources import ArrivalReader
from demur.desk.store.schema import State, reports, texts
from demur.desk.store.values import LAST_REPORT, get_value, log_event
from demur.desk.suspensions import SuspensionCause, active_suspensions, last_lifted, suspend

TRANSACTION = 200  # reports; a coder may have to wait for one
CHECKPOINT_EVERY = 5  # transactions, which is before SQLite would do it by itself
DRIFT_WINDOW = 2000  # a smaller file is also tested together with the reports before it


@dataclass
class AddResult:
    reports: Counter[Filed] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)  # of the new ones
    notes: list[str] = field(default_factory=list)
    suspensions: int = 0  # in force

    def summary(self) -> str:
        counts, states = self.reports, self.states
        done = states[State.AUTO] + states[State.DISMISSED]
        others = {
            "Corrected and reopened": counts[Filed.CORRECTED],
            "Withdrawn": counts[Filed.WITHDRAWN],
            "Already here": counts[Filed.UNCHANGED],
            "Left out, as their patient was erased": counts[Filed.ERASED],
        }
        added = f"Added {counts[Filed.NEW]:,} reports"
        if counts[Filed.NEW]:
            added += f": the model finished {done:,}, and {states[State.OPEN]:,} need a person"
        return " ".join([f"{added}.", *(f"{what}: {n:,}." for what, n in others.items() if n)])

    def __str__(self) -> str:
        warning = "Some automatic coding is suspended: the manager's page says why."
        return "\n".join([*self.notes, self.summary(), *[warning] * bool(self.suspensions)])


def add_reports(
    desk: Desk,
    paths: Sequence[Path],
    columns: ColumnNames = ColumnNames(),
    user: str | None = None,
    seed: int | None = None,
) -> AddResult:
    """A bad file adds nothing. If it is interrupted, the same call adds the rest.

    `seed` repeats the blind sample's draw, for simulations.
    """
    with desk.exclusive():
        with desk.reading() as db:
            model_id = current_model(db).id
        classifier = load(desk.model_folder(model_id))
        reader = ArrivalReader(desk, classifier.model, paths, columns)
        result = _store(desk, classifier.feed(_frames(reader)), np.random.default_rng(seed), user)
        if 0 < result.reports[Filed.NEW] < DRIFT_WINDOW:
            _check_recent_reports(desk, classifier)
    drop_old_texts(desk)
    result.notes = [f"Note: {count:,} {what}" for what, count in reader.notes.items() if count]
    with desk.reading() as db:
        result.suspensions = len(active_suspensions(db, model_id))
    return result


def _store(desk: Desk, feed: Feed, rng: np.random.Generator, user: str | None) -> AddResult:
    result, written = AddResult(), 0
    scored = (each for batch in feed for each in _scored(feed.model, batch, rng))
    for batch in _transactions(scored):
        with desk.reading() as db:
            filing = Filing(desk, db, batch)
        result.reports += filing.counts
        result.states += filing.states
        if filing.is_empty:
            continue
        with desk.writing(sync=False) as db:
            if not written:
                _suspend_drifted(db, feed.model.id, feed.drift, get_value(db, LAST_REPORT) + 1)
            filing.write(db)
        if (written := written + 1) % CHECKPOINT_EVERY == 0:
            desk.database.checkpoint()
    if written:
        with desk.writing() as db:  # which puts all the others on disk too
            log_event(db, user, result.summary())
    return result


def _frames(arrivals: Iterable[Arrival]) -> Iterator[pd.DataFrame]:
    """The feed drops the column of texts, and gives the others back."""
    stream = iter(arrivals)
    while batch := list(islice(stream, BATCH_ROWS)):
        own = {"text": [x.text for x in batch], LABORATORY: [x.laboratory for x in batch]}
        yield pd.DataFrame(own | {"arrival": pd.Series(batch, dtype=object)})


def _scored(model: Model, batch: Answered, rng: np.random.Generator) -> Iterator[ScoredArrival]:
    arrivals = batch.reports["arrival"].tolist()
    days, draws = iso_days([each.date for each in arrivals]), rng.random(len(arrivals)).tolist()
    return map(ScoredArrival, arrivals, days, predictions_of(model, batch), draws)


def _transactions(scored: Iterable[ScoredArrival]) -> Iterator[list[ScoredArrival]]:
    """An id that recurs starts a new one, so that it meets its namesake in the database."""
    batch: dict[str, ScoredArrival] = {}
    for each in scored:
        if each.arrival.id in batch or len(batch) == TRANSACTION:
            yield list(batch.values())
            batch = {}
        batch[each.arrival.id] = each
    if batch:
        yield list(batch.values())


def _check_recent_reports(desk: Desk, classifier: Classifier) -> None:
    """A night's few reports can't show drift, and the last few weeks' can."""
    model_id = classifier.model.id
    with desk.reading() as db:
        since = last_lifted(db, model_id, SuspensionCause.DRIFT)
        since = max(since, get_value(db, LAST_REPORT) - DRIFT_WINDOW)
        query = select(texts.c.text, reports.c.laboratory).join(texts, CURRENT_TEXT)
        rows = db.execute(query.where(reports.c.number > since, texts.c.text.is_not(None))).all()
    feed = classifier.feed([pd.DataFrame(rows, columns=["text", LABORATORY])])
    list(feed)
    with desk.writing() as db:
        _suspend_drifted(db, model_id, feed.drift, since + 1)


def _suspend_drifted(db: Connection, model_id: str, drift: Iterable[Drift], first: int) -> None:
    for each in drift:
        evidence = (
            f"Taken together, {each.reports:,} recent reports that were guessed as this class are "
            "unlike those that the model was certified on."
        )
        scope = each.name, each.laboratory
        suspend(db, model_id, SuspensionCause.DRIFT, each.task, evidence, first, *scope)
