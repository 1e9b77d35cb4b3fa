"""The graph and keywords of a labelled corpus, from any model's features and word vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from demur.base.neighbours import nearest
from demur.text.bags import count_words
from demur.text.tokens import Tokens
from demur.topology.dropout import Statistics
from demur.topology.keywords import RANKING_MASS, WordSpace, find_keywords
from demur.topology.lens import fit_reduction, isomap
from demur.topology.mapper import Graph, mapper_graph

ACCURATE = 0.97
SIMILAR, QUERY_WORDS = 5, 10


class WordScore(TypedDict):
    word: str
    dtm: float
    contrast: float


class Placement(TypedDict):
    """Where a new report falls in the atlas."""

    node: int
    similar: list[int]  # the rows of the most similar reports
    distances: list[float]  # to them
    keywords: list[WordScore]


@dataclass(frozen=True)
class Atlas:
    reduce: Callable[[np.ndarray], np.ndarray]
    reduced: np.ndarray  # (reports, 100)
    lens: np.ndarray  # (reports, 3) Isomap's two, and the probability of the label
    graph: Graph
    nodes: pd.DataFrame  # label, predicted, size, accuracy, x, y
    bags: sparse.csr_array
    space: WordSpace
    keywords: pd.DataFrame

    @classmethod
    def build(
        cls,
        features: np.ndarray,
        statistics: Statistics,
        labels: np.ndarray,
        tokens: Tokens,
        words: Sequence[str],
        vectors: torch.Tensor,
        patients: np.ndarray | None = None,
        distinct: bool = False,
    ) -> "Atlas":
        """`labels` are class numbers, and word 0 is any unknown. It runs where `vectors` are."""
        reduce = fit_reduction(features)
        reduced = reduce(features)
        lens = np.column_stack([isomap(reduced), statistics.p_true])
        # Clustering in the lens's own space, with the probability spanning as much as the map does.
        points = lens * (1, 1, 2 * lens[:, :2].std() or 1)
        graph = mapper_graph(points, lens, labels, statistics.predicted, device=vectors.device)
        nodes = pd.DataFrame(
            [
                (labels[rows[0]], statistics.predicted[rows[0]], len(rows), *lens[rows].mean(0))
                for rows in graph.nodes
            ],
            columns=["label", "predicted", "size", "x", "y", "accuracy"],
        )
        bags = word_counts(tokens, len(words))
        space = WordSpace.of(words, vectors, bags, labels, distinct)
        rng, regions = np.random.default_rng(0), {}
        region = np.where(nodes["accuracy"] > ACCURATE, "accurate", "inaccurate")
        for key, members in nodes.groupby(["label", region]).indices.items():
            rows = np.concatenate([graph.nodes[node] for node in members])
            once = np.unique(rows if patients is None else patients[rows], return_index=True)[1]
            regions[key] = rng.permutation(rows[once])
        return cls(
            reduce,
            reduced,
            lens,
            graph,
            nodes,
            bags,
            space,
            find_keywords(space, bags, tokens, regions),
        )

    def place(self, features: np.ndarray, predicted: np.ndarray, tokens: Tokens) -> list[Placement]:
        squares, similar = nearest(
            torch.from_numpy(self.reduce(features)), torch.from_numpy(self.reduced), SIMILAR
        )
        node_of = np.zeros(len(self.reduced), int)
        for node in np.argsort(-self.nodes["size"].to_numpy()):  # the smallest node says the most
            node_of[self.graph.nodes[node]] = node
        nodes = node_of[similar[:, 0].numpy()]
        # A class that no report here is labelled with has no words to measure the distance to.
        labels = np.where(
            np.isin(predicted, self.nodes["label"]), predicted, self.nodes["label"][nodes]
        )
        report, word = word_counts(tokens, len(self.space.words)).nonzero()
        asked = pd.DataFrame(
            {"report": report, "label": labels[report], "ids": list(zip(word.tolist()))}
        )
        scored = self.space.score(asked, [RANKING_MASS]).drop(columns="label")
        scored.columns = ["report", "word", "dtm", "contrast"]
        best = scored.sort_values("contrast", ascending=False).groupby("report").head(QUERY_WORDS)
        keywords = {
            index: own.drop(columns="report").to_dict("records")
            for index, own in best.groupby("report")
        }
        return [
            {
                "node": node,
                "similar": similar[i].tolist(),
                "distances": squares[i].sqrt().tolist(),
                "keywords": keywords.get(i, []),
            }
            for i, node in enumerate(nodes.tolist())
        ]


def word_counts(tokens: Tokens, words: int) -> sparse.csr_array:
    """(reports, words), a block at a time to bound the memory."""
    parts = []
    for start in range(0, len(tokens), 8192):
        block = tokens.between(start, start + 8192)
        bags = count_words(block, words)
        parts.append(sparse.csr_array(tuple(bags), (len(block), words), copy=True))
    return sparse.vstack(parts, "csr")
