"""The patients of the demo feed: which reports each has, of what kind, and when."""

import itertools
from collections.abc import Iterator
from datetime import date, timedelta
from enum import StrEnum, auto
from operator import itemgetter
from random import Random
from typing import NamedTuple

from demur.corpus.synthetic.cases import Statement, Tumour, WeightedChoice, draw_cases
from demur.corpus.synthetic.catalogue import SITES


class ReportKind(StrEnum):
    CANCER = auto()
    METASTASIS = auto()
    TWO_PRIMARIES = auto()
    CORRECTED = auto()  # a later message replaces a wrong first version
    AMENDED = auto()  # an addendum changes the diagnosis
    # The rest are not reportable.
    BENIGN = auto()
    NEGATIVE = auto()
    IN_QUESTION = auto()
    HISTORY = auto()
    FAMILY_HISTORY = auto()
    SKIN = auto()
    CERVIX = auto()
    CORRECTED_TO_BENIGN = auto()
    RETRACTED = auto()  # an addendum takes back a diagnosis of cancer
    WITHDRAWN = auto()  # the laboratory cancels the accession, so it is in no case list


# A patient's first specimen falls in this period, and so does the start of any later episode.
FIRST_DAY, LAST_DAY = date(2021, 1, 1), date(2023, 12, 31)
TUMOUR_SHARE = 0.377  # of episodes; at two reports a tumour, 55% of reports are then reportable
ANOTHER_EPISODE = 0.3
EPISODE_GAP_DAYS = (200, 750)
TUMOUR_SPAN_DAYS = 120
# The chance that a tumour's last report is of a metastasis, if it can spread.
METASTASIS_AFTER_OTHERS, METASTASIS_ALONE = 0.13, 0.02
HISTORY_AFTER_TUMOUR = 0.4

_REPORTABLE = WeightedChoice(
    {
        ReportKind.CANCER: 96.5,
        ReportKind.TWO_PRIMARIES: 1,
        ReportKind.CORRECTED: 2,
        ReportKind.AMENDED: 0.5,
    }
)
_NOT_REPORTABLE = WeightedChoice(
    {
        ReportKind.BENIGN: 36,
        ReportKind.NEGATIVE: 25,
        ReportKind.IN_QUESTION: 6,
        ReportKind.HISTORY: 7,
        ReportKind.FAMILY_HISTORY: 5,
        ReportKind.SKIN: 13,
        ReportKind.CERVIX: 6,
        ReportKind.CORRECTED_TO_BENIGN: 0.7,
        ReportKind.RETRACTED: 0.7,
        ReportKind.WITHDRAWN: 1,
    }
)
_SITE = {site.code: site for site in SITES}
_OWN_SITE = {ReportKind.SKIN: "C44", ReportKind.CERVIX: "C53"}
_DISTANT = {"C220": 40, "C341": 15, "C343": 15, "C711": 10, "C412": 15, "C749": 5}
_NO_DISTANT_SPREAD = ("brain", "meninges", "blood", "lymph")
_NO_ORGAN = ("C76", "C80")
_SEX = {f"C{n}": "F" for n in range(50, 59)} | {f"C{n}": "M" for n in range(60, 64)}


class PlannedReport(NamedTuple):
    day: date
    kind: ReportKind
    tumour: (
        Tumour  # if the report is not reportable, only a cancer that the specimen might have had
    )
    statement: Statement
    # A second primary, the place of a metastasis, or the cancer that a history speaks of.
    other: Tumour
    tumour_number: int | None = None  # None if the report is not reportable
    diagnosed: date | None = None


def is_collected(tumour: Tumour) -> bool:
    """Registries leave out squamous cancer of the skin, and the cervix's cancer in situ."""
    pair = tumour.site.code, tumour.histology
    return pair != ("C44", "8070") and (tumour.site.code, tumour.behavior) != ("C53", "2")


