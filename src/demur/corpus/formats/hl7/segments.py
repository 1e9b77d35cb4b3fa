"""A segment's fields, with their escapes undone.

Narrative is taken as the whole raw field: laboratories leave the delimiters in `H&E` and `10^3`
unescaped, and splitting on them would cut the report short.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

NULL = '""'
_PADDING = ("",) * 8


@dataclass(frozen=True, eq=False)
class Delimiters:
    encoding: str = "utf-8"  # of hexadecimal escapes
    field: str = "|"
    component: str = "^"
    repeat: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"

    @cached_property
    def _sequence(self) -> re.Pattern[str]:
        mark = re.escape(self.escape)
        hexadecimal = "X[0-9A-Fa-f]+"
        layout = r"\.(?:br|sp|sk|in|ti|fi|nf|ce) ?[-+]?\d*"
        return re.compile(
            f"{mark}([FSTREHNP]|{layout}|{hexadecimal}(?:{mark}{mark}{hexadecimal})*){mark}"
        )

    def unescape(self, raw: str) -> str:
        if self.escape not in raw:
            return raw
        return self._sequence.sub(self._meaning, raw).replace("\r\n", "\n").replace("\r", "\n")

    def components(self, raw: str) -> list[str]:
        """Of one repeat, padded so that the first nine can be indexed."""
        parts = raw.split(self.component)
        if self.escape in raw or NULL in raw:
            parts = ["" if part == NULL else self.unescape(part) for part in parts]
        return [*map(str.strip, parts), *_PADDING]

    def _meaning(self, match: re.Match[str]) -> str:
        code = match[1]
        if code[0] == "X":
            return self._characters(code[1:].split(f"{self.escape}{self.escape}X"))
        if code[0] == ".":
            return "\n" if code[1:3] in ("br", "sp", "ce") else " "
        marks = (self.field, self.component, self.repeat, self.escape, self.subcomponent, "#")
        return dict(zip("FSRETP", marks, strict=True)).get(code, "")  # H and N mark emphasis

    def _characters(self, escapes: list[str]) -> str:
        """Bytes in the message's character set, or else the code points that some systems send."""
        digits = [each.zfill(len(each) + len(each) % 2) for each in escapes]
        data = bytes.fromhex("".join(digits))
        if all(len(each) % 4 == 0 and each.startswith("00") for each in digits):
            return data.decode("utf-16-be", errors="replace").replace("\0", "")
        data = data.replace(b"\0", b"")
        try:
            return data.decode(self.encoding)
        except UnicodeError:
            return data.decode("cp1252", errors="replace")


@lru_cache(maxsize=64)
def delimiters_of(marks: str, encoding: str) -> Delimiters:
    """`marks` follow `MSH`, and may stop short of the last two."""
    return Delimiters(encoding, marks[0], *marks[1:].partition(marks[0])[0])


class Segment:
    __slots__ = ("delimiters", "fields", "line", "name")

    def __init__(self, line: int, raw: str, delimiters: Delimiters) -> None:
        self.line, self.name, self.delimiters = line, raw[:3], delimiters
        self.fields = raw.split(delimiters.field)
        if self.name == "MSH":
            self.fields.insert(1, delimiters.field)  # the separator itself counts as MSH-1

    def raw(self, field: int) -> str:
        value = self.fields[field] if field < len(self.fields) else ""
        return "" if value == NULL else value

    def text(self, first: int, last: int) -> str:
        """Several fields where the text has a bare field separator."""
        marks = self.delimiters
        raw = marks.field.join(self.fields[first : last + 1]).rstrip(marks.field)
        if raw == NULL or raw.startswith("{\\rtf"):  # RTF that was not escaped
            return raw.removeprefix(NULL)
        return marks.unescape(raw.replace(marks.repeat, "\n"))

    def repeats(self, field: int) -> list[list[str]]:
        if not (raw := self.raw(field)):
            return []
        return list(map(self.delimiters.components, raw.split(self.delimiters.repeat)))

    def part(self, field: int, component: int = 1) -> str:
        """Of the first repeat."""
        if field >= len(self.fields) or not (raw := self.fields[field]):
            return ""
        if component == 1 and raw.isalnum():  # most fields
            return raw
        marks = self.delimiters
        return marks.components(raw.partition(marks.repeat)[0])[component - 1]
