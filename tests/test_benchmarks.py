"""The studies are too slow to run here, but they must import, and find their data."""

import importlib
from pathlib import Path

import pytest

from benchmarks.data import TASKS, benchmark_reports

SCRIPTS = sorted(path.stem for path in (Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_each_benchmark_imports(name):
    importlib.import_module(f"benchmarks.{name}")


def test_without_our_table_one_is_made_from_the_public_corpus(public_data, tmp_path, monkeypatch):
    (tmp_path / "tcga").mkdir()
    for name in ("clinical", "TCGA_Reports.csv.zip"):
        (tmp_path / "tcga" / name).symlink_to(public_data / "tcga" / name)
    monkeypatch.setenv("DEMUR_DATA", str(tmp_path))
    reports = benchmark_reports()
    assert {"patient_id", "text", *TASKS} < set(reports)
    assert reports.fold.value_counts(normalize=True).round(2).to_dict() == dict.fromkeys(
        range(5), 0.2
    )
    assert reports.groupby("patient_id").fold.nunique().max() == 1
