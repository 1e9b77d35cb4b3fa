"""Documents that travel inside a message."""

import base64
import re

from demur.corpus.markup import from_html, plain_text

_READABLE = re.compile(r"plain|html|rtf|^te?xt$", re.IGNORECASE)
_CHARSET = re.compile(r"charset\s*=\s*\"?([\w.:-]+)", re.IGNORECASE)


def is_readable(media_type: str) -> bool:
    return bool(_READABLE.search(media_type))


def attachment_text(media_type: str, encoded: str) -> str:
    """Raises ValueError or LookupError if it is not text in Base64."""
    data = base64.b64decode("".join(encoded.split()), validate=True)
    declared = _CHARSET.search(media_type)
    try:
        text = data.decode(declared[1] if declared else "utf-8-sig")
    except UnicodeError:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "cp1252")
    text = text.replace("\r\n", "\n")
    return from_html(text) if "html" in media_type.lower() else plain_text(text)
