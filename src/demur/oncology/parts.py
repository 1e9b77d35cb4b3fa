"""Fields that are part of a longer code: the site of `C34.1`, the behavior of `8140/3`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from demur.oncology.codes import behavior_of, may_be_float, morphology, topography

_TOPOGRAPHIES = ("topography", "topography_code", "primarySite")
_MORPHOLOGIES = ("morphology", "morphology_code", "histologicTypeIcdO3")


@dataclass(frozen=True)
class CodePart:
    field: str
    parse: Callable[[str], re.Match[str] | None]
    columns: tuple[str, ...]  # that may hold the whole code, best first

    def of(self, code: re.Match[str], column: Callable[[], Iterable[str]]) -> str | None:
        """`column` gives all the column's values. It is called only for a code that is unclear."""
        if self.field == "site":
            return f"C{code['site']}"
        if self.field == "subsite":
            return code["code"].upper() if code["part"] else None
        if self.field == "histology":
            return code["histology"]
        others = filter(None, map(morphology, column())) if may_be_float(code) else ()
        return behavior_of(code, any(each["mark"] == "." and behavior_of(each) for each in others))


PARTS = {
    "site": CodePart("site", topography, _TOPOGRAPHIES),
    "subsite": CodePart("subsite", topography, _TOPOGRAPHIES),
    "histology": CodePart("histology", morphology, _MORPHOLOGIES),
    "behavior": CodePart("behavior", morphology, (*_MORPHOLOGIES, "histology")),
}
