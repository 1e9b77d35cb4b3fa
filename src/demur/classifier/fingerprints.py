"""Salted hashes of the training reports, by which a model recognises them and their copies."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from demur.text.corpus import TokenisedCorpus
from demur.text.near_duplicates import Sketches, sketch
from demur.text.tokeniser import TokenisedTexts
from demur.text.variants import variant_digests


@dataclass(frozen=True)
class Fingerprints:
    salt: str
    hashes: np.ndarray  # of the distinct texts
    masked_hashes: np.ndarray  # of the short ones that have identifiers, without those
    sketches: np.ndarray  # of the long ones

    @classmethod
    def of(cls, corpus: TokenisedCorpus, rows: np.ndarray) -> "Fingerprints":
        whole, masked = corpus.variants[rows, :2].T
        salt = hashlib.sha256(whole.tobytes()).hexdigest()[:32]  # unique to the corpus
        whole, masked = (
            np.unique(_salted(each, salt)) for each in (whole, masked[masked != whole])
        )
        return cls(salt, whole, masked, sketch(corpus, rows, _number(salt)).hashes)

    def match(self, texts: pa.LargeStringArray, tokenised: TokenisedTexts) -> np.ndarray:
        """Which texts are training reports, or near-duplicates of them. It needs the spans."""
        distinct, places = np.unique(variant_digests(texts, tokenised), return_inverse=True)
        salted = _salted(distinct, self.salt)
        known = self._sorted.take(np.searchsorted(self._sorted, salted), mode="clip") == salted
        seen = known[places].any(1)
        seen[self._sketches.contained_in(tokenised)[:, 0]] = True
        return seen

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.union1d(self.hashes, self.masked_hashes)

    @cached_property
    def _sketches(self) -> Sketches:
        return Sketches(self.sketches, _number(self.salt))


def _number(salt: str) -> int:
    return int(salt[:16], 16)


def _salted(digests: np.ndarray, salt: str) -> np.ndarray:
    hashes = (hashlib.blake2b(each.tobytes(), key=salt.encode(), digest_size=8) for each in digests)
    return np.frombuffer(b"".join(each.digest() for each in hashes), np.int64)
