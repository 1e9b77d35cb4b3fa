"""Each workflow reads DATA once, tokenises each text once, and runs the network on it once."""

from collections import Counter

import pandas as pd
import pytest

from demur.corpus.reader import Reader
from demur.models.mtcnn.ensemble import Ensemble
from demur.text import tokeniser


@pytest.fixture
def counts(monkeypatch):
    counted = Counter()

    def count(owner, name, size):
        original = getattr(owner, name)

        def counting(*arguments, **options):
            counted[name] += size(*arguments)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, counting)

    count(Reader, "__iter__", lambda reader: 1)
    count(tokeniser, "_scan_all", lambda octets, bounds, *_: len(bounds) - 1)
    count(Ensemble, "forward", lambda network, tokens, *_: len(tokens))
    return counted


@pytest.mark.parametrize(
    "command",
    [
        "predict --out out.csv",
        "evaluate --out out.json",
        "explain --task topic --out out.parquet",
        "explain --task topic --out out.html",
        "diagnose --task topic --out out",
        "topology --task topic --out out",
        "report --out out.html",
    ],
)
def test_new_reports(run, model, data, fresh, counts, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    run(*command.split(), model, data)
    assert counts == {"__iter__": 1, "_scan_all": len(fresh), "forward": len(fresh)}


def test_a_few_training_reports_among_them(run, model, fresh, training, counts, tmp_path):
    pd.concat([fresh, training[:9]]).sample(frac=1, random_state=0).to_csv(tmp_path / "in.csv")
    run("report", model, tmp_path / "in.csv", "--out", tmp_path / "out.html")
    assert counts == {"__iter__": 1, "_scan_all": len(fresh) + 9, "forward": len(fresh) + 9}


def test_cross_fitting_reads_and_tokenises_nothing_again(run, model, training, counts, tmp_path):
    training.to_csv(tmp_path / "in.csv")
    run("report", model, tmp_path / "in.csv", "--out", tmp_path / "out.html")
    assert (counts["__iter__"], counts["_scan_all"]) == (1, len(training))
