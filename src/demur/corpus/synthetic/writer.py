"""Turn a tumour and a statement into the text of a report."""

import re
from random import Random
from typing import NamedTuple

from demur.corpus.synthetic.cases import Statement, Tumour
from demur.corpus.synthetic.catalogue import HISTOLOGIES, SYSTEMS, read_toml

VARIANTS = 64  # wordings drawn ahead for each template: a report then only picks and joins
CHOICE = re.compile(r"\[([^][]*)\]")
NUMBER = re.compile(r"#(\d+)-(\d+)")
PHRASES = read_toml("phrases.toml")

RESECTED = 0.7
SUBSITE_UNSTATED = 0.15
SIDE_UNSTATED = 0.02
INVASION_MISSED = 0.04  # the sample holds only the in situ part of an invasive tumour
SIDE_WORDS = {"one side": "unilateral", "unknown": "", "not paired": ""}
UNNAMED = {
    "0": "[benign neoplasm|benign tumor]",
    "1": "[borderline neoplasm|borderline tumor]",
    "2": "[in situ neoplasia|in situ lesion]",
    "3": "[malignant neoplasm|malignant cells|invasive tumor|malignancy]",
}


class Laboratory(NamedTuple):
    headings: tuple[str, str, str, str, str]  # history, specimen, gross, microscopic, comment
    after_heading: str
    diagnosis_first: bool
    diagnosis_in_capitals: bool


USUAL = ("CLINICAL HISTORY", "SPECIMEN", "GROSS DESCRIPTION", "MICROSCOPIC DESCRIPTION", "COMMENT")
TERSE = ("HISTORY", "SPECIMEN", "GROSS", "MICROSCOPIC", "NOTE")
FORMAL = ("CLINICAL INFORMATION", "TISSUE SUBMITTED", "MACROSCOPY", "MICROSCOPY", "REMARKS")
LABORATORIES = [
    Laboratory(USUAL, ":\n", False, False),
    Laboratory(USUAL, ": ", False, True),
    Laboratory(USUAL, "\n", True, False),
    Laboratory(TERSE, ": ", True, True),
    Laboratory(FORMAL, ":\n", False, False),
]


def expand(template: str, rng: Random) -> str:
    """Settle each `[a|b]`, innermost first, and each `#3-9`."""
    while "[" in template:
        template = CHOICE.sub(lambda match: rng.choice(match[1].split("|")), template)
    return NUMBER.sub(lambda match: str(rng.randint(int(match[1]), int(match[2]))), template)


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


class Writer:
    def __init__(self, rng: Random, same_wordings: bool = False) -> None:
        """With `same_wordings`, writers with other seeds draw from the same pools."""
        self.rng, self.same_wordings = rng, same_wordings
        self.pools: dict[str, list[str]] = {}

    def write(self, tumour: Tumour, statement: Statement) -> str:
        system = SYSTEMS[tumour.site.system]
        if statement.named in system.in_situ and self.rng.random() < INVASION_MISSED:
            tumour = tumour._replace(behavior="2")
        resection = system.resection if self.rng.random() < RESECTED else None
        detail = self.rng.uniform(0.65, 1.15)
        slots = self._slots(tumour, statement, self._say(resection or system.biopsy))

        history = f"{self._say(system.history)}. {self._some('history', detail * 0.7)}"
        gross = self._some("gross_resection" if resection else "gross_biopsy", detail)
        microscopic = (
            f"{self._evidence(statement)} {self._some('microscopic', detail)} "
            f"{self._say(system.findings)}."
        )
        bodies = [
            history,
            self._one("specimen"),
            f"{self._one('received')} {gross}",
            microscopic,
            self._some("comment", detail * 0.8),
        ]

        # Label noise, and a hierarchy case without a hedge, read exactly like a clean report.
        doubt = statement.cause if statement.other or not statement.named else None
        verdict = sentence_case(self._one(doubt or "diagnosis").format_map(slots))
        diagnosis = (
            f"{slots['Place']}, {slots['procedure']}:\n"
            f"- {verdict}\n- {self._one('behavior_' + tumour.behavior)}"
        )
        laboratory = LABORATORIES[tumour.patient % len(LABORATORIES)]
        if laboratory.diagnosis_in_capitals:
            diagnosis = diagnosis.upper()
        if resection and tumour.behavior == "3":
            diagnosis += "\n" + self._some("staging", detail)

        sections = list(zip(laboratory.headings, bodies, strict=True))
        sections.insert(0 if laboratory.diagnosis_first else 4, ("FINAL DIAGNOSIS", diagnosis))
        return "\n\n".join(
            heading + laboratory.after_heading + body.strip() for heading, body in sections if body
        ).format_map(slots)

    def _evidence(self, statement: Statement) -> str:
        """The microscopic description's sentences on the histology."""
        if statement.named is None:
            return self._one("insufficient_information_note")
        sentences = [self._one("look")]
        if statement.other:
            sentences.append(self._one(f"{statement.cause}_note"))
        else:
            for key, chance in ("stains", 0.6), ("confirmation", 0.6), ("negation", 0.06):
                if self.rng.random() < chance:
                    sentences.append(self._one(key))
        return " ".join(sentences)

    def _slots(self, tumour: Tumour, statement: Statement, procedure: str) -> dict[str, str]:
        place = self._place(tumour)
        size = self.rng.triangular(0.4, 7.5, 1.5)
        slots = {
            "organ": tumour.site.organ,
            "place": place,
            "Place": sentence_case(place),
            "procedure": procedure,
            "size": f"{size:.1f}",
            "stage": "1" if size <= 2 else "2" if size <= 5 else "3",
        }
        if statement.named is None:
            return slots | {"finding": self._say(UNNAMED[tumour.behavior])}

        named = HISTOLOGIES[statement.named]
        name = finding = self._say(named.name)
        if tumour.behavior == "2":
            kind, comma, qualifier = name.partition(",")
            name = finding = f"{kind} in situ{comma}{qualifier}"
        elif "carcinoma" in name:
            finding = self._say("[invasive |invasive |infiltrating |]") + name
        slots.update(
            name=name, finding=finding, look=self._say(named.look), stains=self._say(named.stains)
        )
        if statement.other is None:
            # What a clear report may rule out.
            absent = "metastatic disease" if "lymphoma" in name else "[lymphoma|sarcomatoid change]"
            return slots | {"other": self._say(absent)}
        other = HISTOLOGIES[statement.other]
        return slots | {
            "other": self._say(other.name),
            "other_look": self._say(other.look),
            "other_stains": self._say(other.stains),
        }

    def _place(self, tumour: Tumour) -> str:
        place = tumour.site.organ
        side = SIDE_WORDS.get(tumour.laterality, tumour.laterality)
        if side and self.rng.random() >= SIDE_UNSTATED:
            place = f"{side} {place}" if self.rng.random() < 0.6 else f"{place}, {side}"
        part = tumour.site.subsites[tumour.subsite]
        return f"{place}, {part}" if part and self.rng.random() >= SUBSITE_UNSTATED else place

    def _say(self, template: str) -> str:
        pool = self.pools.get(template)
        if pool is None:
            rng = Random(template) if self.same_wordings else self.rng
            pool = self.pools[template] = [expand(template, rng) for _ in range(VARIANTS)]
        return pool[int(self.rng.random() * VARIANTS)]

    def _one(self, key: str) -> str:
        return self._say(self.rng.choice(PHRASES["one"][key]))

    def _some(self, key: str, chance: float) -> str:
        say, random = self._say, self.rng.random
        return " ".join([say(template) for template in PHRASES["some"][key] if random() < chance])
