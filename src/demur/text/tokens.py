"""Reports as ragged word ids, and the vocabulary that gives the ids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.kernels import kernel
from demur.text.alphabet import spell
from demur.text.tokeniser import TokenisedTexts, tokenise

UNKNOWN = "<unk>"  # word 0
_IDENTIFIER = re.compile(r"\d{5}")  # record numbers, accession numbers, postcodes


@dataclass(frozen=True)
class Tokens:
    """Word ids of several reports, end to end. Report i owns `offsets[i]:offsets[i + 1]`."""

    ids: np.ndarray  # (tokens,) int32
    offsets: np.ndarray  # (reports + 1,) int64

    @classmethod
    def join(cls, parts: Sequence["Tokens"]) -> "Tokens":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.ids for part in parts]), np.append(0, lengths.cumsum()))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The report of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def between(self, start: int, stop: int) -> "Tokens":
        offsets = self.offsets[start : stop + 1]
        return Tokens(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def take(self, rows: np.ndarray) -> "Tokens":
        starts, stops = self.offsets[rows], self.offsets[rows + 1]
        parts = [self.ids[start:stop] for start, stop in zip(starts, stops, strict=True)]
        return Tokens(
            np.concatenate([self.ids[:0], *parts]), np.append(0, (stops - starts).cumsum())
        )


@dataclass(frozen=True)
class Vocabulary:
    """The words that a network knows. Every other word has id 0."""

    words: list[str]
    keys: np.ndarray  # (words,) the tokeniser's hash of each

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, found: TokenisedTexts) -> Tokens:
        return Tokens(self.ids_of(found.keys), found.offsets)

    def ids_of(self, keys: np.ndarray) -> np.ndarray:
        return np.maximum(self._index.get_indexer(pd.Index(keys, copy=False)), 0, dtype=np.int32)

    @cached_property
    def spelled(self) -> pa.LargeStringArray:
        return pa.array(self.words, pa.large_string())

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)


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


def read_corpus(
    batches: Iterable[pa.LargeStringArray], last: int | None
) -> tuple[Tokens, Vocabulary, np.ndarray]:
    """Tokenise a stream of texts, giving every word an id, however rare. Also their digests."""
    known, words, digests = {0: 0}, [UNKNOWN], [np.zeros(0, np.int64)]
    ids, lengths = bytearray(), [np.zeros(1, np.int64)]  # a bytearray grows without a second copy
    for texts in batches:
        found = tokenise(texts, last, with_spans=True)
        codes, keys = pd.factorize(found.keys)
        # Codes count up in order of appearance, so a word first occurs where their maximum rises.
        first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        owners = np.searchsorted(found.offsets, first, side="right") - 1
        strings = texts.to_pylist()
        places = zip(keys.tolist(), owners.tolist(), found.spans[first].tolist(), strict=True)
        for key, owner, (start, stop) in places:
            if key not in known:
                known[key] = len(words)
                words.append(spell(strings[owner][start:stop]))
        ids += np.array([known[key] for key in keys.tolist()], np.int32)[codes].data
        lengths.append(np.diff(found.offsets))
        digests.append(found.digests())
    tokens = Tokens(np.frombuffer(ids, np.int32), np.concatenate(lengths).cumsum())
    return tokens, Vocabulary(words, np.fromiter(known, np.uint64)), np.concatenate(digests)


def select_words(
    corpus: Tokens, seen: Vocabulary, rows: np.ndarray, patients: np.ndarray, min_patients: int
) -> Subset:
    """Keep the words that `min_patients` patients in `rows` share, commonest first.

    A name or a number that belongs to one patient then never reaches the model.
    """
    by_patient = rows[np.argsort(patients[rows], kind="stable")]
    counts = _count_patients(corpus.ids, corpus.offsets, by_patient, patients, len(seen))
    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_patients)]
    kept = [0, *(word for word in common.tolist() if not _IDENTIFIER.search(seen.words[word]))]
    rename = np.zeros(len(seen), np.int32)
    rename[kept] = np.arange(len(kept))
    return Subset(corpus, rows, Vocabulary([seen.words[i] for i in kept], seen.keys[kept]), rename)


@kernel()
def _count_patients(
    ids: np.ndarray, offsets: np.ndarray, rows: np.ndarray, patients: np.ndarray, words: int
) -> np.ndarray:
    counts, latest = np.zeros(words, np.int64), np.full(words, -1)
    for row in rows:
        for word in ids[offsets[row] : offsets[row + 1]]:
            counts[word] += latest[word] != patients[row]
            latest[word] = patients[row]
    return counts
