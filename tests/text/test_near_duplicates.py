import random
from collections import Counter

import numpy as np
import pytest

from demur.classifier.fingerprints import Fingerprints
from demur.text import near_duplicates
from demur.text.corpus import CorpusBuilder
from demur.text.near_duplicates import SHINGLE, SKETCH, number_copies, sketch
from demur.text.tokeniser import as_texts, tokenise

WORDS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnprstv"]
COPIES = {
    "accession": lambda text, n: f"S21-{4400 + n} {text}",
    "spacing": lambda text, n: text.upper().replace(" ", " " * (n + 1)),
    "last line": lambda text, n: text + f"\nAddendum {n}: seen again" * bool(n),
    "both": lambda text, n: f"S21-{4400 + n} {text}" + "\nSeen again" * (n % 2),
    "first line": lambda text, n: f"Copy {n}\n" * bool(n) + text,
}


def prose(length, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=length))


def corpus_of(texts):
    builder, texts = CorpusBuilder(), as_texts(texts)
    builder.add(texts, tokenise(texts, with_spans=True))
    return builder.build()


def recognised(training, texts):
    fingerprints = Fingerprints.of(corpus_of(training), np.arange(len(training)))
    return fingerprints.match(as_texts(texts), tokenise(as_texts(texts), None, True)).tolist()


@pytest.mark.parametrize("change", COPIES)
@pytest.mark.parametrize("length", [12, 300])
@pytest.mark.parametrize("copies", [2, 15])
def test_copies_are_one_group(change, length, copies):
    texts = [COPIES[change](prose(length, seed), n) for seed in range(20) for n in range(copies)]
    numbers = number_copies(corpus_of(texts)).reshape(20, copies)
    assert (numbers == numbers[:, :1]).all()
    assert len(set(numbers[:, 0])) == 20
    assert all(recognised(texts[::copies], texts))


def test_a_long_addendum_and_a_corrected_word_make_a_copy():
    first = prose(200, 0)
    texts = [first, f"{first} {prose(400, 1)}", first.replace(first.split()[90], "benign", 1)]
    assert len(set(number_copies(corpus_of(texts)))) == 1
    assert recognised([first], [*texts, prose(200, 2)]) == [True, True, True, False]


def test_many_copies_with_an_addendum_each_are_no_template():
    texts = [
        f"{prose(200, seed)}\n{prose(40, n + 100 * seed + 9)}"
        for seed in range(3)
        for n in range(15)
    ]
    assert len(set(number_copies(corpus_of(texts)))) == 3


def test_short_texts_that_differ_in_a_word_or_a_code_stay_apart():
    texts = [f"{prose(20, 0)} {word}" for word in ("left", "right", "8140/3", "8500/3")]
    assert len(set(number_copies(corpus_of(texts)))) == 4
    assert recognised(texts[::2], texts) == [True, False, True, False]


def test_reports_that_only_share_a_template_stay_apart():
    def filled(seed):
        return " ".join(f"{prose(25, part)} {prose(2, f'{seed} {part}')}" for part in range(12))

    texts = list(map(filled, range(200)))
    assert len(set(number_copies(corpus_of(texts)))) == 200
    assert not any(recognised(texts[:100], texts[100:]))


def test_a_sketch_is_the_least_shingles_that_few_reports_have():
    texts = [f"{prose(30, 'template')} {prose(60, seed)}" for seed in range(20)]
    tokenised = tokenise(as_texts(texts))
    shingles = near_duplicates._shingles(tokenised.keys, tokenised.offsets, np.uint64(7))
    rows, cell = shingles.reshape(20, 90)[:, : 1 - SHINGLE].tolist(), 2**16
    counts = Counter(shingle % cell for row in rows for shingle in row)
    plain = [sorted({each for each in row if counts[each % cell] <= 10})[:SKETCH] for row in rows]
    found = sketch(corpus_of(texts), np.arange(20), salt=7).hashes
    assert sorted(found.tolist()) == sorted(plain)
