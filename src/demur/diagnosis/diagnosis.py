"""The whole diagnosis of one task, and its tables."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from demur.base.writing import write_table
from demur.diagnosis.ale import Cohorts, Components, choose_cohorts, principal_components
from demur.diagnosis.cases import CaseTable
from demur.diagnosis.causes import find_causes, worklist
from demur.oncology.hierarchy import Hierarchy

CASE = ["id", "cause", "score", "evidence", "label", "guess", "reason", "confidence", "rival"]
WORKINGS = ["relation", "for_guess", "for_rival", "suspicion"]
COHORT_FILES = ("ale.parquet", "eigenvalues.csv", "loadings.csv", "components.csv")


@dataclass(frozen=True)
class Diagnosis:
    book: CaseTable
    cases: pd.DataFrame  # the book's, with their causes
    cohorts: dict[str, tuple[pd.DataFrame, Components]]  # by site

    @classmethod
    def of(
        cls, book: CaseTable, hierarchy: Hierarchy, settings: Cohorts = Cohorts()
    ) -> "Diagnosis":
        cases = find_causes(book, hierarchy)
        cohorts = {
            site: (cohort, principal_components(book.for_guess[cohort.index.to_numpy()], settings))
            for site, cohort in choose_cohorts(cases, settings).items()
        }
        return cls(book, cases, cohorts)

    def write_tables(self, folder: Path) -> None:
        """The worklist, and for all cohorts the ALE matrix in long form and its PCA."""
        listed = worklist(self.cases)
        write_table(
            [listed[CASE + WORKINGS].assign(report=listed["row"] + 1)], folder / "causes.csv"
        )
        by_site = {site or "all": self._columns(*parts) for site, parts in self.cohorts.items()}
        for index, name in enumerate(COHORT_FILES):
            tables = [pd.DataFrame({"cohort": site, **own[index]}) for site, own in by_site.items()]
            write_table(tables or [pd.DataFrame({"cohort": []})], folder / name)

    def _columns(self, cohort: pd.DataFrame, pca: Components) -> tuple[dict, ...]:
        """One cohort's part of each of `COHORT_FILES`."""
        words = np.array(self.book.words, object)[pca.words]
        numbers = np.arange(1, len(pca.shares) + 1)
        ale = self.book.for_guess[cohort.index.to_numpy()][:, pca.words].tocoo()
        ale.eliminate_zeros()
        return (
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
