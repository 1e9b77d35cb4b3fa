import json
from pathlib import Path

import pandas as pd
import pytest

from demur import InputError
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.stages import ingest, validate

SUITES = Path(__file__).parents[3] / "expectations"
GOOD = pd.DataFrame({"id": list("abcdefghijkl"), "site": ["C34", "c50"] * 6})
GOOD["text"] = "Final\nDiagnosis: " + GOOD.id


def in_row_4(column, value):
    return GOOD.assign(**{column: GOOD[column].mask(GOOD.index == 3, value)})


# For each expectation: reports that fail it, and the rows that it names.
FAILING = {
    "The reports have ids and texts": (GOOD.assign(text=""), []),
    "There are at least ten reports": (GOOD[:9], []),
    "Every report has an id": (in_row_4("id", None), [4]),
    "Ids are unique": (in_row_4("id", "a"), [1, 4]),
    "Texts are not empty": (in_row_4("text", " "), [4]),
    "Texts are neither too short nor too long": (in_row_4("text", "x" * 600_000), [4]),
    "Reports have the section": (in_row_4("text", "no heading"), [4]),
    "Codes are well formed": (in_row_4("site", "lung"), [4]),
    "There are at least two classes": (GOOD.assign(site="C34"), []),
    "Some class has enough reports to learn from": (
        GOOD.assign(site=["C34", "C50", "C18"] * 4),
        [],
    ),
}
EXPECTATIONS = [
    each["description"]
    for suite in sorted(SUITES.glob("*.json"))
    for each in json.loads(suite.read_text())["expectations"]
]


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "expectations").symlink_to(SUITES)


def validated(data, sections=()):
    params = Params.of({"ingest": {"data": data}, "validate": {"sections": sections}})
    ingest.main(params)
    return validate.main(params)


def validated_table(reports):
    reports.to_csv("in.csv", index=False)
    return validated("in.csv", ["final diagnosis"])


def test_good_reports_meet_every_expectation():
    assert validated_table(GOOD) == f"All {len(EXPECTATIONS)} expectations are met."


@pytest.mark.parametrize("description", EXPECTATIONS)
def test_each_expectation_can_fail_and_is_named_with_its_rows(description):
    reports, rows = FAILING[description]
    where = f" at rows {', '.join(map(str, rows))}" if rows else ""
    with pytest.raises(InputError, match=rf'"{description}" \(\w+\) fails{where}\.'):
        validated_table(reports)
    results = json.loads(work.VALIDATION.read_text())
    assert not next(each["success"] for each in results if each["description"] == description)


def test_a_column_of_blank_ids_fails_too():
    with pytest.raises(InputError, match="The reports have ids and texts"):
        validated_table(GOOD.assign(id=None))


@pytest.mark.parametrize("corpus", ["tcga", "newsgroups"])
def test_the_public_corpora_pass_validation(public_data, monkeypatch, corpus):
    monkeypatch.setenv("DEMUR_DATA", str(public_data))
    assert "are met" in validated(corpus)
