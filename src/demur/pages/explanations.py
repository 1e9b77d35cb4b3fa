"""A page of single explanations: the first paper's Figure 1, for each report."""

from collections.abc import Iterable
from pathlib import Path

from demur.base.files import replacing
from demur.classifier.explanations import Explanation
from demur.classifier.holds import TEXT_HOLDS
from demur.classifier.model import Model
from demur.pages.rendering import TEMPLATES


def write_explanations(
    reports: Iterable[tuple[str, Explanation]],
    model: Model,
    task: str,
    top: int,
    out: Path,
    inputs: Iterable[Path],
) -> None:
    """`reports` gives each id with its explanation."""
    template = TEMPLATES.get_template("explanations.html")
    page = template.stream(reports=reports, model=model, task=task, top=top, text_holds=TEXT_HOLDS)
    with replacing(out, inputs=inputs) as draft:
        page.dump(str(draft), encoding="utf-8")
