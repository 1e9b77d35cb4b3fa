"""The plain text of HTML and RTF."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_BLOCKS = "html|head|body|p|div|br|table|tr|td|ul|ol|li|h[1-6]|pre"
_TAGS = f"{_BLOCKS}|span|font|b|i|u|strong|em|sup|sub"
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>"
_BLOCK = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", re.IGNORECASE)
_TAG = re.compile(rf"<(?:/(?:{_TAGS})>|(?:br|p|html|body|div){_ATTRIBUTES})", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:nbsp|lt|gt|amp|quot|#\d{2,5}|#x[0-9A-Fa-f]{2,4});")
_RTF = "{\\rtf"
_DOCUMENT = (
    rf"(?i)^\s*(?:\{{\\rtf|<!doctype html|(?:<\?xml[^>]*>\s*)?<(?:{_TAGS}|meta|style){_ATTRIBUTES})"
)
_RTF_BRACE = re.compile(r"\\.|[{}]")
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*>")
_SPACES = re.compile(r"[ \t\xa0]+")


def plain_text(text: str) -> str:
    """Text from a message, in which markup may be a fragment. Other text is left as it is."""
    if _RTF in text:
        return _from_rtf(text)
    if ("<" in text and _TAG.search(text)) or ("&" in text and _ENTITY.search(text)):
        return from_html(text if _BLOCK.search(text) else text.replace("\n", "<br>"))
    return text


def plain_texts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column, in which only a cell that starts as HTML or RTF is taken for it."""
    marked = pc.match_substring_regex(cells, _DOCUMENT)
    if not pc.any(marked).as_py():
        return cells
    texts = pa.array(list(map(plain_text, cells.filter(marked).to_pylist())), cells.type)
    replaced = pc.replace_with_mask(cells.combine_chunks(), marked.combine_chunks(), texts)
    return pa.chunked_array([replaced])


def from_html(html: str) -> str:
    from inscriptis import get_text
    from inscriptis.model.config import ParserConfig

    # Cells follow one another: laid out side by side, their lines would interleave.
    html = re.sub(r"(?i)<(/?)(?:table|tr)\b", r"<\1div", _DECLARATION.sub("", html))
    html = re.sub(r"(?i)</(?:body|html)>", "<br>", html)  # or a note after them is dropped
    html = re.sub(r"(?i)<(/?)t[dh]\b", r" <\1span", html)
    return _tidy(get_text(html, ParserConfig()))


def _from_rtf(text: str) -> str:
    """Of each document in a text. What lies between and around them is kept."""
    from striprtf.striprtf import rtf_to_text

    before, *documents = re.split(r"(?=\{\\rtf)", text)
    pieces = [before]
    for document in documents:
        end = _rtf_end(document)
        try:
            pieces += [rtf_to_text(document[:end], errors="replace"), document[end:]]
        except (
            LookupError,
            ValueError,
            TypeError,
            OverflowError,
        ):  # damaged: better whole than lost
            pieces.append(document)
    # RTF spells a character beyond the basic plane as two surrogates.
    return _tidy("\n".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _rtf_end(document: str) -> int:
    depth = 0
    for mark in _RTF_BRACE.finditer(document):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if not depth:
            return mark.end()
    return len(document)


def _tidy(text: str) -> str:
    lines = (_SPACES.sub(" ", line).strip() for line in text.splitlines())
    return "\n".join(filter(None, lines))
