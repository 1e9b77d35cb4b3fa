"""The figures of an evaluation. `demur evaluate` writes them as JSON, under the same names."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from demur.classifier.feed import Drift

Verdict = Literal["met", "not met", "too few cases to tell", "labels not independent"]


@dataclass(frozen=True)
class Metrics:
    """A row of the first paper's Table 1, with 95% intervals that count a patient once.

    A share of no reports is None.
    """

    labelled: int
    coded: int
    baseline_accuracy: float | None  # of all the guesses, as if it never abstained
    accuracy: float | None  # of the codes
    accuracy_interval: list[float]
    coverage: float | None  # coded / labelled
    coverage_interval: list[float]
    abstention: float | None
    promise: float
    verdict: Verdict


@dataclass(frozen=True)
class CurvePoint:
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class MetricsWithCurve(Metrics):
    risk_coverage: list[CurvePoint]


@dataclass(frozen=True)
class ClassMetrics:
    """A row of the first paper's Table 2."""

    name: str = field(metadata={"key": "class"})
    reports: int
    baseline_precision: float | None
    baseline_recall: float | None
    coded_as: int
    precision: float | None
    recall: float | None  # of all the class's reports, as in the paper's table
    abstention: float | None


@dataclass(frozen=True)
class ConfusionCell:
    label: str
    guess: str
    coded: int
    abstained: int


@dataclass(frozen=True)
class TaskMetrics(MetricsWithCurve):
    baseline_macro_f1: float
    macro_f1: float | None
    reasons: dict[str, int]  # for abstaining
    classes: list[ClassMetrics]  # commonest first
    confusion: list[ConfusionCell]
    alpha: float | None


@dataclass(frozen=True)
class Breakdown:
    """The figures of the cases, or of the reports that share one value of a column."""

    tasks: dict[str, Metrics]
    overall: Metrics

    @property
    def rows(self) -> dict[str, Metrics]:
        return {**self.tasks, "auto": self.overall}


@dataclass(frozen=True)
class ScreeningMetrics:
    reportable: int  # reports labelled so
    kept: float | None  # the share of them that is not dismissed
    kept_interval: list[float]
    others: int
    dismissed: float | None  # the share of those
    promise: float
    verdict: Verdict


@dataclass(frozen=True)
class Evaluation:
    model_id: str
    synthetic: bool
    reports: int
    cross_fitted: int  # training reports among them, which no verdict counts
    unchecked: list[str]  # tasks that no report has a label for
    tasks: dict[str, TaskMetrics]
    overall: MetricsWithCurve  # of whole reports, where coded means `auto`
    by: dict[str, dict[str, Breakdown]]  # by column, then by value
    left_out: int  # training reports that could not be cross-fitted
    drift: list[Drift] = field(default_factory=list)  # whose codes are withheld, as by `predict`
    screening: ScreeningMetrics | None = None  # of a model that dismisses reports
    cases: Breakdown | None = None  # a row a case, where a column names them

    @property
    def failed(self) -> bool:
        """Whether a promise is disproved, or the labels can't test it."""
        bad = ("not met", "labels not independent")
        return any(verdict in bad for verdict in self.verdicts.values())

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """On every promise: the tasks', the screen's and the cases'."""
        verdicts = {name: row.verdict for name, row in self.rows.items()}
        if self.screening:
            verdicts["keeping reportable reports"] = self.screening.verdict
        if self.cases:
            verdicts |= {f"{name} of cases": row.verdict for name, row in self.cases.rows.items()}
        return verdicts

    @property
    def rows(self) -> dict[str, MetricsWithCurve]:
        return {**self.tasks, "auto": self.overall}

    @property
    def mean_coverage(self) -> float:
        return fmean(task.coded / task.labelled for task in self.tasks.values())
