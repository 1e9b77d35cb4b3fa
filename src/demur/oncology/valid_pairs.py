"""A registry's table of the histologies that each site may have."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from demur.base.errors import InputError
from demur.oncology.codes import code_key, morphology
from demur.oncology.fields import tasks_for

# The names of its two columns, best first. In SEER's list, `Histology` has only three digits.
PLACE_COLUMNS = ("site", "site recode", "primary site", "subsite", "topography")
TYPE_COLUMNS = ("histology/behavior", "histology", "morphology")
ValidPairs = dict[str, list[int]]  # by a range of subsites, such as "340-349"

_SITES = re.compile(r"C(\d\d)(?:\.?(\d))?(?:\s*[-\u2013]\s*C?(\d\d)(?:\.?(\d))?\b)?", re.IGNORECASE)
_HISTOLOGIES = re.compile(r"(?<!\d)([89]\d{3})(?:/\d)?\s*[-\u2013]\s*([89]\d{3})|[^,;|]+")


def parse_valid_pairs(rows: Iterable[tuple[str, str]], path: Path) -> ValidPairs:
    """A cell may list codes and ranges: `C340-C349, C33` and `8140/3; 8250-8257`."""
    pairs = defaultdict[str, set[int]](set)
    for number, (sites, histologies) in enumerate(rows, 1):
        ranges, codes = list(_site_ranges(sites)), list(_histologies(histologies))
        if not ranges or any(each[:3] > each[4:] for each in ranges):
            raise InputError(f"Row {number} of {path} has no site such as C34 or C340-C349.")
        if not codes:
            raise InputError(f"Row {number} of {path} has no histology such as 8140 or 8140-8147.")
        for each in ranges:
            pairs[each].update(codes)
    if not pairs:
        raise InputError(f"{path} has no pairs.")
    return {sites: sorted(codes) for sites, codes in pairs.items()}


def forbidden_pairs(
    pairs: ValidPairs, classes: Mapping[str, Sequence[str]]
) -> list[tuple[int, int, np.ndarray]]:
    """Each two tasks that it is about, and a mask of their classes that it does not list."""
    tasks, found = list(classes), []
    for place in tasks_for(("site", "subsite"), tasks):
        allowed = [_allowed(pairs, code_key(tasks[place], name)) for name in classes[tasks[place]]]
        for kind in tasks_for(("histology", "morphology"), tasks):
            codes = [next(_histologies(name), None) for name in classes[tasks[kind]]]
            mask = [[code not in own for code in codes] for own in allowed]
            found.append((place, kind, np.array(mask)))
    if not found:
        raise InputError("A table of valid pairs needs a model with a site and a histology.")
    return found


def _allowed(pairs: ValidPairs, site: str) -> set[int]:
    own = next(_site_ranges(site), "999-000")
    overlapping = (key for key in pairs if key[:3] <= own[4:] and own[:3] <= key[4:])
    return {code for key in overlapping for code in pairs[key]}


def _site_ranges(cell: str) -> Iterator[str]:
    for first, part, last, last_part in _SITES.findall(cell):
        yield f"{first}{part or 0}-{last or first}{(last_part if last else part) or 9}"


def _histologies(cell: str) -> Iterator[int]:
    for item in _HISTOLOGIES.finditer(re.sub(r"([,;|])\s+", r"\1", cell)):
        if item[1]:
            yield from range(int(item[1]), int(item[2]) + 1)
        elif code := morphology(item[0].strip()):
            yield int(code["histology"])
        else:
            yield from map(int, re.findall(r"\b[89]\d{3}\b", item[0]))
