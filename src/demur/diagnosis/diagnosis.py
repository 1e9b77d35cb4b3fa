"""The whole diagnosis of one task, and its tables."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from demur.base.writing import write_table
from demur.diagnosis.ale import Components, choose_cohorts, principal_components
from demur.diagnosis.cases import CaseTable
from demur.diagnosis.causes import find_causes, ranked_cases
from demur.diagnosis.settings import CohortSettings
from demur.oncology.hierarchy import Hierarchy

CASE = ["id", "cause", "score", "evidence", "label", "guess", "reason", "confidence", "rival"]
DETAILS = ["relation", "for_guess", "for_rival", "suspicion"]
CAUSES_FILE = "causes.csv"
COHORT_FILES = ("ale.parquet", "eigenvalues.csv", "loadings.csv", "components.csv")


@dataclass(frozen=True)
class Diagnosis:
    table: CaseTable
    cases: pd.DataFrame  # the case table's, with their causes
    cohorts: dict[str, tuple[pd.DataFrame, Components]]  # by name

    @classmethod
    def of(
        cls, table: CaseTable, hierarchy: Hierarchy, settings: CohortSettings = CohortSettings()
    ) -> "Diagnosis":
        cases = find_causes(table, hierarchy)
        cohorts = {
            name: (cohort, principal_components(table.for_guess[cohort.index.to_numpy()], settings))
            for name, cohort in choose_cohorts(cases, settings).items()
        }
        return cls(table, cases, cohorts)

    def write_tables(self, folder: Path) -> None:
        """The causes, and for all cohorts the ALE matrix in long form and its PCA."""
        listed = ranked_cases(self.cases)
        write_table([listed[CASE + DETAILS].assign(report=listed["row"] + 1)], folder / CAUSES_FILE)
        by_cohort = {name or "all": self._columns(*parts) for name, parts in self.cohorts.items()}
        for index, name in enumerate(COHORT_FILES):
            tables = [
                pd.DataFrame({"cohort": name, **own[index]}) for name, own in by_cohort.items()
            ]
            write_table(tables or [pd.DataFrame({"cohort": []})], folder / name)

    def _columns(self, cohort: pd.DataFrame, pca: Components) -> tuple[dict, ...]:
        """One cohort's part of each of `COHORT_FILES`."""
        words = np.array(self.table.words, object)[pca.words]
        numbers = np.arange(1, len(pca.shares) + 1)
        ale = self.table.for_guess[cohort.index.to_numpy()][:, pca.words].tocoo()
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
