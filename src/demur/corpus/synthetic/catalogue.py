"""The sites, organ systems and histologies of the demo, read from the data files beside this."""

import csv
import itertools
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
HISTOLOGY_COUNT = 599  # as in the first paper

# Rare sites have no share of their own. They get this much for each subsite, which is enough for
# every subsite to appear in a corpus of the paper's size.
RARE_SUBSITE_PERCENT = 0.007


@dataclass(frozen=True)
class Histology:
    name: str
    look: str
    stains: str
    behavior: str = "3"


@dataclass(frozen=True)
class System:
    histologies: dict[str, float]
    biopsy: str
    history: str
    findings: str
    resection: str | None = None
    relatives: list[list[str]] = field(default_factory=list)
    in_situ: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Site:
    code: str
    organ: str
    system: str
    percent: float
    paired: bool
    subsites: dict[str, str]  # code -> wording, commonest first; empty where it is unspecified


def read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((HERE / name).read_text(encoding="utf-8"))


def _read_sites() -> list[Site]:
    sites = []
    for row in csv.DictReader((HERE / "sites.csv").read_text(encoding="utf-8").splitlines()):
        subsites = {
            row["site"] + entry[0]: "spanning adjacent regions" if entry == "8" else entry[2:]
            for entry in row["subsites"].split("|")
        }
        percent = float(row["percent"] or RARE_SUBSITE_PERCENT * len(subsites))
        sites.append(
            Site(row["site"], row["organ"], row["system"], percent, bool(row["paired"]), subsites)
        )
    return sites


def _invent_histologies(count: int) -> dict[str, Histology]:
    """The long tail: invented names, under codes that the default hierarchy does not mention."""
    patterns = "sclerosing cystic myxoid plexiform nested alveolar pigmented trabecular microcystic"
    cells = "oncocytic rhabdoid epithelioid basaloid hobnail granular histiocytoid chordoid"
    kinds = (
        "blastoma carcinosarcoma myoepithelioma histiocytoma pericytoma endothelioma "
        "mesenchymoma fibrosarcoma"
    )
    codes = (str(code) for code in range(8850, 9990) if code % 10 >= 5)
    names = itertools.product(patterns.split(), cells.split(), kinds.split())
    return {
        code: Histology(
            name=f"malignant {pattern} {cell} {kind}",
            look=f"{cell} cells in a {pattern} pattern",
            stains="[vimentin|CD99|calponin|EMA|CD68]",
        )
        for code, (pattern, cell, kind) in itertools.islice(zip(codes, names, strict=False), count)
    }


SITES = _read_sites()
SYSTEMS = {name: System(**entry) for name, entry in read_toml("systems.toml").items()}
COMMON = {code: Histology(**entry) for code, entry in read_toml("histologies.toml").items()}
TAIL = _invent_histologies(HISTOLOGY_COUNT - len(COMMON))
HISTOLOGIES = COMMON | TAIL
