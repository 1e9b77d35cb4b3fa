"""Labels from a second file, joined to the reports on a key."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.corpus.column_names import DATE, LABORATORY
from demur.corpus.columns import Column
from demur.corpus.join_keys import JoinKey
from demur.corpus.labels import class_codes
from demur.corpus.read_log import ReadLog, Refusal
from demur.corpus.table import Table

DAYS_BEFORE = 30  # a specimen may be taken before the date that the registry records
NO_DATES = (
    "the labels have no date of diagnosis, so nothing shows that a patient's tumour is the "
    "report's: add a column date_of_diagnosis, or give --window 0 to join without dates"
)

_SHARED = (
    "reports have a key that another hospital or laboratory also uses: give the labels a column "
    "assigning_authority or laboratory"
)
_AUTHORITIES = ("assigning_authority", "authority")
_PATIENT_KEYS = (
    *("patient", "patientid", "patientidnumber", "patientnumber", "patientno", "patid", "ptid"),
    *("mrn", "patientmrn", "medicalrecordnumber", "medicalrecordno", "nhsnumber"),
)
_DIAGNOSIS_DATES = (
    *("date_of_diagnosis", "diagnosis_date", "date_of_initial_diagnosis", "date_diagnosed"),
    *("dx_date", "date_dx", "date_of_dx", "diag_date", "date_diagnosis", "diagnosed"),
    *("incidence_date", "date_of_incidence", "year_of_diagnosis", "diagnosis_year", "dx_year"),
)
_REPORT_DATES = (DATE, "report_date", "specimen_date", "collection_date", "date_collected")


def join_keys(
    reports: Table, ours: str, labels: Table, theirs: str, is_group: bool, window: int
) -> tuple[JoinKey, JoinKey]:
    """For the reports and for the labels. They have dates only where the key is the patient."""
    diagnosed = labels.first(_DIAGNOSIS_DATES)
    is_named = name_key(ours) in _PATIENT_KEYS or name_key(theirs) in _PATIENT_KEYS
    if not is_named and not (is_group and diagnosed):
        return JoinKey(reports, ours), JoinKey(labels, theirs, labels.find(LABORATORY))
    dated = reports.first(_REPORT_DATES) if window else None
    return (
        JoinKey(reports, ours, reports.first(_AUTHORITIES), dated),
        JoinKey(labels, theirs, labels.first(_AUTHORITIES), diagnosed if dated else None),
    )


class Join:
    """The labels file in memory.

    A key may have several rows, as a patient has several tumours. Where both files have dates,
    only the rows that fit a report's date count. What they agree on stands; a column on which
    they disagree is missing, because either value could be the wrong one.

    `of_tumour` names the columns that a dated report must not take from an undated tumour.
    """

    def __init__(
        self,
        key: JoinKey,
        columns: Mapping[str, Column],
        of_tumour: Collection[str],
        window: int,
        log: ReadLog,
    ) -> None:
        self._log, self._window, self._of_tumour = log, window, of_tumour
        own = ReadLog(key.table.path, log.lenient)
        whole = _load(key, columns, own)
        self._values = {name: c.take(whole, own).combine_chunks() for name, c in columns.items()}
        self._classes = {name: _classes(values, name) for name, values in self._values.items()}
        self._diagnosed = key.days(whole, own) if key.date else None
        # Laboratories are spelt in too many ways for another spelling to rule a row out.
        is_authority = name_key(key.issuer or "") in map(name_key, _AUTHORITIES)
        authorities = key.issuers(whole, own) if is_authority else key.cells(whole, None, own)
        self._authority, self._authorities = pd.factorize(authorities.to_numpy())
        names = [key.cells(whole, source, own) for source in (key.source, key.bare, *key.others)]
        self._unpadded = set(_unpadded(names[0]))
        self._build_index([*names, key.qualified(whole, own)])
        self._used = np.zeros(whole.num_rows, bool)
        log.unmatched_labels = whole.num_rows
        log.refused += [Refusal(f"{place} of the labels", reason) for place, reason in own.refused]
        log.notes.update({f"{note}, in the labels": count for note, count in own.notes.items()})
        log.parts |= own.parts

    def look_up(self, key: JoinKey, batch: pa.Table) -> dict[str, pa.Array]:
        """The columns for a batch of reports, counted in the log."""
        log = self._log
        owners, is_shared = self._owners(key, batch)
        issuers = key.issuers(batch, log)
        # -1 for an authority that no row has, and -2 for none
        authority = np.where(issuers.is_valid(), _find(pd.Index(self._authorities), issuers), -2)
        dated = key.is_dated(batch, log)
        days = np.zeros((len(owners), 2)) if self._diagnosed is None else key.days(batch, log)
        days = np.nan_to_num(days, nan=np.inf)  # which fits nothing
        # Reports that ask the same are answered once, so a key with many rows costs little.
        asked = np.column_stack([owners, authority, is_shared, dated, days])
        queries, query_of = np.unique(asked, axis=0, return_inverse=True)
        chosen, counts = self._answer(queries)
        unmatched, ambiguous, outside, unverified = (each[query_of.ravel()] for each in counts)
        log.unmatched_reports += int(unmatched.sum())
        log.ambiguous += int(ambiguous.sum())
        log.outside_window += int(outside.sum())
        log.unverified += int(unverified.sum())
        log.unmatched_labels = int((~self._used).sum())
        if shared := int((is_shared & (owners >= 0)).sum()):
            log.notes[_SHARED] += shared
        missed = key.cells(batch, key.bare, log).filter(owners < 0)
        if near := sum(each in self._unpadded for each in _unpadded(missed)):
            log.notes["reports would match a row of labels but for leading zeros"] += near
        rows = {name: own[query_of.ravel()] for name, own in chosen.items()}
        return {name: self._values[name].take(pa.array(r, mask=r < 0)) for name, r in rows.items()}

    def _build_index(self, names: list[pa.ChunkedArray]) -> None:
        """Key i names the rows `_rows[_offsets[i]:_offsets[i + 1]]`."""
        count = len(names[0])
        owners, distinct = pd.factorize(np.concatenate([each.to_numpy() for each in names]))
        pairs = np.unique((owners * count + np.tile(np.arange(count), len(names)))[owners >= 0])
        self._index = pd.Index(distinct, dtype=object)
        self._rows = pairs % count
        self._offsets = np.searchsorted(pairs // count, np.arange(len(distinct) + 1))

    def _owners(self, key: JoinKey, batch: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Each report's key in the index or -1, and whether it may as well be another report's."""
        own, bare = (key.cells(batch, source, self._log) for source in (key.source, key.bare))
        exact = _find(self._index, own)
        if key.issuer is None:
            return exact, np.zeros(len(exact), bool)
        was_changed = pc.not_equal(own, bare).fill_null(False).to_numpy()
        qualified = _find(self._index, key.qualified(batch, self._log))
        exact = np.where((qualified >= 0) & ~was_changed, qualified, exact)
        return np.where(exact >= 0, exact, _find(self._index, bare)), was_changed & (exact < 0)

    def _answer(self, queries: np.ndarray) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """Each column's row or -1; and which are unmatched, ambiguous, outside and unverified."""

        def any_of(pairs: np.ndarray) -> np.ndarray:
            return np.bincount(query[pairs], minlength=len(queries)) > 0

        owners, authority, is_shared, dated = queries[:, :4].astype(int).T
        # A pair for each query and each row of its key.
        sizes = np.where(owners < 0, 0, self._offsets[owners + 1] - self._offsets[owners])
        query = np.repeat(np.arange(len(queries)), sizes)
        within = np.arange(len(query)) - (sizes.cumsum() - sizes)[query]
        row = self._rows[self._offsets[owners[query]] + within]
        named = (self._authority[row] < 0) | (authority[query] == -2)
        named |= self._authority[row] == authority[query]
        self._used[row[named]] = True
        matched = any_of(named)
        ambiguous = matched & (is_shared > 0)
        named &= ~ambiguous[query]
        fits, may_fit = self._fitting(row, queries[query, 4:], dated[query] > 0)
        unfit = any_of(named) & ~any_of(named & fits)
        chosen = {}
        for name, classes in self._classes.items():
            by_date = name in self._of_tumour or (self._diagnosed is not None and name != "group")
            filled = named & (classes[row] >= 0)
            sources, rivals = (filled & fits, filled & may_fit) if by_date else (filled, filled)
            first = np.full(len(queries), -1)
            first[query[sources][::-1]] = row[sources][::-1]
            disputed = any_of(rivals & (classes[row] != classes[first[query]])) & (first >= 0)
            chosen[name], ambiguous = np.where(disputed, -1, first), ambiguous | disputed
        has_dates = self._diagnosed is not None
        unverified = unfit & (not has_dates and bool(self._of_tumour))
        return chosen, [~matched, ambiguous, unfit & has_dates, unverified]

    def _fitting(
        self, rows: np.ndarray, days: np.ndarray, dated: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of pairs of a row and a report: whether the dates fit, and whether they may."""
        if self._diagnosed is None:
            return ~dated, ~dated
        first, last = self._diagnosed[rows].T
        fits = ~dated | ((days[:, 1] >= first - DAYS_BEFORE) & (days[:, 0] <= last + self._window))
        return fits, fits | np.isnan(first)


def _load(key: JoinKey, columns: Mapping[str, Column], log: ReadLog) -> pa.Table:
    sources = [*key.sources, *(column.source for column in columns.values())]
    if not (batches := list(key.table.read(sources, log))):
        raise InputError(f"{key.table.path} holds no labels.")
    return pa.concat_tables(batches)


def _find(index: pd.Index, keys: pa.ChunkedArray) -> np.ndarray:
    return index.get_indexer(pd.Index(keys.to_numpy(), dtype=object))


def _unpadded(keys: pa.ChunkedArray) -> list[str]:
    return pc.utf8_ltrim(keys.drop_null(), "0").to_pylist()


def _classes(values: pa.Array, name: str) -> np.ndarray:
    """A number for each row, shared by the spellings of one class; -1 where it is missing."""
    counted = values.drop_null().value_counts()
    labels = counted.field("values").to_pylist()
    codes = class_codes(dict(zip(labels, counted.field("counts").to_pylist(), strict=True)), name)
    keys = np.array([codes[label].key if label in codes else None for label in labels], object)
    numbers = np.append(pd.factorize(keys)[0], -1)
    return numbers[pc.index_in(values, counted.field("values")).fill_null(-1).to_numpy()]
