"""The report: one HTML file that needs no network."""

import base64
import gzip
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from plotly.offline import get_plotlyjs
from plotly.utils import PlotlyJSONEncoder

from demur.audit.results import Evaluation
from demur.base.files import replacing
from demur.diagnosis.results import Case, DiagnosisOverview
from demur.oncology.names import CodeNames
from demur.pages import figures
from demur.pages.rendering import TEMPLATES
from demur.topology.results import Member, TopologyOverview

TEXT_BYTES = 14_000_000  # of a page under 25 MB
SHARD = 250  # reports that the browser unpacks at a click
CONTEXTS = (None, 150, 40, 10)  # whole texts, or failing that ever shorter excerpts


class Texts(NamedTuple):
    """The reports of `rows_shown`, by row. The two parts may come from different files."""

    diagnosis: Mapping[int, str]
    topology: Mapping[int, str]


class _Opened(NamedTuple):
    """A report as the page's drawer shows it."""

    id: str
    text: str
    case: Case | None = None


def write_report(
    out: Path,
    evaluation: Evaluation,
    diagnosis: DiagnosisOverview,
    topology: TopologyOverview,
    texts: Texts | None,
    names: CodeNames,
    inputs: Iterable[Path] = (),
) -> None:
    """Without `texts`, the page says that it holds none, so the overviews must be redacted."""

    def named(task: str) -> Callable[[str], str]:
        return lambda label: f"{label} {name}" if (name := names.name(task, label)) else label

    opened = {}
    if texts is not None:
        for case in diagnosis.cases:
            opened[case.row] = _Opened(case.id, texts.diagnosis[case.row], case)
        for member in _members(topology):  # on the page, their rows count down from -1
            opened[-1 - member.row] = _Opened(member.id, texts.topology[member.row])
    page = TEMPLATES.get_template("report.html").stream(
        evaluation=evaluation,
        diagnosis=diagnosis,
        topology=topology,
        with_text=texts is not None,
        opened=opened,
        shards=_shards(opened),
        named=named,
        figures=figures,
        as_json=lambda value: json.loads(json.dumps(value, cls=PlotlyJSONEncoder)),
        plotly=get_plotlyjs(),
    )
    with replacing(out, inputs=inputs) as draft:
        page.dump(str(draft), encoding="utf-8")


def rows_shown(
    diagnosis: DiagnosisOverview, topology: TopologyOverview
) -> tuple[set[int], set[int]]:
    return {case.row for case in diagnosis.cases}, {member.row for member in _members(topology)}


def _members(topology: TopologyOverview) -> list[Member]:
    return [member for node in topology.nodes for member in node.reports]


def _shards(opened: dict[int, _Opened]) -> list[dict[str, Any]]:
    """The highlighted reports as escaped HTML, compressed a few hundred at a time."""
    render, rows = TEMPLATES.get_template("parts.html").module.drawer, sorted(opened)  # type: ignore[attr-defined]
    shards: list[dict[str, Any]] = []
    for context in CONTEXTS:
        shards, size = [], 0
        for start in range(0, len(rows), SHARD):
            pages = {row: render(opened[row], context) for row in rows[start : start + SHARD]}
            zipped = gzip.compress(json.dumps(pages).encode(), 6, mtime=0)
            packed = base64.b64encode(zipped).decode()
            size += len(packed)
            # The first few shards tell whether all will fit.
            if size > TEXT_BYTES * min(1, (start + 4 * SHARD) / len(rows)) and (
                context != CONTEXTS[-1] or size > TEXT_BYTES
            ):
                break
            shards.append({"first": rows[start], "packed": packed})
        else:
            break
    return shards
