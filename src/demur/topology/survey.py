"""The atlas of one of our classifiers, with its classes and reports named."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.manifold import TSNE

from demur.classifier import Classifier
from demur.corpus.splits import patients_of
from demur.errors import InputError
from demur.examples import number_labels
from demur.network.tokeniser import as_texts
from demur.network.tokens import Tokens
from demur.network.training import TEMPERATURE
from demur.reading import Reading
from demur.topology.atlas import ACCURATE, Atlas
from demur.topology.dropout import Statistics, mean_probabilities

SHOWN_LABELS, SHOWN_WORDS, SHOWN_NODES, NODE_REPORTS = 12, 12, 1500, 3


@dataclass(frozen=True)
class Survey:
    classifier: Classifier
    task: str
    classes: list[str]
    reports: pd.DataFrame  # `row` and `id` of each report in the atlas
    atlas: Atlas
    unlabelled: int

    @classmethod
    def of(
        cls,
        classifier: Classifier,
        batches: Iterable[pd.DataFrame],
        task: str,
        distinct: bool = False,
    ) -> "Survey":
        model = classifier.model
        model.task_index(task)
        classes, tables, parts, unlabelled = {task: model.classes[task]}, [], [], 0
        for batch in batches:
            labels, classes = number_labels(batch, classes)
            known = labels[:, 0] >= 0
            unlabelled += int((~known).sum())
            batch, labels = batch[known], labels[known, 0]
            reading = Reading(model, as_texts(batch["text"]))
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
        return cls(classifier, task, classes[task], reports[["row", "id"]], atlas, unlabelled)

    def keywords(self, kind: str | None = None, region: str | None = None) -> pd.DataFrame:
        """Words or phrases, of the accurate or the inaccurate nodes; by default all."""
        table = self.atlas.keywords.round(5)
        table = table[
            table["kind"].eq(kind or table["kind"]) & table["region"].eq(region or table["region"])
        ].copy()
        table["label"] = np.array(self.classes, object)[table["label"].to_numpy(int)]
        return table[["label", "rank", "word", *table.columns.drop(["label", "rank", "word"])]]

    def node_link(self) -> dict[str, Any]:
        """The graph as `networkx.node_link_graph` reads it."""
        ids, graph = self.reports["id"].to_numpy(), self.atlas.graph
        numbers = self.reports["row"].to_numpy() + 1  # in the file, since ids may repeat
        return {
            "directed": False,
            "multigraph": False,
            "graph": {
                "task": self.task,
                "synthetic": self.classifier.model.synthetic,
                "notes": self.notes(),
            },
            "nodes": [
                {
                    "id": index,
                    **node,
                    "members": ids[rows].tolist(),
                    "reports": numbers[rows].tolist(),
                }
                for index, (node, rows) in enumerate(
                    zip(self._nodes().to_dict("records"), graph.nodes, strict=True)
                )
            ],
            "edges": [{"source": a, "target": b} for a, b in graph.edges.tolist()],
        }

    def place(self, queries: pd.DataFrame) -> list[dict[str, Any]]:
        """The paper's Table 5, for each unseen report."""
        reading = Reading(self.classifier.model, as_texts(queries["text"]))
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
        nodes, keywords = self._nodes(), self.keywords()
        without = sorted(set(nodes["label"]) - set(nodes["label"][nodes["accuracy"] > ACCURATE]))
        named = ", ".join(without[:10]) + (
            f" and {len(without) - 10} more" if len(without) > 10 else ""
        )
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

    def findings(self) -> dict[str, Any]:
        """What the report draws: the largest nodes, and the commonest labels' keywords."""
        atlas, nodes, keywords = self.atlas, self._nodes(), self.keywords()
        shown = nodes.nlargest(SHOWN_NODES, "size").sort_index()
        counts = atlas.space.counts.sum(1).numpy()
        labels = [
            self.classes[label]
            for label in np.argsort(-counts, kind="stable")[:SHOWN_LABELS]
            if counts[label]
        ]
        index = pd.Index(atlas.space.words)
        candidates = keywords[keywords["kind"] == "word"]
        by_label = {label: own["word"].unique() for label, own in candidates.groupby("label")}

        def details(node: int, label: str) -> dict[str, Any]:
            rows, words = atlas.graph.nodes[node], by_label.get(label, [])
            used = (
                (atlas.bags[rows[:200]][:, index.get_indexer(words)] > 0).mean(axis=0)
                if len(words)
                else []
            )
            return {
                "keywords": [
                    word for word, share in zip(words, used, strict=True) if share >= 0.25
                ][:SHOWN_WORDS],
                "reports": self.reports.iloc[rows[:NODE_REPORTS]].to_dict("records"),
            }

        top = keywords[keywords["label"].isin(labels) & (keywords["rank"] <= SHOWN_WORDS)]
        mapped = top[(top["kind"] == "word") & (top["region"] == "accurate")]
        places = _flatten(atlas.space.vectors[index.get_indexer(mapped["word"])].cpu().numpy())
        edges = shown.index.get_indexer(atlas.graph.edges.ravel()).reshape(-1, 2)
        return {
            "task": self.task,
            "reports": len(self.reports),
            "all_nodes": len(nodes),
            "notes": self.notes(),
            "labels": labels,
            "nodes": [
                node | details(i, node["label"]) for i, node in shown.to_dict("index").items()
            ],
            "edges": edges[(edges >= 0).all(1)],
            "keywords": top.to_dict("records"),
            "map": mapped[["label", "word"]]
            .assign(x=places[:, 0], y=places[:, 1])
            .to_dict("records"),
        }

    def _nodes(self) -> pd.DataFrame:
        names, nodes = np.array(self.classes, object), self.atlas.nodes
        return nodes.assign(label=names[nodes["label"]], predicted=names[nodes["predicted"]]).round(
            4
        )


def _observe(reading: Reading, task: str) -> tuple[np.ndarray, np.ndarray]:
    """Pooled features and Monte Carlo probabilities."""
    model, features = reading.model, reading.done.features
    network, outputs = model.predictor.network, model.outputs(task)
    head, bias = network.head[outputs], network.head_bias[outputs]
    temperature = 1 if model.recipe.mode == "joint" else TEMPERATURE
    probabilities = mean_probabilities(features, head, bias, model.recipe.dropout, temperature)
    return features.cpu().numpy(), probabilities


def _flatten(vectors: np.ndarray) -> np.ndarray:
    """The paper's t-SNE map of keywords."""
    if len(vectors) < 5 or vectors.shape[1] < 2:
        return np.column_stack([np.arange(len(vectors)), np.zeros(len(vectors))])
    perplexity = min(15, len(vectors) // 3)
    return TSNE(perplexity=perplexity, metric="cosine", max_iter=500, random_state=0).fit_transform(
        vectors
    )
