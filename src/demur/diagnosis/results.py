"""What the report draws of a diagnosis. `demur diagnose` writes it as `findings.json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CauseCount:
    cause: str
    reports: int
    coded_errors: int
    abstained_wrong: int
    abstained_right: int


@dataclass(frozen=True)
class Case:
    """A report that the page can open. Only this type holds an id; the others use the row."""

    row: int
    id: str
    cause: str | None
    score: float
    evidence: str | None
    label: str
    guess: str
    reason: str | None
    confidence: float
    rival: str
    marks: list[list[float]]  # the start, end and score of each token to highlight


@dataclass(frozen=True)
class Points:
    """A cohort's reports in the plane of its first two components. Each list has one a report."""

    row: list[int]
    label: list[str]
    guess: list[str]
    coded: list[bool]
    x: list[float]
    y: list[float]
    keywords: list[int]  # a bit for each of the cohort's keywords that the report has


@dataclass(frozen=True)
class Density:
    """Of one class's correctly guessed reports, either the coded or the abstained."""

    label: str
    coded: bool
    z: list[list[float]]  # (y, x), on the cohort's grid


@dataclass(frozen=True)
class Cohort:
    name: str  # empty where there is a single cohort
    classes: list[str]
    components: int
    words: int
    eigenvalues: list[float]
    shares: list[float]  # of the variance
    loadings: dict[str, list[float]]  # of the leading words
    points: Points
    keywords: list[str]
    grid: list[list[float]]  # the x and the y of the densities' cells
    densities: list[Density]


@dataclass(frozen=True)
class DiagnosisOverview:
    task: str
    cohort_task: str | None
    synthetic: bool
    reports: int
    notes: list[str]
    causes: list[CauseCount]
    cohorts: list[Cohort]
    first_errors: list[int]  # the rows of the wrong guesses to look at first
    cases: list[Case]
