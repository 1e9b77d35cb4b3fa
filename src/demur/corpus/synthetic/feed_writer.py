"""The texts of the demo feed.

Every text starts as one of `Writer`'s. Other kinds of report then get another diagnosis and other
sentences on the findings, so that layout and boilerplate do not tell the kinds apart.
"""

import re
from random import Random
from typing import NamedTuple

from demur.corpus.synthetic.cases import Statement, Tumour
from demur.corpus.synthetic.catalogue import HISTOLOGIES, SYSTEMS, read_toml
from demur.corpus.synthetic.sections import Sections, laboratory_of, split_sections
from demur.corpus.synthetic.timeline import PlannedReport, ReportKind
from demur.corpus.synthetic.writer import LABORATORIES, Writer, sentence_case

FEED_PHRASES = read_toml("feed_phrases.toml")
NAME_PRINTED = 0.15
HARMLESS_ADDENDUM = 0.06
GIVEN_NAME = "Testpatient"

_LETTERS = str.maketrans("0123456789", "bcdfghjklm")
_OTHER_SIDE = {"left": "right", "right": "left"}
_BEFORE_FINDING = re.compile(r"(involved by |positive for )?(?:invasive |infiltrating )?", re.I)
# Boilerplate that a kind of report would contradict.
_CONTRADICTED = {
    ReportKind.HISTORY: re.compile(r" (No prior|The patient has had no) \w+\."),
    ReportKind.FAMILY_HISTORY: re.compile(r" No family history of cancer\."),
}


class Issue(NamedTuple):
    """One version of a report, or an addition to it."""

    sections: Sections
    status: str = "F"  # HL7's result status: F final, C corrected, X cancelled


def family_name(patient: int) -> str:
    """No person's name, yet one word that is this patient's alone, as a rare surname would be."""
    return "Synthetic" + str(patient).translate(_LETTERS)


class _BoilerplateWriter(Writer):
    """Leaves out the microscopic description's sentences on the histology."""

    def _evidence(self, statement: Statement) -> str:
        return ""

    def fill(self, templates: list[str], **slots: str) -> str:
        return self._say(self.rng.choice(templates)).format_map(slots)


