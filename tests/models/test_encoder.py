import json
import random
import shutil
import socket
import string

import pandas as pd
import pytest
import torch

import demur
from demur.models.encoder import Encoder
from tests.tickets import TINY, tickets

pytestmark = pytest.mark.slow
MINI = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """It knows each word's first four letters."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    stems = sorted({word[:4] for text in tickets(200, 0).text for word in text.split()})
    pieces = ["[UNK]", *stems, *(f"##{letter}" for letter in string.ascii_lowercase)]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = torch.eye(len(pieces), len(stems) + 1)
    folder = tmp_path_factory.mktemp("encoder")
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)]).save(str(folder))
    return folder


def misspelt(count, seed):
    """In a third of the tickets each long word has an ending of its own, unknown to the network."""
    rng, table = random.Random(seed), tickets(count, seed)

    def spoil(text):
        endings = ("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in text)
        return " ".join(word + next(endings) * (len(word) > 4) for word in text.split())

    return table.assign(text=[spoil(x) if rng.random() < 1 / 3 else x for x in table.text])


@pytest.fixture(scope="module")
def blended(encoder):
    own = misspelt(2000, 0)
    return demur.Classifier(**TINY, device="cpu", encoder=encoder).fit(own.text, own.topic)


def test_it_codes_what_the_network_cannot_and_runs_only_on_that(blended, monkeypatch):
    own, fresh, asked = misspelt(2000, 0), misspelt(900, 1), []
    alone = demur.Classifier(**TINY, device="cpu").fit(own.text, own.topic).predict(fresh.text)
    embed = Encoder.embed
    monkeypatch.setattr(Encoder, "embed", lambda self, x: asked.extend(x) or embed(self, x))
    codes = blended.predict(fresh.text)
    assert codes.topic.count() > alone.topic.count() + 100
    assert (codes.topic == fresh.topic)[codes.topic.notna()].mean() >= 0.97
    assert 200 < len(asked) < 600
    deciders = blended.explain(fresh.text).table().decided_by
    assert set(deciders) == {"network", "network and encoder", "encoder"}
    assert set(fresh.text[deciders != "network"]) == set(asked)


def test_its_folder_is_whole_and_is_checked(blended, encoder, tmp_path, monkeypatch):
    texts = misspelt(200, 1).text
    blended.save(tmp_path / "model")
    monkeypatch.setattr(socket, "socket", None)
    shutil.move(encoder, tmp_path / "away")
    pd.testing.assert_frame_equal(
        demur.load(tmp_path / "model").predict(texts), blended.predict(texts)
    )
    shutil.move(tmp_path / "away", encoder)
    assert str(encoder.parent) not in (tmp_path / "model/model.json").read_text()
    (tmp_path / "model/encoder/modules.json").write_text("[]")
    with pytest.raises(demur.InputError, match="damaged"):
        demur.load(tmp_path / "model")


def test_recertifying_and_cross_fitting_use_it(blended, run, tmp_path):
    own = misspelt(2000, 0)
    assert demur.evaluate(blended, own.text, own.topic)["tasks"]["topic"]["coverage"] > 0.75
    blended.save(tmp_path / "model")
    misspelt(1500, 2).to_csv(tmp_path / "new.csv", index=False)
    run("recertify", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "renewed")
    assert demur.load(tmp_path / "renewed").outcomes["topic"].coverage > 0.75


def test_it_is_dropped_where_it_does_not_help(encoder, training, caplog, tmp_path):
    made = demur.Classifier(**TINY, device="cpu", encoder=encoder).fit(training.text, training.team)
    assert "does not help" in caplog.text
    made.save(tmp_path / "model")
    assert not (tmp_path / "model/encoder").exists()


def test_code_in_its_folder_is_not_run(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    module = {"idx": 0, "name": "0", "path": "", "type": "own.Module"}
    (folder / "modules.json").write_text(json.dumps([module]))
    with pytest.raises(demur.InputError, match="code of its own"):
        Encoder.fetch(str(folder), "cpu")
    assert not (tmp_path / "ran").exists()


def test_a_downloaded_one_has_its_revision():
    encoder = Encoder.fetch(MINI, "cpu")
    card, lost, weather = encoder.embed(["my card is gone", "I lost my card", "will it rain"])
    assert len(encoder.revision) == 40
    assert card @ lost > card @ weather + 0.3
