"""The whole diagnosis of one task, as tables and as plain data for the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from demur.diagnosis.ale import Cohorts, Components, choose_cohorts, principal_components
from demur.diagnosis.casebook import Casebook
from demur.diagnosis.causes import CAUSES, find_causes, worklist
from demur.diagnosis.hierarchy import Hierarchy
from demur.files import write_table

KEYWORDS = 3  # that colour the plots
EVERYWHERE = 0.95  # a word that this share of a cohort has would colour it all alike
LOADINGS, SHOWN_COMPONENTS = 12, 5
WORKLIST_SHOWN = 300
GRID = 48
FEW = 200
FEW_NOTE = "Evidence is judged against the rightly guessed reports, and there are few: give more."
COLUMNS = ["id", "cause", "score", "evidence", "label", "guess", "reason", "confidence", "rival"]
COLUMNS += ["relation", "for_guess", "for_rival", "suspicion"]


@dataclass(frozen=True)
class Diagnosis:
    book: Casebook
    cases: pd.DataFrame  # the book's, with their causes
    cohorts: dict[str, tuple[pd.DataFrame, Components]]  # by site

    @classmethod
    def of(cls, book: Casebook, hierarchy: Hierarchy, settings: Cohorts = Cohorts()) -> "Diagnosis":  # noqa: B008
        cases = find_causes(book, hierarchy)
        cohorts = {
            site: (cohort, principal_components(book.for_guess[cohort.index.to_numpy()], settings))
            for site, cohort in choose_cohorts(cases, settings).items()
        }
        return cls(book, cases, cohorts)

    def write_tables(self, folder: Path) -> None:
        """The worklist, and for all cohorts the ALE matrix in long form and its PCA."""
        listed = worklist(self.cases)
        write_table([listed[COLUMNS].assign(report=listed["row"] + 1)], folder / "causes.csv")
        tables: dict[str, list[pd.DataFrame]] = {
            name: []
            for name in ("ale.parquet", "eigenvalues.csv", "loadings.csv", "components.csv")
        }
        for site, (cohort, pca) in self.cohorts.items():
            words = np.array(self.book.words, object)[pca.words]
            numbers = np.arange(1, len(pca.shares) + 1)
            ale = self.book.for_guess[cohort.index.to_numpy()][:, pca.words].tocoo()
            ale.eliminate_zeros()
            parts = (
                {"id": cohort["id"].to_numpy()[ale.row], "word": words[ale.col], "score": ale.data},
                {"component": numbers, "eigenvalue": pca.eigenvalues, "variance_share": pca.shares},
                {
                    "component": numbers.repeat(len(words)),
                    "word": np.tile(words, len(numbers)),
                    "loading": pca.loadings.T.ravel(),
                },
                {
                    **cohort[["id", "label", "guess"]],
                    "abstained": cohort["reason"].notna(),
                    "pc1": pca.scores[:, 0],
                    "pc2": pca.scores[:, 1],
                },
            )
            for collected, columns in zip(tables.values(), parts, strict=True):
                collected.append(pd.DataFrame({"cohort": site or "all", **columns}))
        for name, collected in tables.items():
            write_table(collected or [pd.DataFrame({"cohort": []})], folder / name)

    def findings(self) -> dict[str, Any]:
        """What the report draws. `cases` and `worklist` hold ids; reports go by their row."""
        cases, listed = self.cases, worklist(self.cases)
        errors = listed[listed["guess"] != listed["label"]]
        shown = errors.groupby("cause").head(WORKLIST_SHOWN // len(CAUSES))
        cohorts = [cohort.index for cohort, _ in self.cohorts.values()]
        opened = cases.loc[np.unique(np.concatenate([shown.index, *cohorts])).astype(int)]
        return {
            "task": self.book.task,
            "site": self.book.site,
            "reports": len(cases),
            "notes": [FEW_NOTE] if (cases["guess"] == cases["label"]).sum() < FEW else [],
            "causes": [
                {
                    "cause": cause,
                    "reports": len(own),
                    "coded_errors": int((own["reason"].isna()).sum()),
                    "abstained_wrong": int(
                        (own["reason"].notna() & (own["guess"] != own["label"])).sum()
                    ),
                    "abstained_right": int((own["guess"] == own["label"]).sum()),
                }
                for cause, own in ((cause, listed[listed["cause"] == cause]) for cause in CAUSES)
            ],
            "cohorts": [self._cohort(site, *parts) for site, parts in self.cohorts.items()],
            "worklist": shown["row"].tolist(),
            "cases": [
                case | {"marks": marks[marks[:, 2] != 0].astype(float).round(3)}
                for case, marks in zip(
                    opened[["row", *COLUMNS[:9]]]
                    .astype(object)
                    .where(opened.notna(), None)
                    .to_dict("records"),
                    self.book.marks[opened.index],
                    strict=True,
                )
            ],
        }

    def _cohort(self, site: str, cohort: pd.DataFrame, pca: Components) -> dict[str, Any]:
        leading = pca.keywords(LOADINGS)
        stored = self.book.for_guess[cohort.index.to_numpy()]
        stored.data = np.ones_like(stored.data)
        present = stored[:, pca.words[leading]].toarray() > 0
        telling = np.flatnonzero(present.mean(0) < EVERYWHERE)[:KEYWORDS]
        present = present[:, telling]
        coded = cohort["reason"].isna().to_numpy()
        right = (cohort["label"] == cohort["guess"]).to_numpy()
        classes = (
            cohort["label"]
            .value_counts()
            .index.union(cohort["guess"].unique(), sort=False)
            .tolist()
        )
        low, high = pca.scores.min(0), pca.scores.max(0)
        edges = np.linspace(
            low - 0.1 * (high - low) - 1e-3, high + 0.1 * (high - low) + 1e-3, GRID + 1
        ).T
        return {
            "site": site,
            "classes": classes,
            "components": len(pca.shares),
            "words": len(pca.words),
            "eigenvalues": pca.eigenvalues[:SHOWN_COMPONENTS],
            "shares": pca.shares[:SHOWN_COMPONENTS],
            "loadings": {
                self.book.words[pca.words[i]]: pca.loadings[i, :SHOWN_COMPONENTS] for i in leading
            },
            "points": {
                **cohort[["row", "label", "guess"]].to_dict("list"),
                "coded": coded.tolist(),
                "x": pca.scores[:, 0].round(3),
                "y": pca.scores[:, 1].round(3),
                "keywords": present @ (1 << np.arange(present.shape[1])),  # a bit for each
            },
            "keywords": [self.book.words[word] for word in pca.words[leading[telling]]],
            "grid": (edges[:, 1:] + edges[:, :-1]) / 2,
            "densities": [
                {"class": name, "coded": side, "z": _density(pca.scores[own], edges)}
                for name in classes
                for side in (True, False)
                if (own := right & (coded == side) & (cohort["label"] == name).to_numpy()).sum()
                >= 10
            ],
        }


def _density(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A binned Gaussian kernel estimate with Scott's bandwidth, (y, x), scaled to a peak of 1."""
    counts = np.histogramdd(points, bins=list(edges))[0]
    bandwidth = points.std(0) * len(points) ** (-1 / 6) / (edges[:, 1] - edges[:, 0])
    smooth = gaussian_filter(counts, bandwidth.clip(min=0.8), mode="constant")
    return (smooth / smooth.max()).T.round(3)
