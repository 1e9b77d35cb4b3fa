"""The file of words that the holds read, as tables that a kernel can use."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from demur.base.errors import InputError

BUILT_IN = Path(__file__).with_name("holds.toml")
MOST_PHRASES, MOST_NAMES = 200_000, 62  # organs and lineages are sets of bits

# A phrase's roles, as flags.
(
    CANCER, UNCOLLECTED, BENIGN, IN_SITU, LEFT, RIGHT, PROCEDURE, ORGAN, HEADING,
    ENDS, FEATURE, NEGATES, NEGATES_BACK, ANSWERS_NO, QUESTIONS, QUESTIONS_BACK, DATES, DATES_BACK,
    METASTATIC, ORIGIN, CONCLUDES_METASTASIS, EXTENSION, STATES_MULTIPLE,
    CHANGE_SUBJECT, CHANGE_VERB, STATES_CHANGE, INCIDENTAL, CONJUNCTION, STAGED, SEPARATE,
    DESCRIBES, RESTATES, FORM,
) = (2 ** np.arange(33)).tolist()  # fmt: skip
TERM = CANCER | UNCOLLECTED
_ROLES = {
    "words.ignored": 0,
    "words.benign": BENIGN,
    "words.in_situ": IN_SITU,
    "words.left": LEFT,
    "words.right": RIGHT,
    "words.procedures": PROCEDURE,
    "words.conjunctions": CONJUNCTION,
    "words.descriptions": DESCRIBES,
    "words.forms": FORM,
    "words.stages": STAGED,
    "context.ends": ENDS,
    "context.features": FEATURE,
    "context.negated.before": NEGATES,
    "context.negated.after": NEGATES_BACK,
    "context.negated.answers": ANSWERS_NO,
    "context.in_question.before": QUESTIONS,
    "context.in_question.after": QUESTIONS_BACK,
    "context.history.before": DATES,
    "context.history.after": DATES_BACK,
    "metastasis.terms": METASTATIC,
    "metastasis.origin": ORIGIN,
    "metastasis.conclusions": CONCLUDES_METASTASIS,
    "metastasis.extension": EXTENSION,
    "multiple_primaries.statements": STATES_MULTIPLE,
    "multiple_primaries.separate": SEPARATE,
    "changed_diagnosis.subjects": CHANGE_SUBJECT,
    "changed_diagnosis.verbs": CHANGE_VERB,
    "changed_diagnosis.restatements": RESTATES,
    "changed_diagnosis.statements": STATES_CHANGE,
}
# The first five by rising weight.
SECTIONS = ("history", "remarks", "description", "diagnosis", "addendum", "specimen")
HISTORY, REMARKS, DESCRIPTION, DIAGNOSIS, ADDENDUM, SPECIMEN = range(len(SECTIONS))
UNKNOWN_ORGAN = 1  # the bit of the organ ""

PHRASE = np.dtype([("role", "i8"), ("organs", "i8"), ("family", "i4"), ("section", "i4")])
FAMILY = np.dtype(
    [
        ("lineages", "i8"),  # to which it may belong; the next four are sets of organs
        ("implied", "i8"),  # its name says that it arose in one of these
        ("arises_in", "i8"),
        ("uncollected", "i8"),
        ("uncollected_in_situ", "i8"),
        ("distinct", "?"),
        ("general", "?"),  # another family of its lineage only refines it
    ],
    align=True,
)
_CHOICE = re.compile(r"\(([^()]*)\)")


class CueTables(NamedTuple):
    phrases: np.ndarray  # of PHRASE
    families: np.ndarray  # of FAMILY
    regions: np.ndarray  # each a set of organs
    paired: int
    incidental: int
    restricted: int  # organs in which few cancers arise


@dataclass(frozen=True)
class Cues:
    phrases: list[str]
    connectives: list[str]
    tables: CueTables

    @classmethod
    def parse(cls, toml: str, name: object = "the holds file") -> "Cues":
        try:
            return _compile(_Entry(tomllib.loads(toml), ""))
        except ValueError as error:
            raise InputError(f"In {name}: {error}.") from None


class _Entry:
    """A table of the file. It gives up each key once, so that misspelt ones are left over."""

    def __init__(self, content: Any, name: str) -> None:
        if not isinstance(content, dict):
            raise ValueError(f"{name.rstrip('.')} must be a table")
        self.content, self.name = content, name

    def take(self, path: str, default: Any) -> Any:
        first, _, rest = path.partition(".")
        if rest:
            return _Entry(self.content.get(first, {}), f"{self.name}{first}.").take(rest, default)
        value = self.content.pop(first, default)
        if type(value) is not type(default):
            kinds = {str: "text", list: "a list", dict: "a table", bool: "true or false"}
            raise ValueError(f"{self.name}{first} must be {kinds[type(default)]}")
        return value

    def phrases(self, path: str) -> list[str]:
        templates = re.split(r"[,\n]", self.take(path, ""))
        return [phrase for each in templates for phrase in _expand(each, self.name + path)]

    def members(self, path: str, bits: Mapping[str, int]) -> int:
        names = list(map(str, self.take(path, [])))
        if unknown := [name for name in names if name not in bits]:
            raise ValueError(f"{self.name}{path} has '{unknown[0]}', which is not defined")
        return sum({bits[name] for name in names})

    def tables(self, path: str) -> dict[str, "_Entry"]:
        return {key: _Entry(own, f"{path}.{key}.") for key, own in self.take(path, {}).items()}

    def close(self) -> None:
        for key, value in self.content.items():
            if not isinstance(value, dict):
                raise ValueError(f"{self.name}{key} is not a known list")
            _Entry(value, f"{self.name}{key}.").close()


def _expand(template: str, name: str) -> Iterator[str]:
    waiting = [template]
    for _ in range(MOST_PHRASES):
        if not waiting:
            return
        if choice := _CHOICE.search(each := waiting.pop()):
            before, after = each[: choice.start()], each[choice.end() :]
            waiting += [before + option + after for option in choice[1].split("|")]
        elif re.search(r"[()|]", each):
            raise ValueError(f"{name} has a choice whose brackets do not match")
        elif re.search(r"[\w+]", each):
            yield " ".join(re.sub(r"(?<!\bnon)\b-\b", " ", each.casefold()).split())
    raise ValueError(f"{name} has a choice of more than {MOST_PHRASES:,} phrases")


def _bits(names: list[str], what: str) -> dict[str, int]:
    if len(distinct := dict.fromkeys(names)) > MOST_NAMES:
        raise ValueError(f"there are more than {MOST_NAMES} {what}")
    return {name: 1 << number for number, name in enumerate(distinct)}


def _compile(file: _Entry) -> Cues:
    entries: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(PHRASE.names or (), 0))

    def add(phrases: list[str], role: int, organs: int = 0, **numbers: int) -> None:
        for entry in map(entries.__getitem__, phrases):
            entry.update(numbers, role=entry["role"] | role, organs=entry["organs"] | organs)

    for path, role in _ROLES.items():
        add(file.phrases(path), role)
    for section, name in enumerate(SECTIONS):
        add(file.phrases(f"sections.{name}"), HEADING, section=section)
    organs, cancers = file.tables("organs"), file.tables("cancers")
    organ_bits, family_bits = _bits(["", *organs], "organs"), _bits(list(cancers), "cancers")
    lineages = [list(map(str, own.take("lineages", [name]))) for name, own in cancers.items()]
    lineage_bits = _bits([name for own in lineages for name in own], "lineages")

    families, regions = np.zeros(len(cancers) + 1, FAMILY), defaultdict[str, int](int)
    for number, ((name, cancer), own) in enumerate(zip(cancers.items(), lineages, strict=True)):
        add(cancer.phrases("terms"), CANCER, family=number)
        family, implied = families[number], cancer.members("organs", organ_bits)
        family["lineages"] = sum({lineage_bits[each] for each in own}) or -1
        family["implied"], family["arises_in"] = implied, implied | UNKNOWN_ORGAN if implied else -1
        family["distinct"] = cancer.take("distinct", False)
        family["general"] = len(own) != 1 or own == [name]
    paired = incidental = restricted = 0
    for name, organ in organs.items():
        terms, bit = organ.phrases("terms"), organ_bits[name]
        add(terms, ORGAN, bit)
        add([term for term in terms if term.endswith("ectomy")], PROCEDURE)
        regions[organ.take("region", name)] |= bit
        paired |= bit * organ.take("paired", False)
        if organ.take("incidental", False):
            add(terms, INCIDENTAL)
            incidental |= bit
        if only := organ.members("only", lineage_bits):
            restricted |= bit
            families["arises_in"][families["lineages"] & only == 0] &= ~bit
    rules = [_Entry(each, "not_collected.") for each in file.take("not_collected", [])]
    for rule in rules:
        add(rule.phrases("terms"), UNCOLLECTED, family=len(cancers))
        chosen, where = rule.members("cancers", family_bits), rule.members("organs", organ_bits)
        field = "uncollected_in_situ" if rule.take("in_situ", False) else "uncollected"
        families[field][:-1] |= [where * bool(chosen & bit) for bit in family_bits.values()]
    families[-1] = -1, 0, -1, -1, -1, False, True  # the family of the terms that are not collected

    connectives = file.phrases("words.connectives")
    for entry in (file, *organs.values(), *cancers.values(), *rules):
        entry.close()
    if not any(entry["role"] & CANCER for entry in entries.values()):
        raise ValueError("there is no term for cancer, so every report would be held")
    phrases = np.array([tuple(entry.values()) for entry in entries.values()], PHRASE)
    every_region = np.array(list(regions.values()), np.int64)
    tables = CueTables(phrases, families, every_region, paired, incidental, restricted)
    return Cues(list(entries), connectives, tables)
