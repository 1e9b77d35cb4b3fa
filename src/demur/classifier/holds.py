"""A model's holds: which tasks of which reports go to a person, and the words that say so."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from demur.abstention.decisions import Reason
from demur.abstention.screen import Summary
from demur.base.errors import InputError
from demur.base.threads import split_for_threads
from demur.corpus.lookups import read_valid_pairs
from demur.oncology.code_column import has_registry_fields
from demur.oncology.cues import BUILT_IN, Cues
from demur.oncology.fields import PLACE_FIELDS, tasks_for
from demur.oncology.holds import Hold, find_holds
from demur.oncology.valid_pairs import ValidPairs, forbidden_pairs
from demur.text.phrases import Matches, PhraseFinder
from demur.text.tokeniser import TokenisedTexts, tokenise

NONE = "none"
TEXT_HOLDS = [Reason[hold.name].text for hold in Hold if hold]
_REASONS = np.array([Reason[hold.name] if hold else 0 for hold in Hold], np.int8)


@dataclass(frozen=True)
class HoldRules:
    """As a model stores them."""

    cues: str | None = None  # a file's content, or "none"; None: built in, for registry fields
    valid_pairs: ValidPairs | None = None

    def updated(self, cues: Path | str | None, valid_pairs: Path | str | None) -> "HoldRules":
        """With the content of the files that are named. "none" switches all the holds off."""
        rules = self
        if cues is not None:
            off = str(cues).casefold() == NONE
            rules = HoldRules(NONE) if off else replace(rules, cues=_read_cues(Path(cues)))
        if valid_pairs is not None:
            off = str(valid_pairs).casefold() == NONE
            rules = replace(rules, valid_pairs=None if off else read_valid_pairs(Path(valid_pairs)))
        return rules

    def screener(self, registry_fields: bool) -> "TextScreener | None":
        applies = self.cues != NONE and (registry_fields or self.cues is not None)
        return _screener(self.cues) if applies else None


class HoldEvidence(NamedTuple):
    phrase: str  # as the file of cues spells it
    start: int  # in the text's characters
    end: int


class TextScreener:
    def __init__(self, cues: Cues) -> None:
        self.cues = cues
        self._finder = PhraseFinder(cues.phrases, cues.tables.phrases["role"], cues.connectives)

    def reasons(self, tokenised: TokenisedTexts) -> np.ndarray:
        """(texts,) the `Reason` for which each is held, or 0."""
        return _REASONS[self._find(tokenised)[1]]

    def evidence(self, texts: pa.LargeStringArray) -> list[list[HoldEvidence]]:
        """The words that cause each text's hold."""
        tokenised, found = tokenise(texts, with_spans=True), []
        matches, _, causes = self._find(tokenised)
        for start, end, first in zip(matches.starts, matches.ends, tokenised.offsets, strict=False):
            own = matches.found[start:end][causes[start:end]]
            places = (
                tokenised.spans[first + own["start"], 0],
                tokenised.spans[first + own["end"] - 1, 1],
            )
            phrases = (self.cues.phrases[number] for number in own["phrase"])
            found.append(list(map(HoldEvidence, phrases, *(each.tolist() for each in places))))
        return found

    def _find(self, tokenised: TokenisedTexts) -> tuple[Matches, np.ndarray, np.ndarray]:
        matches = self._finder.find(tokenised)
        shares = split_for_threads(tokenised.offsets)
        holds, causes = find_holds(*matches, shares, self.cues.tables)
        return matches, holds, causes


def text_holds(
    screener: TextScreener | None,
    texts: pa.LargeStringArray,
    tokenised: TokenisedTexts,
    max_tokens: int | None,
) -> np.ndarray:
    """The holds read the whole text, even if the model reads only its end."""
    if screener is None:
        return np.zeros(len(texts), np.int8)
    return screener.reasons(tokenise(texts) if max_tokens else tokenised)


@dataclass(frozen=True)
class Holds:
    rules: HoldRules
    classes: dict[str, list[str]]

    def __post_init__(self) -> None:
        _ = self._forbidden  # refuse a table that does not fit the model now

    @cached_property
    def screener(self) -> TextScreener | None:
        return self.rules.screener(has_registry_fields(self.classes))

    def apply(self, summary: Summary, text_holds: np.ndarray | None = None) -> Summary:
        """Add each text's hold, and those of the valid pairs."""
        held, guesses = summary.held.copy(), summary.guesses
        if text_holds is not None and self.screener:
            spared = (text_holds == Reason.METASTASIS)[:, None] & ~self._is_place
            held = np.maximum(held, text_holds[:, None] * ~spared)
        for first, second, forbidden in self._forbidden:
            rows = np.flatnonzero(forbidden[guesses[:, first], guesses[:, second]])[:, None]
            # A guess that is probably wrong does not hold the other task.
            chances = summary.probability[rows, [first, second]]
            holds = chances[:, ::-1] >= np.minimum(chances, 0.5)
            pair = rows, [first, second]
            held[pair] = np.maximum(held[pair], Reason.INVALID_PAIR * holds)
        return replace(summary, held=held)

    @cached_property
    def _is_place(self) -> np.ndarray:
        return np.isin(np.arange(len(self.classes)), tasks_for(PLACE_FIELDS, list(self.classes)))

    @cached_property
    def _forbidden(self) -> list[tuple[int, int, np.ndarray]]:
        pairs = self.rules.valid_pairs
        return forbidden_pairs(pairs, self.classes) if pairs else []


@lru_cache(maxsize=4)
def _screener(cues: str | None) -> TextScreener:
    return TextScreener(Cues.parse(cues or BUILT_IN.read_text(encoding="utf-8")))


def _read_cues(path: Path) -> str:
    try:
        content = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"The holds file {path} can't be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"The holds file {path} is not text in UTF-8.") from None
    Cues.parse(content, path)
    return content
