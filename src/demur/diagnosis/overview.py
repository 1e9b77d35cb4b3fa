"""Reduce a diagnosis to what the report draws."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from demur.classifier.model import Model
from demur.corpus.labels import quotable
from demur.diagnosis.ale import Components
from demur.diagnosis.cases import CaseTable
from demur.diagnosis.causes import CAUSES, ranked_cases
from demur.diagnosis.diagnosis import CASE, Diagnosis
from demur.diagnosis.results import Case, CauseCount, Cohort, Density, DiagnosisOverview, Points

KEYWORDS = 3  # that colour the plots
EVERYWHERE = 0.95  # a word that this share of a cohort has would colour it all alike
LOADINGS, COMPONENTS, ERRORS_OF_A_CAUSE = 12, 5, 60
GRID, CONTOUR_FROM = 48, 10
FEW = 200
FEW_NOTE = (
    "The causes are unreliable, because few reports were guessed correctly. Give more reports."
)


def diagnosis_overview(diagnosis: Diagnosis, model: Model) -> DiagnosisOverview:
    table, cases, ranked = diagnosis.table, diagnosis.cases, ranked_cases(diagnosis.cases)
    errors = ranked[ranked["guess"] != ranked["label"]].groupby("cause").head(ERRORS_OF_A_CAUSE)
    plotted = [cohort.index for cohort, _ in diagnosis.cohorts.values()]
    shown = np.unique(np.concatenate([errors.index, *plotted])).astype(int)
    cells = cases.loc[shown, ["row", *CASE]].astype(object)
    records = cells.where(cells.notna(), None).to_dict("records")
    return DiagnosisOverview(
        task=table.task,
        cohort_task=table.cohort_task,
        synthetic=model.synthetic,
        reports=len(cases),
        notes=[FEW_NOTE] if (cases["guess"] == cases["label"]).sum() < FEW else [],
        causes=[_count(cause, ranked[ranked["cause"] == cause]) for cause in CAUSES],
        cohorts=[_cohort(model, table, name, *parts) for name, parts in diagnosis.cohorts.items()],
        first_errors=errors["row"].tolist(),
        cases=[
            Case(**case, marks=marks[marks[:, 2] != 0].astype(float).round(3).tolist())
            for case, marks in zip(records, table.marks[shown], strict=True)
        ],
    )


def _count(cause: str, cases: pd.DataFrame) -> CauseCount:
    coded, right = cases["reason"].isna(), cases["guess"] == cases["label"]
    return CauseCount(
        cause,
        reports=len(cases),
        coded_errors=int(coded.sum()),
        abstained_wrong=int((~coded & ~right).sum()),
        abstained_right=int(right.sum()),
    )


def _cohort(
    model: Model, table: CaseTable, name: str, cohort: pd.DataFrame, pca: Components
) -> Cohort:
    """A page without text draws cohorts too, so they quote no label that the model lacks."""
    cohort = cohort.assign(
        label=quotable(table.task, cohort["label"], model.class_names[table.task])
    )
    if task := table.cohort_task:
        (name,) = quotable(task, [name], model.class_names[task])
    leading = pca.keywords(LOADINGS)
    words = np.array(table.words, object)[pca.words[leading]]
    stored = table.for_guess[cohort.index.to_numpy()]
    stored.data = np.ones_like(stored.data)
    present = stored[:, pca.words[leading]].toarray() > 0
    keywords = np.flatnonzero(present.mean(0) < EVERYWHERE)[:KEYWORDS]
    labels, guesses, coded = cohort["label"], cohort["guess"], cohort["reason"].isna()
    classes = labels.value_counts().index.union(guesses.unique(), sort=False).tolist()
    margin = 0.1 * np.ptp(pca.scores, axis=0) + 1e-3
    edges = np.linspace(pca.scores.min(0) - margin, pca.scores.max(0) + margin, GRID + 1).T
    right = {
        (label, side): pca.scores[(labels == label) & (guesses == label) & (coded == side)]
        for label in classes
        for side in (True, False)
    }
    x, y = pca.scores.round(3).T.tolist()
    bits = present[:, keywords] @ (1 << np.arange(len(keywords)))
    return Cohort(
        name=name,
        classes=classes,
        components=len(pca.shares),
        words=len(pca.words),
        eigenvalues=pca.eigenvalues[:COMPONENTS].tolist(),
        shares=pca.shares[:COMPONENTS].tolist(),
        loadings=dict(zip(words, pca.loadings[leading, :COMPONENTS].tolist(), strict=True)),
        points=Points(
            **cohort[["row", "label", "guess"]].to_dict("list"),
            coded=coded.tolist(),
            x=x,
            y=y,
            keywords=bits.tolist(),
        ),
        keywords=words[keywords].tolist(),
        grid=((edges[:, 1:] + edges[:, :-1]) / 2).tolist(),
        densities=[
            Density(label, side, _density(points, edges).tolist())
            for (label, side), points in right.items()
            if len(points) >= CONTOUR_FROM
        ],
    )


def _density(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A binned Gaussian kernel estimate with Scott's bandwidth, (y, x), scaled to a peak of 1."""
    counts = np.histogramdd(points, bins=list(edges))[0]
    bandwidth = points.std(0) * len(points) ** (-1 / 6) / (edges[:, 1] - edges[:, 0])
    smooth = gaussian_filter(counts, bandwidth.clip(min=0.8), mode="constant")
    return (smooth / smooth.max()).T.round(3)
