"""`demur topology`."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.base.files import replacing_folder
from demur.base.writing import write_json, write_table
from demur.classifier.storage import load_model
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.topology.model_atlas import ModelAtlas
from demur.topology.observations import observe
from demur.topology.overview import topology_overview
from demur.topology.results import TopologyOverview
from demur.topology.settings import TopologySettings
from demur.workflows.data import OVERVIEW, open_labelled, open_texts


@dataclass(frozen=True)
class TopologyResult:
    overview: TopologyOverview
    edges: int
    out: Path
    notes: list[str]

    def __str__(self) -> str:
        size = f"{self.overview.all_nodes:,} nodes and {self.edges:,} edges"
        wrote = f"Wrote a graph of {size}, and its keywords, to {self.out}."
        return "\n".join([*self.notes, *self.overview.notes, wrote])


def topology(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    settings: TopologySettings,
    query: Path | None = None,
    device: str = AUTO_DEVICE,
) -> TopologyResult:
    loaded = load_model(model, device)
    reader, task = open_labelled(loaded, data, columns), loaded.task_named(settings.task)
    queries = query and open_texts(
        loaded, query, ColumnNames(encoding=columns.encoding, usual=columns.named())
    )
    inputs = (*reader.files, model, *filter(None, [query]))
    with replacing_folder(out, marker="graph.json", inputs=inputs) as draft:
        observed = observe(loaded, reader, task)
        mapped = ModelAtlas.of(loaded, task, observed, reader.log.read, settings.distinct)
        write_json(mapped.node_link(), draft / "graph.json", indent=None)
        _write_keywords(mapped, draft)
        placed = [each for batch in queries or () for each in mapped.place(batch)]
        write_json(placed, draft / "query.json")
        overview = topology_overview(mapped)
        write_json(overview, draft / OVERVIEW, indent=None)
    return TopologyResult(overview, len(mapped.atlas.graph.edges), out, reader.notes())


def _write_keywords(mapped: ModelAtlas, folder: Path) -> None:
    accurate, inaccurate = (mapped.keywords("word", each) for each in ("accurate", "inaccurate"))
    others = inaccurate[~inaccurate["label"].isin(accurate["label"])]
    write_table([pd.concat([accurate, others])], folder / "keywords.csv")
    write_table([inaccurate], folder / "inaccurate.csv")
    write_table([mapped.keywords("phrase")], folder / "phrases.csv")
