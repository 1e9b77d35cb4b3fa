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
from demur.oncology.codes import code_key, is_missing_code, qualifier

_FLOAT = re.compile(r"(\d+)\.0+")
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
    """For each label of a column, its class's spelling; None where it is no label at all."""
    if any(len(label) > limits.LABEL_CHARACTERS for label in counts):
        raise InputError(
            f"The task '{task}' has a label over the limit of {limits.LABEL_CHARACTERS} "
            "characters, so it looks like free text."
        )
    commonest_first = sorted(counts, key=lambda label: (-counts[label], len(label), label))
    keys = _keys([label for label in commonest_first if not _is_missing(task, label)], task)
    _check_count(len(set(keys.values())), task, limits.CLASSES)
    # A class must not be spelt with a qualifier that some of its labels contradict.
    qualifiers = {label: qualifier(task, label) for label in (*known, *keys)}
    mixed = len(set(qualifiers.values()) - {None}) > 1
    chosen = {key: label for label, key in reversed(_keys(known, task).items())}
    for label, key in keys.items():
        chosen.setdefault(key, key if mixed and qualifiers[label] else label)

    def spelt(label: str) -> str:
        key = keys[label]
        ours, theirs = qualifiers[label], qualifiers.get(chosen[key])
        return f"{key}/{ours}" if ours and theirs and ours != theirs else chosen[key]

    exact = set(known)
    return {
        label: label if label in exact else spelt(label) if label in keys else None
        for label in counts
    }


def _keys(labels: Iterable[str], task: str) -> dict[str, str]:
    keys = {label: code_key(task, label) for label in labels}
    if all(map(_FLOAT.fullmatch, keys.values())):  # whole numbers that passed through floats
        return {label: key.partition(".")[0] for label, key in keys.items()}
    return keys


def _is_missing(task: str, label: str) -> bool:
    return not label or bool(_SPREADSHEET_ERROR.fullmatch(label)) or is_missing_code(task, label)


def _check_count(count: int, task: str, most: int) -> None:
    if count > most:
        raise InputError(
            f"The task '{task}' has more than the limit of {limits.CLASSES:,} classes, "
            "so it looks like free text or ids."
        )
