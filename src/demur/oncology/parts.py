"""Fields that are part of a longer code: the site of `C34.1`, the behavior of `8140/3`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from demur.oncology.codes import behavior_of, morphology, topography

_TOPOGRAPHIES = ("topography", "topography_code", "primarySite")
_MORPHOLOGIES = ("morphology", "morphology_code", "histologicTypeIcdO3")


@dataclass(frozen=True)
class CodePart:
    field: str
    parse: Callable[[str], re.Match[str] | None]
    columns: tuple[str, ...]  # that may hold the whole code, best first
    dotted: bool = False  # the column writes `8140.3`, so its `8140.0` is not a float

    def fitted_to(self, codes: Iterable[re.Match[str]]) -> "CodePart":
        """For a column with these parsed codes."""
        dotted = self.parse is morphology and any(
            c["mark"] == "." and behavior_of(c) for c in codes
        )
        return replace(self, dotted=dotted)

    def of(self, code: re.Match[str]) -> str | None:
        if self.field == "site":
            return f"C{code['site']}"
        if self.field == "subsite":
            return code["code"].upper() if code["part"] else None
        return code["histology"] if self.field == "histology" else behavior_of(code, self.dotted)


PARTS = {
    "site": CodePart("site", topography, _TOPOGRAPHIES),
    "subsite": CodePart("subsite", topography, _TOPOGRAPHIES),
    "histology": CodePart("histology", morphology, _MORPHOLOGIES),
    "behavior": CodePart("behavior", morphology, (*_MORPHOLOGIES, "histology")),
}
