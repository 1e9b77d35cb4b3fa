"""The template engine, which escapes everything, and the highlighting of a text."""

from collections.abc import Iterable, Iterator, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

LEVELS = 4


def percent(share: float | None, digits: int = 1) -> str:
    return "\u2013" if share is None or share != share else f"{share:.{digits}%}"


def highlight(
    text: str, marks: Iterable[Sequence[float]], context: int | None = None
) -> Iterator[tuple[str, str]]:
    """Cut a text into (piece, CSS class) by marks of (start, end, score).

    With `context`, only that many characters are kept on each side of a strong mark.
    """
    marks = sorted(map(tuple, marks))
    strongest, at = max((abs(score) for *_, score in marks), default=0), 0
    for start, end, score in marks:
        level = round(LEVELS * (abs(score) / strongest) ** 0.7) if strongest else 0
        if level > (context is not None):
            yield _shorten(text[at : int(start)], context), ""
            yield text[int(start) : int(end)], f"{'f' if score > 0 else 'a'}{level}"
            at = int(end)
    yield _shorten(text[at:], context), ""


def in_context(
    text: str, places: Iterable[tuple[str, int, int]], context: int = 40
) -> Iterator[tuple[str, str, str]]:
    """Each place's words, between those before and after. Places that are close share a line."""
    merged: list[list[int]] = []
    for _, start, end in places:
        if merged and start - merged[-1][1] < context:
            merged[-1][1] = end
        else:
            merged.append([start, end])
    for start, end in merged:
        before, after = text[max(start - context, 0) : start], text[end : end + context]
        yield (
            "\u2026" * (start > context) + before,
            text[start:end],
            after + "\u2026" * (end + context < len(text)),
        )


def _shorten(piece: str, context: int | None) -> str:
    if context is None or len(piece) <= 2 * context + 5:
        return piece
    return f"{piece[:context]} [\u2026] {piece[-context:]}"


TEMPLATES = Environment(
    loader=PackageLoader("demur.pages", "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"percent": percent, "count": "{:,}".format}
TEMPLATES.globals |= {"highlight": highlight, "in_context": in_context}
