"""The atlas of one of our classifiers, with its classes and reports named."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from demur.base.errors import InputError
from demur.classifier.classifier import Classifier
from demur.classifier.inference import Inference
from demur.classifier.training_set import number_labels
from demur.corpus.splits import patients_of
from demur.models.mtcnn.training import TEMPERATURE
from demur.text.tokeniser import as_texts
from demur.text.tokens import Tokens
from demur.topology.atlas import ACCURATE, Atlas
from demur.topology.dropout import Statistics, mean_probabilities


@dataclass(frozen=True)
class ModelAtlas:
    classifier: Classifier
    task: str
    classes: list[str]
    reports: pd.DataFrame  # `row`, `id` and `label` of each report in the atlas
    atlas: Atlas
    unlabelled: int

    @classmethod
    def of(
        cls,
        classifier: Classifier,
        batches: Iterable[pd.DataFrame],
        task: str | None,
        distinct: bool = False,
    ) -> "ModelAtlas":
        model = classifier.model
        task = model.task_named(task)
        classes, tables, parts, unlabelled = {task: model.classes[task]}, [], [], 0
        for batch in batches:
            labels, classes = number_labels(batch, classes)
            known = labels[:, 0] >= 0
            unlabelled += int((~known).sum())
            batch, labels = batch[known], labels[known, 0]
            reading = Inference(model, as_texts(batch["text"]))
            features, probabilities = _observe(reading, task)
            table = batch.reindex(columns=["id", "group"]).reset_index(names="row")
            statistics = Statistics.of(probabilities, labels)._asdict()
            tables.append(table.assign(digest=reading.digests, label=labels, **statistics))
            parts.append((features, reading.tokens))
        reports = pd.concat(tables, ignore_index=True)
        if reports.empty:
            raise InputError(f"No report has a label for '{task}'.")
        features = np.concatenate([part[0] for part in parts])
        tokens = Tokens.join([part[1] for part in parts])
        del parts  # nearly half the memory
        network = model.predictor.network
        atlas = Atlas.build(
            features,
            Statistics(reports["predicted"].to_numpy(), reports["p_true"].to_numpy()),
            reports["label"].to_numpy(),
            tokens,
            network.vocabulary.words,
            torch.cat([net.embedding - net.embedding.mean(0) for net in network.members], dim=1),
            patients_of(reports["group"], reports["digest"].to_numpy()),
            distinct,
        )
        return cls(
            classifier, task, classes[task], reports[["row", "id", "label"]], atlas, unlabelled
        )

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
        synthetic = self.classifier.model.synthetic
        return {
            "directed": False,
            "multigraph": False,
            "graph": {"task": self.task, "synthetic": synthetic, "notes": self.notes()},
            "nodes": nodes.reset_index(names="id").to_dict("records"),
            "edges": [{"source": a, "target": b} for a, b in graph.edges.tolist()],
        }

    def place(self, queries: pd.DataFrame) -> list[dict[str, Any]]:
        """The paper's Table 5, for each unseen report."""
        reading = Inference(self.classifier.model, as_texts(queries["text"]))
        features, probabilities = _observe(reading, self.task)
        ids = self.reports["id"].to_numpy()
        placed = self.atlas.place(features, probabilities.argmax(1), reading.tokens)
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


def _observe(reading: Inference, task: str) -> tuple[np.ndarray, np.ndarray]:
    """Pooled features and Monte Carlo probabilities."""
    model, features = reading.model, reading.done.features
    network, outputs = model.predictor.network, model.outputs(task)
    head, bias = network.head[outputs], network.head_bias[outputs]
    temperature = 1 if model.recipe.mode == "joint" else TEMPERATURE
    probabilities = mean_probabilities(features, head, bias, model.recipe.dropout, temperature)
    return features.cpu().numpy(), probabilities
