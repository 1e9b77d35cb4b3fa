"""What the report draws of a diagnosis, as plain data."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from demur.diagnosis.ale import Components
from demur.diagnosis.cases import CaseTable
from demur.diagnosis.causes import CAUSES, worklist
from demur.diagnosis.diagnosis import CASE, Diagnosis

KEYWORDS = 3  # that colour the plots
EVERYWHERE = 0.95  # a word that this share of a cohort has would colour it all alike
LOADINGS, COMPONENTS, ERRORS_OF_A_CAUSE = 12, 5, 60
GRID, CONTOUR_FROM = 48, 10
FEW = 200
FEW_NOTE = "Evidence is judged against the rightly guessed reports, and there are few: give more."


def findings(diagnosis: Diagnosis) -> dict[str, Any]:
    """`cases` holds ids; elsewhere reports go by their row."""
    book, cases, listed = diagnosis.book, diagnosis.cases, worklist(diagnosis.cases)
    shown = listed[listed["guess"] != listed["label"]].groupby("cause").head(ERRORS_OF_A_CAUSE)
    plotted = [cohort.index for cohort, _ in diagnosis.cohorts.values()]
    opened = np.unique(np.concatenate([shown.index, *plotted])).astype(int)
    table = cases.loc[opened, ["row", *CASE]].astype(object)
    records = table.where(table.notna(), None).to_dict("records")
    return {
        "task": book.task,
        "site": book.site,
        "reports": len(cases),
        "notes": [FEW_NOTE] if (cases["guess"] == cases["label"]).sum() < FEW else [],
        "causes": [_tally(cause, listed[listed["cause"] == cause]) for cause in CAUSES],
        "cohorts": [_cohort(book, site, *parts) for site, parts in diagnosis.cohorts.items()],
        "worklist": shown["row"].tolist(),
        "cases": [
            case | {"marks": marks[marks[:, 2] != 0].astype(float).round(3)}
            for case, marks in zip(records, book.marks[opened], strict=True)
        ],
    }


def _tally(cause: str, cases: pd.DataFrame) -> dict[str, Any]:
    coded, right = cases["reason"].isna(), cases["guess"] == cases["label"]
    return {
        "cause": cause,
        "reports": len(cases),
        "coded_errors": int(coded.sum()),
        "abstained_wrong": int((~coded & ~right).sum()),
        "abstained_right": int(right.sum()),
    }


def _cohort(book: CaseTable, site: str, cohort: pd.DataFrame, pca: Components) -> dict[str, Any]:
    leading = pca.keywords(LOADINGS)
    words = np.array(book.words, object)[pca.words[leading]]
    stored = book.for_guess[cohort.index.to_numpy()]
    stored.data = np.ones_like(stored.data)
    present = stored[:, pca.words[leading]].toarray() > 0
    telling = np.flatnonzero(present.mean(0) < EVERYWHERE)[:KEYWORDS]
    labels, guesses, coded = cohort["label"], cohort["guess"], cohort["reason"].isna()
    classes = labels.value_counts().index.union(guesses.unique(), sort=False).tolist()
    margin = 0.1 * np.ptp(pca.scores, axis=0) + 1e-3
    edges = np.linspace(pca.scores.min(0) - margin, pca.scores.max(0) + margin, GRID + 1).T
    right = {
        (name, side): pca.scores[(labels == name) & (guesses == name) & (coded == side)]
        for name in classes
        for side in (True, False)
    }
    return {
        "site": site,
        "classes": classes,
        "components": len(pca.shares),
        "words": len(pca.words),
        "eigenvalues": pca.eigenvalues[:COMPONENTS],
        "shares": pca.shares[:COMPONENTS],
        "loadings": dict(zip(words, pca.loadings[leading, :COMPONENTS], strict=True)),
        "points": {
            **cohort[["row", "label", "guess"]].to_dict("list"),
            "coded": coded.tolist(),
            "x": pca.scores[:, 0].round(3),
            "y": pca.scores[:, 1].round(3),
            "keywords": present[:, telling] @ (1 << np.arange(len(telling))),  # a bit for each
        },
        "keywords": words[telling].tolist(),
        "grid": (edges[:, 1:] + edges[:, :-1]) / 2,
        "densities": [
            {"class": name, "coded": side, "z": _density(points, edges)}
            for (name, side), points in right.items()
            if len(points) >= CONTOUR_FROM
        ],
    }


def _density(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A binned Gaussian kernel estimate with Scott's bandwidth, (y, x), scaled to a peak of 1."""
    counts = np.histogramdd(points, bins=list(edges))[0]
    bandwidth = points.std(0) * len(points) ** (-1 / 6) / (edges[:, 1] - edges[:, 0])
    smooth = gaussian_filter(counts, bandwidth.clip(min=0.8), mode="constant")
    return (smooth / smooth.max()).T.round(3)
