import errno
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.base import files
from demur.base.errors import InputError
from demur.base.files import replacing, replacing_folder
from demur.base.writing import write_json, write_table
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

FULL = OSError(errno.ENOSPC, "full")


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def save(folder, version, inputs=()):
    with replacing_folder(folder, marker="model.json", inputs=inputs) as draft:
        (draft / "model.json").write_text(version)
        (draft / "weights").write_text(version)


@pytest.fixture(params=["swap", "two renames"])
def either_disk(request, monkeypatch):
    if request.param == "two renames":
        monkeypatch.setattr(files.ctypes, "CDLL", lambda name: None)


def test_outputs_are_private_and_their_parents_are_made(tmp_path):
    write_json({}, tmp_path / "new" / "a.json")
    save(tmp_path / "new" / "model", "1")
    modes = {p.name: p.stat().st_mode & 0o777 for p in (tmp_path / "new").rglob("*")}
    assert modes == {"a.json": 0o600, "model": 0o700, "model.json": 0o600, "weights": 0o600}


def test_a_full_disk_leaves_the_earlier_file_and_no_litter(tmp_path):
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(InputError, match="no space"), replacing(tmp_path / "out") as draft:
        draft.write_text("half")
        raise FULL
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]
    assert contents(tmp_path) == {"out": "earlier"}


@pytest.mark.parametrize("name", ["data/in.csv", "data/new.csv", "soft", "hard"])
def test_an_input_is_never_overwritten(tmp_path, name):
    source = tmp_path / "data" / "in.csv"
    source.parent.mkdir()
    source.write_text("input")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with pytest.raises(InputError, match="input"):
        write_json({}, tmp_path / name, inputs=[source.parent if "new" in name else source])


def test_a_folder_or_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    for name in ("pipe", "folder"):
        with pytest.raises(InputError, match="not an ordinary file"):
            write_json({}, tmp_path / name)


def test_a_folder_is_replaced_with_what_a_user_added(tmp_path, either_disk):
    model = tmp_path / "model"
    save(model, "1")
    (model / "notes").mkdir()
    (model / "notes" / "mine").write_text("kept")
    save(model, "2")
    assert contents(model) == {"model.json": "2", "weights": "2", "notes/mine": "kept"}
    assert [entry.name for entry in tmp_path.iterdir()] == ["model"]


def test_a_folder_that_is_not_ours_or_holds_an_input_is_refused(tmp_path):
    save(tmp_path / "model", "1")
    with pytest.raises(InputError, match=r"no model\.json"):
        save(tmp_path, "2")
    with pytest.raises(InputError, match="input"):
        save(tmp_path / "model", "2", inputs=[tmp_path / "model" / "weights"])


@pytest.mark.parametrize("step", range(5))
def test_a_folder_is_whole_at_every_step_and_after_a_failure_at_any(tmp_path, monkeypatch, step):
    model, steps = tmp_path / "model", iter(range(99))
    save(model, "1")
    (model / "mine").write_text("kept")
    whole = [{"model.json": v, "weights": v, "mine": "kept"} for v in "12"]

    def fsync(descriptor):
        assert contents(model) in whole
        if next(steps) == step:
            raise FULL

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="no space"):
        save(model, "2")
    assert contents(model) in whole


def test_no_csv_cell_is_a_formula_and_numbers_stay(tmp_path):
    texts = ["=1+1", " @a", "-2+3", "\tx", "-1.5e3", None]
    frame = pd.DataFrame({"=a": texts, "b": pd.Categorical(["+a"] * 6), "c": -0.5, "d": -np.inf})
    write_table([frame], tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False).to_dict("list") == {
        "'=a": ["'=1+1", "' @a", "'-2+3", "'\tx", "-1.5e3", ""],
        "b": ["'+a"] * 6,
        "c": ["-0.5"] * 6,
        "d": ["'-inf"] * 6,
    }


@given(
    st.lists(st.text(st.sampled_from("'=-1 \r\"") | st.characters(codec="utf-8")), min_size=1),
    st.sampled_from(["out.csv", "out.parquet"]),
)
def test_the_reader_reads_back_what_was_written(texts, name):
    with tempfile.TemporaryDirectory() as folder:
        write_table([pd.DataFrame({"id": "1", "text": texts})], Path(folder, name))
        assert Reader(Path(folder, name), ColumnNames(tasks=())).read()["text"].tolist() == texts


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_first_batch_of_nulls_does_not_fix_the_type(tmp_path, name):
    batches = [pd.DataFrame({"text": "a", "site": [site]}) for site in (None, "C34")]
    write_table(batches, tmp_path / name)
    assert Reader(tmp_path / name).read()["site"].fillna("-").tolist() == ["-", "C34"]


def test_another_suffix_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.parquet or \.xlsx"):
        write_table(map(pytest.fail, ["a batch was asked for"]), tmp_path / "out.xls")


def test_json_takes_numpy_values_and_has_no_nan(tmp_path):
    value = {"a": np.float32("nan"), np.int64(1): (np.bool_(True), np.array([0.5, np.inf]))}
    write_json(value, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == {"a": None, "1": [True, [0.5, None]]}
