"""The atlas of one of our models, with its classes and reports named."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.classifier.training_set import number_labels
from demur.corpus.labels import quotable
from demur.corpus.splits import patients_of
from demur.text.tokeniser import as_texts
from demur.topology.atlas import ACCURATE, Atlas
from demur.topology.dropout import Statistics
from demur.topology.observations import Observations, dropout_probabilities

FEW, RARE = 3, "(rare or unseen label)"


@dataclass(frozen=True)
class ModelAtlas:
    model: Model
    task: str
    classes: list[str]
    reports: pd.DataFrame  # `row`, `id` and `label` of each report in the atlas
    atlas: Atlas
    unlabelled: int

    @classmethod
    def of(
        cls,
        model: Model,
        task: str,
        observed: Observations,
        reports_read: int,
        distinct: bool = False,
    ) -> "ModelAtlas":
        reports, network = observed.reports, model.predictor.network
        if reports.empty:
            raise InputError(f"No report has a label for '{task}'.")
        labels, classes = number_labels(
            reports["label"].to_frame(task), {task: model.class_names[task]}
        )
        atlas = Atlas.build(
            observed.features,
            Statistics(reports["predicted"].to_numpy(), reports["p_true"].to_numpy()),
            labels[:, 0],
            observed.tokens,
            network.vocabulary.words,
            network.word_vectors(),
            patients_of(reports["group"], reports["digest"].to_numpy()),
            distinct,
        )
        named = reports[["row", "id"]].assign(label=labels[:, 0])
        return cls(model, task, classes[task], named, atlas, reports_read - len(reports))

    def quotable(self) -> "ModelAtlas":
        """Without the names of labels that the model lacks, or that few reports have."""
        counts = np.bincount(self.reports["label"], minlength=len(self.classes))
        known = self.model.class_names[self.task]
        common = (name for name, count in zip(known, counts, strict=False) if not 0 < count < FEW)
        return replace(self, classes=quotable(self.task, self.classes, common, RARE))

    def keywords(self, kind: str | None = None, region: str | None = None) -> pd.DataFrame:
        """Words or phrases, of the accurate or the inaccurate nodes; by default all."""
        table = self.atlas.keywords.round(5)
        for column, wanted in (("kind", kind), ("region", region)):
            table = table[table[column] == wanted].copy() if wanted else table
        table["label"] = np.array(self.classes, object)[table["label"].to_numpy(int)]
        return table[["label", "rank", "word", *table.columns.drop(["label", "rank", "word"])]]

    def node_link(self) -> dict[str, Any]:
        """The graph as `networkx.node_link_graph` reads it."""
        ids, graph = self.reports["id"].to_numpy(), self.atlas.graph
        numbers = self.reports["row"].to_numpy() + 1  # in the file, since ids may repeat
        nodes = self.nodes().assign(
            members=[ids[rows].tolist() for rows in graph.nodes],
            reports=[numbers[rows].tolist() for rows in graph.nodes],
        )
        synthetic = self.model.synthetic
        return {
            "directed": False,
            "multigraph": False,
            "graph": {"task": self.task, "synthetic": synthetic, "notes": self.notes()},
            "nodes": nodes.reset_index(names="id").to_dict("records"),
            "edges": [{"source": a, "target": b} for a, b in graph.edges.tolist()],
        }

    def place(self, queries: pd.DataFrame) -> list[dict[str, Any]]:
        """The paper's Table 5, for each new report, as `query.json` holds it."""
        inference = Inference.of(self.model, as_texts(queries["text"]))
        features = inference.scores.features.cpu().numpy()
        probabilities = dropout_probabilities(inference, self.task)
        ids = self.reports["id"].to_numpy()
        placed = self.atlas.place(features, probabilities.argmax(1), inference.tokens)
        return [
            {
                "id": name,
                "guess": self.classes[p.argmax()],
                "probability": p.max(),
                **each,
                "similar": ids[each["similar"]],
            }
            for name, p, each in zip(queries["id"], probabilities, placed, strict=True)
        ]

    def notes(self) -> list[str]:
        """Why something that one might look for is not there."""
        nodes, keywords = self.nodes(), self.keywords()
        without = sorted(set(nodes["label"]) - set(nodes["label"][nodes["accuracy"] > ACCURATE]))
        named = ", ".join(without[:10]) + f" and {len(without) - 10} more" * (len(without) > 10)
        notes = []
        if self.unlabelled:
            notes.append(f"{self.unlabelled:,} reports have no label, and are not in the graph.")
        if without:
            lack = f"No node of {named} is over {ACCURATE:.0%} accurate"
            notes.append(f"{lack}, so their keywords come from inaccurate nodes.")
        if not len(self.atlas.graph.edges):
            notes.append("No two nodes share a report, so the graph has no edges.")
        if keywords.empty:
            notes.append("Too few reports share any known word, so there are no keywords.")
        return notes

    def nodes(self) -> pd.DataFrame:
        names, nodes = np.array(self.classes, object), self.atlas.nodes.round(4)
        return nodes.assign(label=names[nodes["label"]], predicted=names[nodes["predicted"]])
