"""Which words of a corpus may be people's names, judged by how they are written.

It errs towards calling a word a name: abbreviations and eponyms are often caught too.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from demur.text.alphabet import spell

SAMPLE = 3000  # texts
LOWER_CASE, NAME_PLACES = 0.2, 0.2  # shares of a word's occurrences
_WORD = r"[^\W\d_]+"
_NAME = rf"{_WORD}(?:[ ,.'-]{{1,2}}{_WORD}){{0,2}}"
_MAY_BE_NAME = re.compile(rf"\b{_WORD}\b|[^\W\d_]{{4,}}")  # also in a login, but not in `her2`
_ROLES = "name|patient|pathologist|physician|surgeon|resident|attending|doctor|cc|from"
_AFTER_A_TITLE = re.compile(
    rf"\b(?:(?:dr|mr|mrs|ms|miss|prof|dear|regards|sincerely)\b[.,:]?|(?:{_ROLES}) ?:"
    rf"|(?:signed|reviewed|reported|dictated|verified)(?: out)? by:?)\s*(?=({_NAME}))"
)
_DEGREE = re.compile(r"\b(?:m\.? ?d|d\.o|ph\.? ?d|mbbs|frcpath)\b")
_COMMON = Path(__file__).with_name("person_names.txt")


def sample_texts(batches: Iterable[pd.Series]) -> list[str]:
    """At most `SAMPLE` texts, drawn evenly from a stream."""
    rng, kept = np.random.default_rng(0), pd.Series(dtype="str")
    for texts in batches:
        kept = pd.concat([kept, texts.set_axis(rng.random(len(texts)))]).sort_index().iloc[:SAMPLE]
    return kept.tolist()


def name_test(texts: Iterable[str]) -> Callable[[str], bool]:
    """Whether a word or phrase of the vocabulary may hold a name. One that no text has, may."""
    as_typed: Counter[str] = Counter()
    placed: Counter[str] = Counter()
    for text in texts:
        as_typed.update(re.findall(_WORD, text))
        lower = text.lower()
        before = (
            lower[max(0, each.start() - 60) : each.start()] for each in _DEGREE.finditer(lower)
        )
        for words in (
            *(re.findall(_WORD, name) for name in _AFTER_A_TITLE.findall(lower)),
            *(re.findall(_WORD, piece)[-3:] for piece in before),
        ):
            placed.update(map(spell, words))
    total: Counter[str] = Counter()
    lower_case: Counter[str] = Counter()
    for word, count in as_typed.items():
        total[spell(word)] += count
        lower_case[spell(word)] += count * (word == word.lower())
    # In a corpus of capitals, the case of a word says nothing.
    cased = lower_case.total() > LOWER_CASE * total.total()
    common = set(_COMMON.read_text(encoding="utf-8").split())

    def is_name(word: str) -> bool:
        capitalised = cased and lower_case[word] < LOWER_CASE * total[word]
        return word in common or capitalised or placed[word] >= NAME_PLACES * total[word]

    return lambda phrase: any(map(is_name, _MAY_BE_NAME.findall(phrase)))