class FeedWriter:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        # Another seed is other patients of the same laboratories, and so no drift.
        self._ordinary = Writer(rng, same_wordings=True)
        self._boilerplate = _BoilerplateWriter(rng, same_wordings=True)
        self._fill = self._boilerplate.fill

    def issues(self, specimen: PlannedReport) -> list[Issue]:
        """All that the laboratory says of a specimen, in the order in which it is sent."""
        issues = self._by_kind(specimen)
        if self._rng.random() < NAME_PRINTED:
            family = family_name(specimen.tumour.patient)
            sentence = self._one("patient_name", given=GIVEN_NAME, family=family)
            for issue in issues:
                if "gross" in issue.sections:
                    _add(issue.sections, "gross", sentence)
        if len(issues) == 1 and self._rng.random() < HARMLESS_ADDENDUM:
            issues.append(Issue({"addendum": self._one("harmless_addendum")}))
        return issues

    def _by_kind(self, specimen: PlannedReport) -> list[Issue]:
        tumour, statement = specimen.tumour, specimen.statement
        if specimen.kind in FEED_PHRASES["kinds"]:
            return [Issue(self._without_tumour(specimen, specimen.kind))]
        if specimen.kind == ReportKind.METASTASIS:
            return [Issue(self._metastasis(specimen))]
        cancer = self._cancer(tumour, statement)
        match specimen.kind:
            case ReportKind.TWO_PRIMARIES:
                return [Issue(self._with_second_primary(cancer, specimen.other))]
            case ReportKind.CORRECTED:
                return [Issue(self._mistaken(specimen, side=True)), self._correction(cancer)]
            case ReportKind.CORRECTED_TO_BENIGN:
                benign = self._without_tumour(specimen, ReportKind.BENIGN)
                return [Issue(cancer), self._correction(benign)]
            case ReportKind.AMENDED:
                addendum = self._one("changing_addendum", verdict=_verdict(cancer))
                return [Issue(self._mistaken(specimen, side=False)), Issue({"addendum": addendum})]
            case ReportKind.RETRACTED:
                addendum = self._one("retracting_addendum", **self._lesion(tumour))
                return [Issue(cancer), Issue({"addendum": addendum})]
            case ReportKind.WITHDRAWN:
                return [Issue(cancer), Issue({"diagnosis": self._one("withdrawal")}, "X")]
        return [Issue(cancer)]

    def _cancer(self, tumour: Tumour, statement: Statement) -> Sections:
        return split_sections(self._ordinary.write(tumour, statement), tumour.patient)

    def _without_tumour(self, specimen: PlannedReport, kind: ReportKind) -> Sections:
        tumour, phrases = specimen.tumour, FEED_PHRASES["kinds"][kind]
        text = self._boilerplate.write(tumour, specimen.statement)
        sections, slots = split_sections(text, tumour.patient), self._slots(specimen)
        said = {key: sentence_case(self._fill(own, **slots)) for key, own in phrases.items()}
        if kind in _CONTRADICTED:
            sections["history"] = _CONTRADICTED[kind].sub("", sections["history"])
        _add(sections, "history", said.get("history", ""))
        sections["microscopic"] = f"{said['microscopic']} {sections['microscopic']}"
        was_staged = sections["diagnosis"].count("\n") > 2
        _rediagnose(sections, tumour.patient, said["verdict"], said["qualifier"])
        if was_staged:
            measured = re.search(r"(\d\.\d) cm \w+, ", sections["gross"])
            size = measured[1] if measured else self._fill(["#1-4.#0-9"])
            _add(sections, "diagnosis", self._one("resection", size=size), "\n")
        return sections

    def _slots(self, specimen: PlannedReport) -> dict[str, str]:
        histology, other = HISTOLOGIES[specimen.tumour.histology], specimen.other
        name, organ = self._fill([histology.name]), other.site.organ
        other_name = self._fill([HISTOLOGIES[other.histology].name])
        invasive = self._fill(["[invasive |invasive |infiltrating |]"]) * ("carcinoma" in name)
        cancers = [f"{other_name} of the {organ}", f"{organ} cancer", other_name]
        return self._lesion(specimen.tumour) | {
            "name": name,
            "finding": invasive + name,
            "look": self._fill([histology.look]),
            "stains": self._fill([histology.stains]),
            "cancer": self._rng.choice(cancers),
        }

    def _lesion(self, tumour: Tumour) -> dict[str, str]:
        lesions = FEED_PHRASES["lesions"]
        name, look = self._rng.choice(lesions[self._rng.choice([tumour.site.system] * 3 + ["any"])])
        return {"lesion": self._fill([name]), "lesion_look": self._fill([look])}

    def _metastasis(self, specimen: PlannedReport) -> Sections:
        sections, origin = self._cancer(specimen.other, specimen.statement), specimen.tumour.site
        spread = self._one("spread")
        verdict = _BEFORE_FINDING.sub(
            lambda before: (before[1] or "") + spread, _verdict(sections).lower(), count=1
        )
        source = self._one("origin", origin=origin.organ)
        _rediagnose(sections, specimen.tumour.patient, sentence_case(verdict), source)
        _add(sections, "history", self._one("origin_history", origin=origin.organ))
        return sections

    def _with_second_primary(self, first: Sections, tumour: Tumour) -> Sections:
        second = self._cancer(tumour, Statement(None, tumour.histology))
        for name in "specimen", "gross", "microscopic", "diagnosis":
            a, b = (report[name].removeprefix("A. ") for report in (first, second))
            first[name] = f"A. {a}\nB. {b}"
        _add(first, "comment", self._one("two_primaries"))
        return first

    def _mistaken(self, specimen: PlannedReport, side: bool) -> Sections:
        """A first version with another histology, with no tumour or, if `side`, the wrong side."""
        tumour, rng = specimen.tumour, self._rng
        if side and tumour.laterality in _OTHER_SIDE and rng.random() < 0.5:
            mirrored = tumour._replace(laterality=_OTHER_SIDE[tumour.laterality])
            return self._cancer(mirrored, specimen.statement)
        right = (tumour.histology, specimen.statement.named)
        rivals = [code for code in SYSTEMS[tumour.site.system].histologies if code not in right]
        if rivals and rng.random() < 0.8:
            return self._cancer(tumour, Statement(None, rng.choice(rivals)))
        return self._without_tumour(specimen, ReportKind.IN_QUESTION)

    def _correction(self, sections: Sections) -> Issue:
        _add(sections, "comment", self._one("correction"))
        return Issue(sections, "C")

    def _one(self, key: str, **slots: str) -> str:
        return self._fill(FEED_PHRASES["one"][key], **slots)


def _add(sections: Sections, name: str, sentence: str, between: str = " ") -> None:
    if sentence:
        sections[name] = sections[name] + between + sentence if name in sections else sentence


def _verdict(sections: Sections) -> str:
    """The line of the diagnosis that follows the specimen's name."""
    return sections["diagnosis"].split("\n")[1].removeprefix("- ")


def _rediagnose(sections: Sections, patient: int, *lines: str) -> None:
    """Keep the diagnosis's first line, which names the specimen, and replace the rest."""
    specimen = sections["diagnosis"].partition("\n")[0]
    diagnosis = "\n- ".join([specimen, *filter(None, lines)])
    in_capitals = LABORATORIES[laboratory_of(patient)].diagnosis_in_capitals
    sections["diagnosis"] = diagnosis.upper() if in_capitals else diagnosis
