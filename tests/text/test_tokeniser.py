import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur import InputError
from demur.text.alphabet import spell
from demur.text.bags import largest, sum_by_word
from demur.text.corpus import CorpusBuilder, select_words
from demur.text.tokeniser import as_texts, tokenise
from demur.text.tokens import Tokens


def words(text, last=None):
    return [spell(text[start:end]) for start, end in tokenise(as_texts([text]), last, True).spans]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pT2 N0, G3.", "pt2 n0 g3"),
        ("Non-small cell, not small-cell", "non-small cell not small cell"),
        ("2.5 x 1,5 cm. 3. 4", "2.5 x 1.5 cm 3 4"),
        ("ER+ PR- HER2-, Ki67 <5%", "er + pr - her2 - ki67 < 5 %"),
        ("Карцинома ΌΓΚΟΣ Größe कैंसर", "карцинома όγκοσ grösse कैंसर"),
        ("肺腺癌T2", "肺 腺 癌 t2"),
        ("adeno\xadcarcinoma\xa0of\r\nlung", "adenocarcinoma of lung"),
        ("... ", ""),
    ],
)
def test_keeps_what_clinicians_write(text, expected):
    assert words(text) == expected.split()


def test_the_end_of_a_text_can_be_kept_alone():
    assert words("a b c d", last=2) == ["c", "d"]


@given(st.lists(st.text(st.characters()), max_size=6))
def test_a_text_scans_the_same_in_any_batch(texts):
    together = tokenise(as_texts(["before", *texts])[1:], with_spans=True)
    for text, start, stop in zip(texts, together.offsets, together.offsets[1:], strict=False):
        alone = tokenise(as_texts([text]), with_spans=True)
        assert tokenise(as_texts([text])).keys.tolist() == alone.keys.tolist()
        assert together.keys[start:stop].tolist() == alone.keys.tolist()
        assert together.spans[start:stop].tolist() == alone.spans.tolist()
        places = [0, *alone.spans.ravel(), len(text)]
        assert places == sorted(places)


@given(st.lists(st.text("ab ."), min_size=1, max_size=6), st.data())
def test_taking_rows_equals_tokenising_them_alone(texts, data):
    rows = np.array(data.draw(st.lists(st.integers(0, len(texts) - 1))), int)
    taken = tokenise(as_texts(texts), with_spans=True).take(rows)
    alone = tokenise(as_texts([texts[row] for row in rows]), with_spans=True)
    for name in ("keys", "spans", "offsets"):
        assert getattr(taken, name).tolist() == getattr(alone, name).tolist()


def test_digests_ignore_case_spacing_and_how_accents_are_stored():
    texts = ["Caf\xe9 au lait\n", " cafe\u0301  AU\r\nlait", "cafe au lait"]
    first, same, other = tokenise(as_texts(texts)).digests
    assert first == same != other


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_texts_are_empty(dtype):
    assert as_texts(pd.Series(["a", None], dtype=dtype)).to_pylist() == ["a", ""]


@pytest.mark.parametrize("texts", ["one string", [1], pd.DataFrame({"text": ["a"]})])
def test_what_is_not_texts_is_refused(texts):
    with pytest.raises(InputError, match="string"):
        as_texts(texts)


def test_a_word_needs_several_patients_in_the_training_rows():
    texts = ["common zelda 1234567"] * 3 + ["common test 1234567"] * 2 + ["test"]
    builder = CorpusBuilder()
    for batch in map(as_texts, (texts[:2], texts[2:])):
        builder.add(batch, tokenise(batch, with_spans=True))
    subset = select_words(builder.build(), np.arange(5), np.array([0, 0, 0, 1, 2, 3]), 3)
    assert subset.vocabulary.words == ["<unk>", "common"]
    assert subset.vocabulary.encode(tokenise(as_texts(["Common zelda"]))).ids.tolist() == [1, 0]


@given(st.lists(st.lists(st.integers(0, 9), max_size=20), min_size=1, max_size=5))
def test_bags_equal_a_plain_sum(rows):
    tokens = Tokens(np.array(sum(rows, []), np.int32), np.cumsum([0, *map(len, rows)]))  # noqa: RUF017
    values = np.random.default_rng(0).normal(size=len(tokens.ids)).astype(np.float32)
    plain = np.zeros((len(rows), 10), np.float32)
    np.add.at(plain, (tokens.owners, tokens.ids), values)
    scores, found, offsets = largest(sum_by_word(tokens, values, 8), 3)
    for row, start, stop in zip(plain[:, 1:8], offsets, offsets[1:], strict=False):
        best = [word for word in np.argsort(-abs(row))[:3] if row[word]]
        assert (found[start:stop] - 1).tolist() == best
        np.testing.assert_allclose(scores[start:stop], row[best], atol=1e-5)
