"""Copies of a report that differ by an identifier, an added line or an addendum.

Short copies are found by the digests of a few variants of each text. Long ones are found by a
bottom-k sketch of their shingles, less those that many reports share, which are a template's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from demur.base.kernels import kernel
from demur.text.corpus import TokenisedCorpus, count_patients
from demur.text.tokeniser import TokenisedTexts
from demur.text.tokens import Tokens, Vocabulary

SHINGLE = 5  # tokens
SKETCH, SHARED = 32, 24  # shingles kept of a report, and how many of them a copy must have
TEMPLATE = 10  # a shingle that occurs more often belongs to a template
RARE = 3  # a word that fewer texts have may be a name or a number
LONG = 40  # common words; texts that agree in so many are copies, whatever their rare words
MOST_ADDENDA = 50  # more reports that differ in one line alone share a template
_BATCH = 4096
_PRIME = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Sketches:
    hashes: (
        np.ndarray
    )  # (reports, SKETCH) uint32; of reports that have enough shingles of their own
    salt: int

    def contained_in(self, tokenised: TokenisedTexts) -> np.ndarray:
        """(pairs, 2): a text's number, and the number of a sketch that it nearly contains."""
        shingles = _shingles(tokenised.keys, tokenised.offsets, np.uint64(self.salt))
        return _containing(shingles, tokenised.offsets, *self._index).reshape(-1, 2)

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The hashes in order, their sketches, and a table that rules out most other hashes."""
        order = np.argsort(self.hashes, axis=None)
        present = np.zeros(_table_size(16 * self.hashes.size), bool)
        present[self.hashes & (len(present) - 1)] = True
        return self.hashes.ravel()[order], order // SKETCH, present


def sketch(corpus: TokenisedCorpus, rows: np.ndarray, salt: int) -> Sketches:
    firsts = np.unique(_without_rare_words(corpus)[rows], return_index=True)[1]
    return _sketch(corpus, rows[firsts], salt)[0]


def number_copies(corpus: TokenisedCorpus) -> np.ndarray:
    """A number for each report, which its near-duplicates share."""
    from scipy.sparse import coo_array, csgraph  # here, since it is slow to import

    count = len(corpus.tokens)
    _, firsts, kinds = np.unique(
        _without_rare_words(corpus), return_index=True, return_inverse=True
    )
    links = [np.c_[np.arange(count), firsts[kinds]], _variant_links(corpus.variants)]
    links += [_shared_variants(corpus, column) for column in (2, 3)]
    sketches, owners = _sketch(corpus, firsts, salt=0)
    for rows, tokenised in _batches(corpus, firsts):
        texts, contained = sketches.contained_in(tokenised).T
        links.append(np.c_[rows[texts], owners[contained]])
    pairs = np.concatenate(links).T
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def copy_digests(tokens: Tokens, vocabulary: Vocabulary, short: np.ndarray) -> np.ndarray:
    """In place of `number_copies`, for a stream: a long text's digest is of its known words."""
    digests, lengths = _digests(tokens.ids, tokens.offsets, vocabulary.keys)
    return np.where(lengths >= LONG, digests, short)


def _variant_links(variants: np.ndarray) -> np.ndarray:
    """Pairs of reports of which one has a variant that is the other's whole text."""
    whole, firsts = np.unique(variants[:, :2], return_index=True)
    at = np.searchsorted(whole, variants).clip(max=len(whole) - 1)
    rows, columns = np.nonzero(whole[at] == variants)
    return np.c_[rows, firsts[at[rows, columns]] // 2]


def _shared_variants(corpus: TokenisedCorpus, column: int) -> np.ndarray:
    """Pairs of long reports with the same variant, as when each has another addendum."""
    rows = np.flatnonzero(corpus.tokens.lengths >= LONG)
    _, firsts, kinds, counts = np.unique(
        corpus.variants[rows, column], return_index=True, return_inverse=True, return_counts=True
    )
    return np.c_[rows, rows[firsts[kinds]]][counts[kinds] <= MOST_ADDENDA]


def _without_rare_words(corpus: TokenisedCorpus) -> np.ndarray:
    """A digest of each long report without its rare words and long numbers.

    Only one report of each digest is sketched, or many copies would pass for a template.
    """
    ids, offsets = corpus.tokens.ids, corpus.tokens.offsets
    distinct = np.unique(corpus.digests, return_index=True)[1]
    texts = count_patients(ids, offsets, distinct, np.arange(len(offsets)), len(corpus.words))
    numbers = np.asarray(pc.match_substring_regex(corpus.words.spelled, r"\d{4}"))
    digests, lengths = _digests(ids, offsets, corpus.words.keys * ((texts >= RARE) & ~numbers))
    return np.where(
        lengths >= np.maximum(LONG, 0.8 * corpus.tokens.lengths), digests, corpus.digests
    )


def _sketch(corpus: TokenisedCorpus, rows: np.ndarray, salt: int) -> tuple[Sketches, np.ndarray]:
    """The sketches of those `rows` that have one, and their rows."""
    rows = rows[corpus.tokens.lengths[rows] >= SKETCH + SHINGLE - 1]
    # Shingles that share a cell are counted together, so the table has room to spare.
    counts = np.zeros(_table_size(4 * int(corpus.tokens.lengths[rows].sum())), np.uint8)
    for _, part in _batches(corpus, rows):
        _count(_shingles(part.keys, part.offsets, np.uint64(salt)), counts)
    parts = [
        _least(_shingles(part.keys, part.offsets, np.uint64(salt)), part.offsets, counts)
        for _, part in _batches(corpus, rows)
    ]
    hashes = np.concatenate([np.zeros((0, SKETCH), np.uint32), *parts])
    return Sketches(hashes[hashes[:, -1] > 0], salt), rows[hashes[:, -1] > 0]


def _batches(
    corpus: TokenisedCorpus, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, TokenisedTexts]]:
    for start in range(0, len(rows), _BATCH):
        own = rows[start : start + _BATCH]
        yield own, corpus.tokenised(own)


