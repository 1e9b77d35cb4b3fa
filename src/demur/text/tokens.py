"""Reports as ragged word ids, and the vocabulary that gives the ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.text.tokeniser import TokenisedTexts

UNKNOWN = "<unk>"  # word 0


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
    """The words that a model knows. Every other word has id 0."""

    words: list[str]
    keys: np.ndarray  # (words,) the tokeniser's hash of each

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, tokenised: TokenisedTexts) -> Tokens:
        return Tokens(self.ids_of(tokenised.keys), tokenised.offsets)

    def ids_of(self, keys: np.ndarray) -> np.ndarray:
        return np.maximum(self._index.get_indexer(pd.Index(keys, copy=False)), 0, dtype=np.int32)

    @cached_property
    def spelled(self) -> pa.LargeStringArray:
        return pa.array(self.words, pa.large_string())

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)
