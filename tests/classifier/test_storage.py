import dataclasses
import datetime
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import demur
from demur.classifier import estimator, storage
from demur.classifier.arguments import as_reports
from demur.classifier.settings import TrainingSettings
from tests.tickets import TINY

FORMAT_1, FORMAT_2 = (Path(__file__).parents[1] / f"format_{number}" for number in (1, 2))


def assert_gives_format_1s_answers(folder):
    expected = pd.read_csv(FORMAT_1 / "expected.csv", dtype=str).set_index("text")
    codes = demur.load(folder, holds="none").predict(expected.index).set_index(expected.index)
    assert set(codes.model_id) == {"b3c3ca0c3483"}
    assert {"auto", "site", "site_reason"} <= set(expected)
    for column in expected:
        if column.endswith("confidence"):
            np.testing.assert_allclose(codes[column], expected[column].astype(float), atol=2e-3)
        else:
            ours = codes[column].astype(str).fillna("")
            assert ours.tolist() == expected[column].fillna("").tolist()


def test_a_saved_model_gives_the_same_answers(classifier, model, fresh):
    loaded = demur.load(model)
    pd.testing.assert_frame_equal(loaded.predict(fresh.text), classifier.predict(fresh.text))
    assert loaded.model.certificate == classifier.model.certificate


def test_format_1_opens_and_is_saved_as_format_2_with_the_same_answers(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "model", tmp_path / "model")
    assert_gives_format_1s_answers(folder)
    demur.load(folder).save(folder)
    assert json.loads((folder / "model.json").read_text())["format"] == 2
    assert (folder / storage.WEIGHTS).read_bytes() == (
        FORMAT_1 / "model" / storage.WEIGHTS
    ).read_bytes()
    assert_gives_format_1s_answers(folder)


def test_format_1_gets_the_holds():
    texts = ["left breast: carcinoma", "left breast: negative for carcinoma"]
    reasons = demur.load(FORMAT_1 / "model").predict(texts).site_reason
    assert (reasons == "no cancer").tolist() == [False, True]


def test_format_2_opens_as_it_was_first_written(tmp_path):
    """The fixture is format 1's model, saved again, and so shares its weights."""
    folder = shutil.copytree(FORMAT_2, tmp_path / "model")
    shutil.copy(FORMAT_1 / "model" / storage.WEIGHTS, folder)
    assert_gives_format_1s_answers(folder)


def test_an_old_model_can_be_saved_again_after_the_settings_gain_a_field(tmp_path, monkeypatch):
    later = dataclasses.make_dataclass(
        "Later", [("new", bool, True)], bases=(TrainingSettings,), frozen=True
    )
    for module in (storage, estimator):
        monkeypatch.setattr(module, "TrainingSettings", later)
    monkeypatch.setitem(estimator._DEFAULTS, "new", True)
    demur.load(FORMAT_1 / "model").save(tmp_path / "model")
    assert json.loads((tmp_path / "model/model.json").read_text())["settings"]["new"]
    assert_gives_format_1s_answers(tmp_path / "model")


@pytest.mark.parametrize("mode", ["held_out", "joint", "none"])
def test_the_promise_is_saved_in_every_mode(training, fresh, tmp_path, mode):
    made = demur.Classifier({"team": 0.9}, **TINY | {"mode": mode, "epochs": 1})
    made.fit(training.text[:300], training[["team", "topic"]][:300]).save(tmp_path / "model")
    loaded = demur.load(tmp_path / "model")
    assert loaded.accuracy == {"team": 0.9, "topic": 0.97}
    assert demur.evaluate(loaded, fresh.text, fresh.team)["tasks"]["team"]["promise"] == 0.9


def test_a_certificate_says_what_it_was_proved_on(classifier, model):
    saved = json.loads((model / "certificate.json").read_text())
    assert (saved["reports"], saved["patients"]) == (1500, 750)
    assert saved["weights_id"] == classifier.model.weights_id != saved["model_id"]
    assert abs(datetime.date.today() - datetime.date.fromisoformat(saved["issued"])).days <= 1


def test_a_new_certificate_changes_only_its_own_file(classifier, model, tmp_path):
    again = demur.Classifier.from_model(classifier.model)
    again.held_out = classifier.held_out
    again.tune(0.95).save(tmp_path / "model")
    files = (tmp_path / "model").iterdir()
    changed = [file.name for file in files if file.read_bytes() != (model / file.name).read_bytes()]
    assert changed == ["certificate.json"]
    assert again.model.id != classifier.model.id == again.tune(0.97).model.id


def test_a_certificate_holds_for_its_own_weights_alone(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    shutil.copy(FORMAT_2 / "certificate.json", copy)
    with pytest.raises(demur.InputError, match="another model's weights"):
        demur.load(copy)


def test_a_folder_without_its_certificate_says_so(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model", ignore=lambda *_: ["certificate.json"])
    with pytest.raises(demur.InputError, match="copy the whole folder"):
        demur.load(copy)


def test_an_untuned_model_does_not_inherit_the_folders_certificate(model, training, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    quick = demur.Classifier(**TINY | {"mode": "none", "epochs": 1})
    quick.train([as_reports(training.text, training.team)], ["team"]).save(copy)
    with pytest.raises(demur.InputError, match="not tuned"):
        demur.load(copy).predict(["refund"])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("weights.safetensors", lambda data: data[:-99], "damaged"),
        ("weights.safetensors", lambda data: data[:-99] + b"?" * 99, "damaged"),
        ("model.json", lambda data: data.replace(b"refund", b"crash"), "damaged"),
        ("model.json", lambda data: b"[]", "damaged"),
        ("model.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "newer"),
        ("certificate.json", lambda data: data.replace(b"0.97", b"0.99"), "damaged"),
        ("certificate.json", lambda data: b"{}", "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model, tmp_path, name, damage, cause):
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    with pytest.raises(demur.InputError, match=cause):
        demur.load(copy)
