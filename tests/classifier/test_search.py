import numpy as np
import pandas as pd
import pytest

import demur
from demur.classifier.arguments import as_reports, in_batches
from tests.tickets import TINY


def searched(training, minutes, resume):
    batches = in_batches(as_reports(training.text, training.topic, training.customer))
    classifier = demur.Classifier(**TINY, device="cpu", search=minutes)
    return classifier.train(batches, ["topic"], resume=resume).tune()


def test_the_search_keeps_its_patients_out_of_the_certificate_and_resumes(training, tmp_path):
    first = searched(training, 1e-6, tmp_path)
    assert first.model.certificate.patients == 675
    [given] = first.model.search
    assert (given.settings["epochs"], given.epochs, given.pruned) == (6, 6, False)

    longer = searched(training, 0.05, tmp_path).model
    assert longer.search[0] == given
    assert len(longer.search) > 1
    best = min((each for each in longer.search if not each.pruned), key=lambda each: each.loss)
    assert best.settings.items() <= vars(longer.settings).items()
    assert searched(training, 1e-6, tmp_path).model.search == longer.search


def test_reports_that_only_teach_neither_certify_nor_audit(run, training, fresh, tmp_path):
    marks = np.where(np.arange(len(training)) < 1000, "Yes", "")
    frames = in_batches(as_reports(training.text, training.topic).assign(teach_only=marks))
    classifier = demur.Classifier(**TINY, device="cpu").train(frames, ["topic"]).tune()
    assert classifier.model.certificate.reports == 500

    classifier.save(tmp_path / "model")
    fresh.assign(teach_only=fresh.index < 200).to_csv(tmp_path / "new.csv", index=False)
    run("evaluate", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "audit.json")
    audit = pd.read_json(tmp_path / "audit.json", typ="series")
    assert audit["tasks"]["topic"]["labelled"] == 400
    with pytest.raises(demur.InputError, match="must not be marked"):
        classifier.train([frames[0].assign(teach_only="yes")], ["topic"])


def test_a_required_task_is_checked_before_training_and_is_saved(classifier, training, tmp_path):
    with pytest.raises(demur.InputError, match="required names 'tem'"):
        demur.Classifier(required=["tem"]).fit(training.text, training.team)
    retuned = demur.Classifier.from_model(classifier.model)
    retuned.held_out = classifier.held_out
    retuned.tune(required=["Team"]).save(tmp_path / "model")
    codes = demur.load(tmp_path / "model").predict(training.text)
    assert demur.load(tmp_path / "model").required == ["team"]
    assert (codes.auto & codes.topic.isna()).any()
    assert codes.team[codes.auto].notna().all()
