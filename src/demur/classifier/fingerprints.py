"""Salted hashes of the training reports, by which a model recognises them."""

import hashlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fingerprints:
    salt: str
    hashes: np.ndarray  # sorted

    @classmethod
    def of(cls, digests: np.ndarray) -> "Fingerprints":
        salt = hashlib.sha256(digests.tobytes()).hexdigest()[:32]  # unique to the corpus
        return cls(salt, np.unique(_salted(digests, salt)))

    def match(self, digests: np.ndarray) -> np.ndarray:
        salted = _salted(digests, self.salt)
        return self.hashes.take(np.searchsorted(self.hashes, salted), mode="clip") == salted


def _salted(digests: np.ndarray, salt: str) -> np.ndarray:
    hashes = (hashlib.blake2b(each.tobytes(), key=salt.encode(), digest_size=8) for each in digests)
    return np.frombuffer(b"".join(each.digest() for each in hashes), np.int64)
