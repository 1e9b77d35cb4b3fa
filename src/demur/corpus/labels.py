"""A column of labels as classes, each with one spelling."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.table import as_text
from demur.oncology.code_column import (
    bare_code,
    field_of,
    is_lost_code,
    is_missing_code,
    read_codes,
)
from demur.oncology.codes import Code, word_key

UNSEEN = "(unseen label)"
_FLOAT = re.compile(r"(-?\d+)\.0+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NULL!|NUM!)")


def unify(labels: pd.Series, task: str, known: Sequence[str] = ()) -> pd.Series:
    """Labels of any type as strings and nulls, with one spelling for each class."""
    try:
        positions, distinct = pd.factorize(labels)
    except TypeError:
        raise InputError(f"The task '{task}' must have one label a report, not lists.") from None
    _check_count(len(distinct), task, 10 * limits.CLASSES)
    spelled = [(as_text(value) or "").strip() for value in distinct.tolist()]
    counts: Counter[str] = Counter()
    for label, count in zip(spelled, np.bincount(positions[positions >= 0]), strict=True):
        counts[label] += int(count)
    chosen = spellings(counts, task, known)
    classes = pa.array([chosen[label] for label in spelled], pa.large_string())
    column = classes.take(pa.array(positions, mask=positions < 0)).to_pandas()
    return column.set_axis(labels.index).rename(labels.name)


def spellings(
    counts: Mapping[str, int], task: str, known: Sequence[str] = ()
) -> dict[str, str | None]:
    """For each label of a column, its class's spelling; None where it is no label at all.

    A class that a model knows keeps its spelling. Any other takes its commonest.
    """
    _check_labels(counts, task)
    codes, known_set = class_codes(counts, task, known), set(known)
    _check_count(
        len({codes[label].key for label in counts if label in codes}), task, limits.CLASSES
    )
    chosen = {codes[name].key: codes[name] for name in reversed(known) if name in codes}
    suffixes_differ = len({code.suffix for code in codes.values()} - {""}) > 1
    for label in sorted(counts.keys() & codes, key=lambda own: (-counts[own], len(own), own)):
        code = codes[label]
        # A class must not be spelt with a suffix that some of its labels contradict.
        bare = suffixes_differ and code.suffix
        chosen.setdefault(code.key, Code(code.key, code.key) if bare else code)

    def spelling(label: str) -> str | None:
        if label in known_set:
            return label
        if label not in codes:
            return None
        code = codes[label]
        digit, class_digit = code.suffix[:1], chosen[code.key].suffix[:1]
        if digit and class_digit and digit != class_digit:
            return f"{code.key}/{digit}"
        return chosen[code.key].spelling

    return {label: spelling(label) for label in counts}


def class_codes(counts: Mapping[str, int], task: str, known: Sequence[str] = ()) -> dict[str, Code]:
    """Each label and known class, but for the missing. Those of one class share their `key`."""
    field = field_of(task, counts, known)
    labels = [label for label in counts if not _is_missing(task, field, label)]
    codes = read_codes(field, [*known, *labels])
    for names in (labels, known):
        as_floats = all(map(_FLOAT.fullmatch, names))  # whole numbers that passed through floats
        for name in names:
            key = name.partition(".")[0] if as_floats else word_key(name)
            codes.setdefault(name, Code(key, name))
    return codes | {name: codes[name]._replace(spelling=name) for name in known}


def quotable(
    task: str, labels: Iterable[str], known: Iterable[str], other: str = UNSEEN
) -> list[str]:
    """Labels as an output without text may show them: `known` ones, and bare codes.

    People type notes and names into the cells of labels.
    """
    safe = set(known)
    return [label if label in safe else bare_code(task, label) or other for label in labels]


def _is_missing(task: str, field: str | None, label: str) -> bool:
    is_error = bool(_SPREADSHEET_ERROR.fullmatch(label))
    return not label or is_error or is_missing_code(task, field, label)


def _check_labels(counts: Mapping[str, int], task: str) -> None:
    if any(len(label) > limits.LABEL_CHARACTERS for label in counts):
        raise InputError(
            f"The task '{task}' has a label over the limit of {limits.LABEL_CHARACTERS} "
            "characters, so it looks like free text."
        )
    if lost := sum(count for label, count in counts.items() if is_lost_code(task, label)):
        raise InputError(
            f"The task '{task}' has {lost:,} dates where codes should be. A spreadsheet has "
            "converted them: format the column as text, and enter or import them again."
        )


def _check_count(count: int, task: str, most: int) -> None:
    if count > most:
        raise InputError(
            f"The task '{task}' has more than the limit of {limits.CLASSES:,} classes, "
            "so it looks like free text or ids."
        )
