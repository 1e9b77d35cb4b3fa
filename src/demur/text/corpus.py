"""A whole corpus as word ids, and the choice of the words that a model may learn from it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.kernels import kernel
from demur.text.alphabet import spell
from demur.text.tokeniser import TokenisedTexts, ragged_positions
from demur.text.tokens import UNKNOWN, Tokens, Vocabulary
from demur.text.variants import VARIANTS, variant_digests

_IDENTIFIER = re.compile(r"\d{5}")  # record numbers, accession numbers, postcodes


@dataclass(frozen=True)
class TokenisedCorpus:
    tokens: Tokens
    words: Vocabulary  # every word, however rare
    variants: np.ndarray  # from `variant_digests`

    @property
    def digests(self) -> np.ndarray:
        return self.variants[:, 0]

    def tokenised(self, rows: np.ndarray, spans: np.ndarray | None = None) -> TokenisedTexts:
        """Some reports as the tokeniser gave them, less their marks. `spans` are of all tokens."""
        positions, offsets = ragged_positions(self.tokens.offsets, rows)
        own = np.zeros((0, 2), np.int32) if spans is None else spans[positions]
        keys = self.words.keys[self.tokens.ids[positions]]
        return TokenisedTexts(keys, own, offsets, np.zeros(len(keys), np.uint16))

    def encode(self, vocabulary: Vocabulary, rows: np.ndarray) -> Tokens:
        tokens = self.tokens.take(rows)
        return Tokens(vocabulary.ids_of(self.words.keys)[tokens.ids], tokens.offsets)


class CorpusBuilder:
    """Gives each word of a stream of texts an id, and keeps none of the texts."""

    def __init__(self) -> None:
        self._id_of, self._words = {0: 0}, [UNKNOWN]
        self._ids = bytearray()  # it grows without a second copy
        self._lengths, self._variants = [np.zeros(1, np.int64)], [np.zeros((0, VARIANTS), np.int64)]

    def add(self, texts: pa.LargeStringArray, tokenised: TokenisedTexts) -> None:
        """`tokenised` needs its spans, from which new words are spelt."""
        codes, keys = pd.factorize(tokenised.keys)
        # Codes count up in order of appearance, so a word first occurs where their maximum rises.
        first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        owners = np.searchsorted(tokenised.offsets, first, side="right") - 1
        strings = texts.to_pylist()
        places = zip(keys.tolist(), owners.tolist(), tokenised.spans[first].tolist(), strict=True)
        for key, owner, (start, stop) in places:
            if key not in self._id_of:
                self._id_of[key] = len(self._words)
                self._words.append(spell(strings[owner][start:stop]))
        self._ids += np.array([self._id_of[key] for key in keys.tolist()], np.int32)[codes].data
        self._lengths.append(np.diff(tokenised.offsets))
        self._variants.append(variant_digests(texts, tokenised))

    def build(self) -> TokenisedCorpus:
        return TokenisedCorpus(
            Tokens(np.frombuffer(self._ids, np.int32), np.concatenate(self._lengths).cumsum()),
            Vocabulary(self._words, np.fromiter(self._id_of, np.uint64)),
            np.concatenate(self._variants),
        )


@dataclass(frozen=True)
class Subset:
    """Some reports of a corpus, seen through a vocabulary. The tokens are not copied."""

    corpus: Tokens
    rows: np.ndarray
    vocabulary: Vocabulary
    rename: np.ndarray  # the vocabulary's id of each word of the corpus

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: np.ndarray) -> Tokens:
        return self.encode(self.rows[positions])

    def encode(self, rows: np.ndarray) -> Tokens:
        """Any rows of the corpus, within the subset or not."""
        tokens = self.corpus.take(rows)
        return Tokens(self.rename[tokens.ids], tokens.offsets)


def select_words(
    corpus: TokenisedCorpus, rows: np.ndarray, patients: np.ndarray, min_patients: int
) -> Subset:
    """Keep the words that `min_patients` patients in `rows` share, commonest first.

    A name or a number that belongs to one patient then never reaches the model.
    """
    tokens, seen = corpus.tokens, corpus.words
    by_patient = rows[np.argsort(patients[rows], kind="stable")]
    counts = count_patients(tokens.ids, tokens.offsets, by_patient, patients, len(seen))
    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_patients)]
    kept = [0, *(word for word in common.tolist() if not _IDENTIFIER.search(seen.words[word]))]
    rename = np.zeros(len(seen), np.int32)
    rename[kept] = np.arange(len(kept))
    return Subset(tokens, rows, Vocabulary([seen.words[i] for i in kept], seen.keys[kept]), rename)


@kernel()
def count_patients(
    ids: np.ndarray, offsets: np.ndarray, rows: np.ndarray, patients: np.ndarray, words: int
) -> np.ndarray:
    """How many patients use each word. Each patient's `rows` must be together."""
    counts, latest = np.zeros(words, np.int64), np.full(words, -1)
    for row in rows:
        for word in ids[offsets[row] : offsets[row + 1]]:
            counts[word] += latest[word] != patients[row]
            latest[word] = patients[row]
    return counts
