"""Names of columns and tasks, which match whatever their case and spacing."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """What `patient_id`, `Patient ID ` and `PatientId` have in common."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", name.replace("\ufeff", "").strip().casefold())


def name_words(name: str) -> list[str]:
    """`reportText`, `Report Text` and `REPORT_TEXT` have the same two."""
    return [word.casefold() for word in _WORD.findall(name)]


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The one of `names` that means `wanted`, an exact match first."""
    matches = [name for name in names if name_key(str(name)) == name_key(wanted)]
    return wanted if wanted in matches else next(iter(matches), None)
