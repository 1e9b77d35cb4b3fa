"""Which labels are relatives, so that mistaking one for the other is an error of hierarchy."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from demur.base.errors import InputError
from demur.oncology.codes import code_key, topography

BUILT_IN = Path(__file__).with_name("hierarchy.csv")  # for ICD-O-3 histology
COLUMNS, OPTIONAL_COLUMNS = ("relation", "code", "members"), ("site",)
RELATIONS = ("subtype", "variant", "combination")
EVERYTHING = "*"
CODE_LIST = re.compile(r"\d{4}(-\d{4})?([\s,;]+\d{4}(-\d{4})?)*")


class HierarchyRule(NamedTuple):
    """One row of the file, in lower case. Without sites it holds everywhere."""

    sites: frozenset[str]
    relation: str
    code: str
    members: frozenset[str]


class Hierarchy:
    """Subtypes and combinations of labels, by site. Letter case is ignored.

    A file has the columns `site` (optional; several separated by spaces; blank or `any` for all),
    `relation`, `code` and `members`. Members are separated by `|`. Four-digit codes may also be
    separated by spaces and given as ranges, and `*` stands for every label. The relations are:

    - `subtype`: each member is a kind of `code`. That does not relate the members to each other:
      8140 and 8070 are both non-small cell carcinomas, yet are different diseases.
    - `variant`: the same, where the members are close enough to be relatives of each other too,
      as the growth patterns of lung adenocarcinoma are. It is reported as `subtype`.
    - `combination`: `code` is a mixture that holds the members. It is related to them, to their
      subtypes and to other mixtures of one of them; the members stay unrelated to each other.
    """

    def __init__(self, rules: Iterable[HierarchyRule] = ()) -> None:
        self.rules = tuple(rules)

    @classmethod
    def parse(cls, rows: Iterable[Mapping[str, str]], path: Path) -> "Hierarchy":
        rules = []
        for number, row in enumerate(rows, 1):
            try:
                rules.append(_parse({name: cell.casefold() for name, cell in row.items()}))
            except ValueError as error:
                raise InputError(f"Rule {number} of the hierarchy file {path} {error}.") from None
        return cls(rules)

    def relation(self, a: str, b: str, site: str | None) -> str | None:
        """`subtype`, `combination`, or None for labels that are unrelated or the same."""
        a, b, site = a.casefold(), b.casefold(), (site or "").casefold()
        if a == b:
            return None
        rules = [rule for rule in self.rules if not rule.sites or site in rule.sites]
        above_a, above_b = _lineage(a, rules), _lineage(b, rules)
        if a in above_b or b in above_a:
            return "subtype"
        variants = {rule.code for rule in rules if rule.relation == "variant"}
        for parent in variants & above_a & above_b:
            members = _members(parent, "variant", rules)
            if members & above_a and members & above_b:
                return "subtype"
        parts_a, parts_b = _members(a, "combination", rules), _members(b, "combination", rules)
        if parts_a & (above_b | parts_b) or parts_b & above_a:
            return "combination"
        return None


def relations(hierarchy: Hierarchy, task: str) -> Callable[[str, str, str | None], str | None]:
    """`Hierarchy.relation`, with labels, sites and the hierarchy's own codes in any spelling."""

    def key(label: str) -> str:
        return re.sub(
            r"^(\d{4})/\d\d?$", r"\1", code_key(task, label)
        ).casefold()  # less any behavior

    def organ(site: str) -> str:
        code = topography(site)
        return f"c{code['site']}" if code else site

    respelled = Hierarchy(
        HierarchyRule(frozenset(map(organ, sites)), kind, key(code), frozenset(map(key, members)))
        for sites, kind, code, members in hierarchy.rules
    )
    return cache(lambda a, b, site: respelled.relation(key(a), key(b), organ(site or "")))


def _members(code: str, relation: str, rules: list[HierarchyRule]) -> set[str]:
    listed = (rule.members for rule in rules if rule.code == code and rule.relation == relation)
    return set().union(*listed)


def _lineage(label: str, rules: list[HierarchyRule]) -> set[str]:
    """The label and all that it is a subtype of, with the `*` that matches any label."""
    found = {label, EVERYTHING}
    while parents := {
        rule.code
        for rule in rules
        if rule.relation != "combination" and rule.code not in found and rule.members & found
    }:
        found |= parents
    return found


def _parse(row: dict[str, str]) -> HierarchyRule:
    if empty := [column for column in COLUMNS if not row.get(column)]:
        raise ValueError(f"has no {empty[0]}")
    if row["relation"] not in RELATIONS:
        raise ValueError(f"has the relation '{row['relation']}', not one of {', '.join(RELATIONS)}")
    members: set[str] = set()
    for entry in filter(None, map(str.strip, row["members"].split("|"))):
        if not CODE_LIST.fullmatch(entry):
            members.add(entry)
            continue
        for first, last in re.findall(r"(\d{4})(?:-(\d{4}))?", entry):
            if last and last < first:
                raise ValueError(f"has the range {first}-{last}, which runs backwards")
            members.update(f"{code:04d}" for code in range(int(first), int(last or first) + 1))
    sites = frozenset(re.findall(r"[^\s|,;]+", row.get("site", "").rstrip(".")))
    return HierarchyRule(
        frozenset() if "any" in sites else sites, row["relation"], row["code"], frozenset(members)
    )
