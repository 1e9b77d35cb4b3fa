"""The names of the demo's codes, in the demo's own words."""

import re

from demur.corpus.synthetic.catalogue import HISTOLOGIES, SITES

_CHOICE = re.compile(r"\[([^|\]]*)[^\]]*\]")  # of a template's wordings, the first is the plainest
_BEHAVIORS = {"0": "benign", "1": "borderline", "2": "in situ", "3": "malignant"}


def demo_names() -> list[dict[str, str]]:
    """Rows of `task`, `code` and `name`."""
    names = {
        "site": {site.code: site.organ for site in SITES},
        "subsite": {
            code: f"{site.organ}, {wording or 'unspecified'}"
            for site in SITES
            for code, wording in site.subsites.items()
        },
        "histology": {code: each.name for code, each in HISTOLOGIES.items()},
        "behavior": _BEHAVIORS,
    }
    return [
        {"task": task, "code": code, "name": _CHOICE.sub(r"\1", name)}
        for task, own in names.items()
        for code, name in own.items()
    ]
