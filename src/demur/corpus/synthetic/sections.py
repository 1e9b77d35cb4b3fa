"""A demo report as named sections, so that one can be rewritten or sent as a row of its own."""

from demur.corpus.synthetic.writer import LABORATORIES

Sections = dict[str, str]  # name -> body without its heading, in the laboratory's order

_HEADED = ("history", "specimen", "gross", "microscopic", "comment")
_HEADINGS = [
    dict(zip(_HEADED, laboratory.headings, strict=True))
    | {"diagnosis": "FINAL DIAGNOSIS", "addendum": "ADDENDUM"}
    for laboratory in LABORATORIES
]
_NAMES = {heading: name for headings in _HEADINGS for name, heading in headings.items()}


def laboratory_of(patient: int) -> int:
    """The position in `LABORATORIES` of the one whose layout `Writer` gives this patient."""
    return patient % len(LABORATORIES)


def split_sections(text: str, patient: int) -> Sections:
    after_heading = LABORATORIES[laboratory_of(patient)].after_heading
    parts = (section.split(after_heading, 1) for section in text.split("\n\n"))
    return {_NAMES[heading]: body for heading, body in parts}


def with_headings(sections: Sections, patient: int) -> Sections:
    index = laboratory_of(patient)
    headings, after_heading = _HEADINGS[index], LABORATORIES[index].after_heading
    return {name: headings[name] + after_heading + body for name, body in sections.items()}
