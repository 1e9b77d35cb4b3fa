"""Each message is decoded by the character set that it declares in MSH-18 (HL7 table 0211)."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

from demur.corpus.formats.streams import unless_garbled

# Keys are without punctuation. Those who declare Latin-1 send Windows-1252, which extends it.
_CODECS = {
    "88591": "cp1252",
    "ISO88591": "cp1252",
    "ISOIR100": "cp1252",
    "UNICODE": "utf-8",
    "UNICODEUTF8": "utf-8",
    "ISOIR192": "utf-8",
    "ISOIR14": "shift_jis",
    "ISOIR87": "iso2022_jp_ext",
    "ISOIR159": "iso2022_jp_ext",
    "GB180302000": "gb18030",
    "KSX1001": "euc_kr",
    "BIG5": "big5",
}


@lru_cache(maxsize=64)
def codec_for(declared: str) -> str | None:
    """None for ASCII, which is often declared in error, and for a set that Python lacks."""
    key = re.sub(r"[\W_]", "", declared).upper()
    try:
        name = _CODECS.get(key) or (f"iso8859-{key[4:]}" if key.startswith("8859") else declared)
        is_like_ascii = "MSH|".encode(name) == b"MSH|"  # or the file was converted whole
    except (LookupError, ValueError):
        return None
    name = codecs.lookup(name).name
    return name if is_like_ascii and name != "ascii" else None


def decode(data: bytes, declared: str | None, given: str | None) -> str:
    """`given` is the user's encoding, for messages that declare none or a wrong one."""
    # Valid UTF-8 is hardly ever chance in a one-byte set: an interface has converted the message.
    converted = "utf-8" if declared and declared.startswith(("iso8859", "cp125")) else None
    for encoding in filter(None, (converted, declared)):
        with suppress(UnicodeError):
            return data.decode(encoding)
    if given:
        return data.decode(given)
    try:
        return data.decode()
    except UnicodeError:
        if declared:
            raise
        return unless_garbled(data).decode("cp1252")
