"""Finding a table's header, following it down the file, and naming its columns safely.

A file may have no header. Its first row is then a report, which no message may quote.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from demur.base.errors import InputError
from demur.base.names import find_name, name_key, name_words
from demur.corpus.read_log import ReadLog, place
from demur.oncology.fields import field_named

HEAD_ROWS = 50  # how far down a header is looked for
MOST_LISTED = 30
_HEADING_WORDS = frozenset(
    re.findall(
        r"\w+",
        """accession agent answer author body case category channel class code comment comments
        content customer date description diagnosis doc document dx facility final free full group
        hospital id index intent key lab label labels laboratory message mrn name narrative no note
        notes num number path pathology patient primary priority query question queue record ref
        reference report review row sentence sentiment side source specimen split status subject
        members relation summary tag target task team text ticket time title topic tumor tumour type
        user year""",
    )
)
_NAME = re.compile(r"(?!.*\d{3})(?=.{1,60}$)\S+(?: +\S+){0,4}")  # few words, no long number


class MissingHeaderError(InputError):
    def __init__(self, path: Path, essential: str, advice: str = "") -> None:
        super().__init__(
            f"{path} has no header row with a column '{essential}'. {advice}If the header is "
            f"missing, add a first line that names the columns, with '{essential}' among them."
        )


def header_score(row: Sequence[str], expected: Sequence[str]) -> int:
    """How many expected names a row has; none without the first, which is the essential one."""
    keys = {name_key(cell) for cell in row if len(cell) < 1000}
    return len(keys & set(map(name_key, expected))) if name_key(expected[0]) in keys else 0


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int | None:
    """Which of the top rows is the header, below any title.

    It is the row with most of the expected names or, failing that, the first full row, if at least
    half of that is usual headings.
    """
    scores = [header_score(row, expected) for row in rows]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if any(scores):
        return scores.index(max(scores))
    if not any(widths):
        return None
    at = widths.index(max(widths))
    return at if _headings(rows[at]) >= min(2, widths[at] / 2) else None


def list_names(names: Iterable[str], found_in: Sequence[str] = ()) -> str:
    """Some of a header's names, for a message. Those that may be a report's are only counted.

    `found_in` is the whole header, if it has the essential column. Usual headings alone don't prove
    a row to be a header: `Patient|Don Quixote|MRN|48-15` has two.
    """
    names, certain = [name.strip() for name in names if name.strip()], _headings(found_in) >= 2
    shown = [name for name in names if _is_heading(name) or (certain and _NAME.fullmatch(name))]
    hidden = len(names) - len(shown[:MOST_LISTED])
    listed, why = ", ".join(shown[:MOST_LISTED]), "not shown, in case the header is a report"
    if hidden and len(shown) < len(names):
        return f"{listed} and {hidden} more ({why})" if listed else why
    return f"{listed} and {hidden} more" if hidden else listed


class RowPicker:
    """Picks the wanted cells of each row by the latest header, since joined files have several."""

    def __init__(
        self, header: Sequence[str], names: Sequence[str], log: ReadLog, skip_blank: bool
    ) -> None:
        self.names, self.log, self.skip_blank, self.width = names, log, skip_blank, len(header)
        self.positions = [header.index(name) for name in names]
        self.longest_name = max(len(name.encode()) for name in header) + 8  # in any spelling
        self._keys = {name_key(name) for name in header} - {""}
        # Any spelling of a wanted name: a quick test, in Python or Arrow, that most rows fail.
        spellings = (r"[\W_]*".join(["", *map(re.escape, name_key(name)), ""]) for name in names)
        self.wanted_name = re.compile(f"(?i)^(?:{'|'.join(spellings)})$")

    def pick(self, cells: Sequence[str], unit: str, first: int, last: int) -> list[str] | None:
        """None for a row that is not a report. It spans the lines or rows `first` to `last`."""
        lead = cells[self.positions[0]] if len(cells) == self.width else ""
        if len(lead) > self.longest_name and not lead.isspace():  # most rows: plainly a report
            return [cells[at] for at in self.positions]
        if self.skip_blank and not any(map(str.strip, cells)):
            self.log.notes["blank rows skipped"] += 1
        elif any(map(self.wanted_name.match, cells)) and self._is_header(cells):
            self._follow(cells, place(unit, first, last))
        elif len(cells) != self.width:
            count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
            reason = f"has {count} where the header has {self.width}"
            self.log.refuse(place(unit, first, last), reason)
        else:
            return [cells[at] for at in self.positions]
        return None

    def _is_header(self, cells: Sequence[str]) -> bool:
        """It has two names of the first header, and no number such as a report's id."""
        keys = {name_key(cell) for cell in cells if len(cell) <= self.longest_name}
        return len(keys & self._keys) > 1 and not any(map(str.isdigit, keys - self._keys))

    def _follow(self, header: Sequence[str], where: str) -> None:
        found = {name: find_name(name, header) for name in self.names}
        if lacking := [name for name, spelling in found.items() if spelling is None]:
            listed = list_names(lacking, [*self._keys])
            raise InputError(
                f"In {self.log.path}, {where} is a second header, which lacks "
                f"{listed}. Give all the parts of the file the same columns."
            )
        self.width, self.positions = len(header), list(map(header.index, found.values()))
        self.log.notes["repeats of the header skipped"] += 1


def _headings(row: Sequence[str]) -> int:
    return len({name_key(cell) for cell in row if _is_heading(cell)})


def _is_heading(cell: str) -> bool:
    """Whether it is made of words that headings usually have, and so gives nothing away."""
    words = name_words(cell) if _NAME.fullmatch(cell.strip()) else []
    return bool(words) and all(word in _HEADING_WORDS or field_named(word) for word in words)