class Timeline:
    """Draws patients, each with one or more episodes: a tumour, or a report that shows none."""

    def __init__(self, seed: int) -> None:
        self._rng = Random(f"feed patients {seed}")
        self._tumours = _tumours(Random(f"feed cases {seed}"))
        self._spare = _tumours(Random(f"feed specimens {seed}"))
        self._distant = WeightedChoice(_DISTANT)
        self._next_tumour = next(self._tumours)
        self._tumour_numbers = itertools.count(1)

    def patients(self, count: int) -> Iterator[list[PlannedReport]]:
        """Each patient's specimens, in order of the first, until `count` reports stand."""
        standing, patient = 0, 0
        while standing < count:
            patient += 1
            first_day = FIRST_DAY + (LAST_DAY - FIRST_DAY) * standing // count
            specimens = []
            for specimen in self._specimens(patient, first_day):
                specimens.append(specimen)
                standing += specimen.kind != ReportKind.WITHDRAWN
                if standing == count:
                    break
            yield specimens

    def _specimens(self, patient: int, day: date) -> Iterator[PlannedReport]:
        rng = self._rng
        sites: list[str] = []
        earlier: Tumour | None = None
        while day <= LAST_DAY:
            if rng.random() < TUMOUR_SHARE:
                tumour, statements = self._next_tumour
                if not _fits(tumour, sites):
                    return  # left for another patient, since skipping it would change the mix
                self._next_tumour = next(self._tumours)
                earlier = tumour._replace(patient=patient)
                episode = self._reportable(earlier, statements, day, sites)
            else:
                episode = [self._not_reportable(patient, day, sites, earlier)]
            yield from episode
            if rng.random() >= ANOTHER_EPISODE:
                return
            sites.append(episode[0].tumour.site.code)
            day = episode[-1].day + timedelta(rng.randint(*EPISODE_GAP_DAYS))

    def _reportable(
        self, tumour: Tumour, statements: list[Statement], diagnosed: date, sites: list[str]
    ) -> list[PlannedReport]:
        """Each kind takes the place of an ordinary report, so a tumour gains no evidence by it."""
        rng, number = self._rng, next(self._tumour_numbers)
        delays = [0, *sorted(rng.randint(7, TUMOUR_SPAN_DAYS) for _ in statements[1:])]
        kinds = [_REPORTABLE.draw(rng) for _ in statements]
        chance = METASTASIS_AFTER_OTHERS if len(statements) > 1 else METASTASIS_ALONE
        if _can_spread(tumour) and rng.random() < chance:
            kinds[-1] = ReportKind.METASTASIS
        specimens = []
        for delay, kind, statement in zip(delays, kinds, statements, strict=True):
            other = tumour
            if kind == ReportKind.METASTASIS:
                other = self._metastasis(tumour)
            elif kind == ReportKind.TWO_PRIMARIES:
                other = self._cancer(tumour.patient, [*sites, tumour.site.code])
            day = diagnosed + timedelta(delay)
            specimens.append(PlannedReport(day, kind, tumour, statement, other, number, diagnosed))
        return specimens

    def _not_reportable(
        self, patient: int, day: date, sites: list[str], earlier: Tumour | None
    ) -> PlannedReport:
        """Specimens come from the organs that cancers do, so that the organ tells nothing."""
        rng = self._rng
        followed_up = earlier and rng.random() < HISTORY_AFTER_TUMOUR
        kind = ReportKind.HISTORY if followed_up else _NOT_REPORTABLE.draw(rng)
        if kind == ReportKind.CERVIX and "M" in map(_SEX.get, sites):
            kind = ReportKind.SKIN
        tumour = self._cancer(patient, sites)
        if kind in _OWN_SITE:
            tumour = self._moved(tumour, rng.choice(list(_SITE[_OWN_SITE[kind]].subsites)))
        if kind != ReportKind.HISTORY:
            other = self._cancer(patient, [])
        elif earlier:
            other = earlier
            tumour = rng.choice([earlier, tumour])
        else:
            other = rng.choice([tumour, self._cancer(patient, [*sites, tumour.site.code])])
        return PlannedReport(day, kind, tumour, Statement(None, tumour.histology), other)

    def _cancer(self, patient: int, sites: list[str]) -> Tumour:
        """An invasive cancer that is in no case list, for a patient with specimens from `sites`."""
        return next(
            tumour._replace(patient=patient)
            for tumour, _ in self._spare
            if tumour.behavior == "3" and tumour.site.code not in _NO_ORGAN and _fits(tumour, sites)
        )

    def _metastasis(self, tumour: Tumour) -> Tumour:
        while (subsite := self._distant.draw(self._rng)).startswith(tumour.site.code):
            pass
        return self._moved(tumour, subsite)

    def _moved(self, tumour: Tumour, subsite: str) -> Tumour:
        site = _SITE[subsite[:3]]
        side = self._rng.choice(["left", "right"]) if site.paired else "not paired"
        return tumour._replace(site=site, subsite=subsite, laterality=side)


def _tumours(rng: Random) -> Iterator[tuple[Tumour, list[Statement]]]:
    for tumour, reports in itertools.groupby(draw_cases(rng), key=itemgetter(0)):
        if is_collected(tumour):
            yield tumour, [statement for _, statement in reports]


def _fits(tumour: Tumour, sites: list[str]) -> bool:
    """Whether the tumour is at a new site, and one that the same person can have."""
    sexes = {_SEX.get(code) for code in (tumour.site.code, *sites)}
    return tumour.site.code not in sites and not sexes >= {"F", "M"}


def _can_spread(tumour: Tumour) -> bool:
    solid = tumour.site.system not in _NO_DISTANT_SPREAD and tumour.site.code not in _NO_ORGAN
    return solid and tumour.behavior == "3"
