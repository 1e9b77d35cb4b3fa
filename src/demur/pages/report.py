"""The report: one HTML file that needs no network."""

import base64
import gzip
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from plotly.offline import get_plotlyjs
from plotly.utils import PlotlyJSONEncoder

from demur.base.files import replacing
from demur.pages import figures
from demur.pages.rendering import TEMPLATES

TEXT_BYTES = 14_000_000  # of a page under 25 MB
SHARD = 250  # reports that the browser unpacks at a click
CONTEXTS = (None, 150, 40, 10)  # whole texts, or failing that ever shorter excerpts


class Texts(NamedTuple):
    """The reports of `rows_shown`, by row. The two parts may come from different files."""

    diagnosis: Mapping[int, str]
    topology: Mapping[int, str]


def write_report(
    out: Path,
    evaluation: dict[str, Any],
    diagnosis: dict[str, Any],
    topology: dict[str, Any],
    texts: Texts | None = None,
    names: Callable[[str, str], str | None] = lambda task, label: None,
    inputs: Iterable[Path] = (),
) -> None:
    """Without `texts`, the page holds no text and no id."""

    def named(task: str) -> Callable[[str], str]:
        return lambda label: f"{label} {name}" if (name := names(task, label)) else label

    cases = {}
    if texts is not None:  # on the page, the rows of the topology count down from -1
        cases = {
            case["row"]: case | {"text": texts.diagnosis[case["row"]]}
            for case in diagnosis["cases"]
        }
        cases |= {
            -1 - each["row"]: each | {"text": texts.topology[each["row"]]}
            for each in _in_nodes(topology)
        }
    else:  # a report's row may be its id
        cohorts = [each | {"points": each["points"] | {"row": 0}} for each in diagnosis["cohorts"]]
        diagnosis = diagnosis | {"cohorts": cohorts}
    page = TEMPLATES.get_template("report.html").stream(
        evaluation=evaluation,
        diagnosis=diagnosis,
        topology=topology,
        with_text=texts is not None,
        cases=cases,
        shards=_shards(cases),
        named=named,
        figures=figures,
        as_json=lambda value: json.loads(json.dumps(value, cls=PlotlyJSONEncoder)),
        plotly=get_plotlyjs(),
    )
    with replacing(out, inputs=inputs) as draft:
        page.dump(str(draft), encoding="utf-8")


def rows_shown(diagnosis: dict[str, Any], topology: dict[str, Any]) -> tuple[set[int], set[int]]:
    in_nodes = {each["row"] for each in _in_nodes(topology)}
    return {case["row"] for case in diagnosis["cases"]}, in_nodes


def _in_nodes(topology: dict[str, Any]) -> list[dict[str, Any]]:
    return [report for node in topology["nodes"] for report in node["reports"]]


def _shards(cases: dict[int, dict]) -> list[dict[str, Any]]:
    """The highlighted reports as escaped HTML, compressed a few hundred at a time."""
    render, rows = TEMPLATES.get_template("parts.html").module.case, sorted(cases)  # type: ignore[attr-defined]
    shards: list[dict[str, Any]] = []
    for context in CONTEXTS:
        shards, size = [], 0
        for start in range(0, len(rows), SHARD):
            pages = {row: render(cases[row], context) for row in rows[start : start + SHARD]}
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
