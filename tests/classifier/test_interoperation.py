"""Other libraries' columns, and scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import demur
from tests.tickets import TINY

QUICK = TINY | {"mode": "none", "epochs": 2}


@pytest.fixture(scope="module")
def few(training):
    reports = training[:300].astype(object)
    reports.loc[::3, "customer"] = None
    return reports.where(reports.notna(), None)


@pytest.mark.parametrize(
    ("column", "frame"),
    [
        (pa.array, pa.record_batch),
        (lambda values: pa.chunked_array([values[:9], values[9:]], pa.string()), pa.table),
        (pl.Series, pl.DataFrame),
        (lambda values: pl.Series(values, dtype=pl.Categorical), pl.DataFrame),
        (lambda values: np.array(values, object), dict),
    ],
    ids=["arrow", "chunked", "polars", "categorical", "numpy"],
)
def test_any_librarys_columns_give_the_same_model_and_codes(few, column, frame):
    def codes(column, frame):
        texts, groups, ids = (column(few[name].tolist()) for name in ("text", "customer", "id"))
        labels = frame({task: column(few[task].tolist()) for task in ("team", "plan")})
        made = demur.Classifier(**QUICK).fit(texts, labels, groups)
        assert sorted(made.model.classes["plan"]) == ["monthly", "yearly"]
        assert demur.evaluate(
            made, ["billing monthly"], labels={"plan": column([None]), "team": ["a"]}
        )["unchecked"] == ["plan"]
        return made.predict(texts, ids)

    pd.testing.assert_frame_equal(codes(column, frame), codes(list, dict))


def test_a_bare_arrow_arrays_nulls_are_missing(few):
    made = demur.Classifier(**QUICK).fit(few.text, pa.array(few.plan))
    assert sorted(made.model.classes["label"]) == ["monthly", "yearly"]


@pytest.mark.parametrize(
    ("yes", "no", "dtype"),
    [
        (True, False, "boolean"),
        (np.True_, np.False_, "boolean"),
        (7, -1, "Int64"),
        (7.0, 0.0, "Int64"),
    ],
)
def test_booleans_and_integers_come_back_as_they_went_in(few, tmp_path, run, yes, no, dtype):
    labels = [None, *(yes if team == "billing" else no for team in few.team[1:])]
    demur.Classifier(**QUICK).fit(few.text, {"paid": labels, "team": few.team}).save(tmp_path / "m")
    loaded, texts = demur.load(tmp_path / "m"), ["billing refund monthly", "shipping late", ""]
    codes = loaded.predict(texts)
    pd.testing.assert_series_equal(codes.paid, pd.Series([yes, no, None], dtype=dtype, name="paid"))
    assert codes.paid_guess.dtype == loaded.explain(texts, "paid").table().paid.dtype == dtype
    assert loaded.model.classes["paid"] == [no, yes]
    assert loaded.explain(texts, "paid", target=no)[0].target == no
    assert loaded.score(texts[:2], {"paid": [yes, no]}) == 1
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "in.csv")
    outputs = ["--out", tmp_path / "codes.csv", "--worklist", tmp_path / "todo.csv"]
    assert "1 of them need a person" in run(
        "predict", tmp_path / "m", tmp_path / "in.csv", *outputs
    )


def test_clone_and_the_parameters(classifier):
    made = demur.Classifier({"team": 0.9}, seed=np.int64(3), device=torch.device("cpu"))
    assert clone(made).get_params() == made.get_params()
    assert made.set_params(epochs=2).settings.epochs == made.epochs == 2
    with pytest.raises(ValueError, match="folds must be"):
        made.set_params(epochs=4, folds=1)
    assert made.get_params()["epochs"] == 2
    assert repr(demur.Classifier(0.9, dim=8)) == "Classifier(accuracy=0.9, dim=8)"
    with pytest.raises(demur.InputError, match="not trained"):
        clone(classifier).predict(["a"])


def test_at_the_end_of_a_pipeline(few, fresh):
    pipeline = make_pipeline(
        FunctionTransformer(lambda table: table.text), demur.Classifier(**QUICK)
    )
    with pytest.raises(NotFittedError):
        pipeline.predict(fresh)
    pipeline.set_params(classifier__epochs=3).fit(few, few.team, classifier__groups=few.id)
    guesses = pipeline.predict(fresh).team_guess
    assert pipeline.score(fresh, fresh.team) == (guesses == fresh.team).mean() > 0.9
    assert pipeline.score(fresh, fresh.team.to_numpy()) == pipeline.score(fresh, fresh.team)
    with pytest.raises(demur.InputError, match="No label is a class"):
        pipeline.score(fresh, fresh.team == "billing")
    assert (pipeline.classes_[pipeline.predict_proba(fresh).argmax(1)] == guesses).all()


def test_model_selection(few):
    texts, labels = few.text.tolist(), few.team.tolist()
    assert cross_val_score(demur.Classifier(**QUICK), texts, labels, cv=2).min() > 0.8
    search = GridSearchCV(demur.Classifier(**QUICK), {"learning_rate": [1e-9, 0.01]}, cv=2)
    assert search.fit(texts, labels).best_params_ == {"learning_rate": 0.01}


def test_a_fitted_classifier_can_be_sent_to_another_process(classifier, fresh):
    copy = pickle.loads(pickle.dumps(classifier))
    pd.testing.assert_frame_equal(copy.predict(fresh.text), classifier.predict(fresh.text))
