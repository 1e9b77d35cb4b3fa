import logging
import shutil

import pytest

import demur
from demur.base.writing import write_json
from demur.pipeline import champion, work
from tests.tickets import TINY

TASKS = ["team", "topic", "plan"]


@pytest.fixture
def objection(tmp_path, monkeypatch, fresh):
    """What stands against a new model, where the registry holds another."""
    monkeypatch.chdir(tmp_path)
    work.DATA.mkdir(parents=True)
    fresh.rename(columns={"customer": "patient_id"}).to_parquet(work.TEST)
    write_json(work.DataSummary(0, 0, 0, False, dict.fromkeys(TASKS, 2)), work.SUMMARY)

    def compare(new, present):
        def download(_, dst_path):
            shutil.copytree("present", f"{dst_path}/artifacts")

        new.save(work.MODEL)
        present.save("present")
        monkeypatch.setattr(champion, "download_artifacts", download)
        return champion.worse_than("demur", "cpu", "1")

    return compare


def test_only_a_worse_model_with_the_same_promises_is_kept_out(
    objection, classifier, training, caplog
):
    weak = demur.Classifier(**TINY).fit(training.text[:70], training[TASKS][:70])
    assert "worse than version 1 (team's coverage is 0.0% against" in objection(weak, classifier)
    assert objection(classifier, weak) is None
    assert objection(classifier, classifier) is None
    with caplog.at_level(logging.INFO, "demur"):
        assert objection(weak.tune(0.99), classifier) is None
    assert "the gate alone decides" in caplog.text