def _table_size(cells: int) -> int:
    return 1 << min(max(cells.bit_length(), 16), 28)


@kernel()
def _digests(
    ids: np.ndarray, offsets: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each report's words whose key is not 0, and their number."""
    digests, lengths = np.zeros(len(offsets) - 1, np.uint64), np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(digests)):
        for word in ids[offsets[row] : offsets[row + 1]]:
            if keys[word]:
                digests[row] = (digests[row] ^ digests[row] >> np.uint64(29)) * np.uint64(_PRIME)
                digests[row] += keys[word]
                lengths[row] += 1
    return digests.view(np.int64), lengths


@kernel()
def _shingles(keys: np.ndarray, offsets: np.ndarray, salt: np.uint64) -> np.ndarray:
    """For each token, a hash of the shingle that it starts; 0 if its text ends too soon."""
    hashes = np.zeros(len(keys), np.uint32)
    for row in range(len(offsets) - 1):
        for start in range(offsets[row], offsets[row + 1] - SHINGLE + 1):
            mixed = salt
            for step in range(SHINGLE):
                mixed = (mixed ^ keys[start + step]) * np.uint64(_PRIME)
            hashes[start] = mixed >> np.uint64(32)
    return hashes


@kernel()
def _count(shingles: np.ndarray, counts: np.ndarray) -> None:
    for shingle in shingles:
        cell = shingle & (len(counts) - 1)
        counts[cell] += counts[cell] <= TEMPLATE


@kernel()
def _least(shingles: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each text's least distinct shingles that are no template's; zeros if it has too few."""
    least = np.zeros((len(offsets) - 1, SKETCH), np.uint32)
    for row in range(len(least)):
        own, size = least[row], 0
        for shingle in shingles[offsets[row] : offsets[row + 1]]:
            wanted = shingle and (size < SKETCH or shingle < own[-1])
            if wanted and counts[shingle & (len(counts) - 1)] <= TEMPLATE:
                at = np.searchsorted(own[:size], shingle)
                if at == size or own[at] != shingle:
                    size = min(size + 1, SKETCH)
                    for later in range(size - 1, at, -1):
                        own[later] = own[later - 1]
                    own[at] = shingle
    return least


@kernel()
def _containing(
    shingles: np.ndarray,
    offsets: np.ndarray,
    hashes: np.ndarray,
    owners: np.ndarray,
    present: np.ndarray,
) -> np.ndarray:
    pairs, shared = [0][:0], np.zeros(len(hashes) // SKETCH, np.int32)
    counted_for, shared_with = np.full(len(hashes), -1), np.full(len(shared), -1)
    for row in range(len(offsets) - 1):
        for shingle in shingles[offsets[row] : offsets[row + 1]]:
            if not present[shingle & (len(present) - 1)]:
                continue
            at = np.searchsorted(hashes, shingle)
            while at < len(hashes) and hashes[at] == shingle and counted_for[at] != row:
                owner, counted_for[at] = owners[at], row
                shared[owner] = shared[owner] + 1 if shared_with[owner] == row else 1
                shared_with[owner] = row
                if shared[owner] == SHARED:
                    pairs.append(row)
                    pairs.append(owner)
                at += 1
    return np.array(pairs)
