"""Reduce an atlas to what the report draws: the largest nodes, and common labels' keywords."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale

from demur.topology.keywords import RANKING_MASS
from demur.topology.model_atlas import ModelAtlas
from demur.topology.results import Keyword, MappedWord, Member, Node, TopologyOverview

LABELS, WORDS, NODES, NODE_REPORTS = 12, 12, 1500, 3
MAP_GRID = (9, 36)  # columns and rows; more cells than LABELS * WORDS
SAMPLE, TYPICAL = 200, 0.25  # a node's keyword is in this share of a sample of its reports


def topology_overview(model_atlas: ModelAtlas) -> TopologyOverview:
    model_atlas = model_atlas.quotable()  # a page without text draws this too
    atlas, nodes, keywords = model_atlas.atlas, model_atlas.nodes(), model_atlas.keywords()
    shown = nodes.nlargest(NODES, "size").sort_index()
    commonest = model_atlas.reports["label"].value_counts().index[:LABELS]
    labels = list(dict.fromkeys(model_atlas.classes[label] for label in commonest))
    index = pd.Index(atlas.space.words)
    candidates = model_atlas.keywords("word").groupby("label")["word"]
    by_label = {label: index.get_indexer(words.unique()) for label, words in candidates}
    members = model_atlas.reports[["row", "id"]].to_numpy()

    def node(number: int, figures: dict[str, Any]) -> Node:
        rows, words = atlas.graph.nodes[number], by_label.get(figures["label"], np.zeros(0, int))
        present = atlas.bags[rows[:SAMPLE]][:, words].toarray() > 0
        return Node(
            **figures,
            keywords=index[words[present.mean(0) >= TYPICAL][:WORDS]].tolist(),
            reports=[Member(*each) for each in members[rows[:NODE_REPORTS]]],
        )

    top = keywords[keywords["label"].isin(labels) & (keywords["rank"] <= WORDS)]
    scored = [
        "label",
        "region",
        "kind",
        "rank",
        "word",
        f"dtm_{RANKING_MASS}",
        f"contrast_{RANKING_MASS}",
    ]
    mapped = top.loc[(top["kind"] == "word") & (top["region"] == "accurate"), ["label", "word"]]
    x, y = _flatten(atlas.space.vectors[index.get_indexer(mapped["word"])].cpu().numpy()).T
    edges = shown.index.get_indexer(atlas.graph.edges.ravel()).reshape(-1, 2)
    return TopologyOverview(
        task=model_atlas.task,
        reports=len(model_atlas.reports),
        all_nodes=len(nodes),
        notes=model_atlas.notes(),
        labels=labels,
        nodes=[node(*each) for each in shown.to_dict("index").items()],
        edges=edges[(edges >= 0).all(1)].tolist(),
        keywords=[Keyword(*row) for row in top[scored].itertuples(index=False)],
        map=[MappedWord(*row) for row in mapped.assign(x=x, y=y).itertuples(index=False)],
    )


def _flatten(vectors: np.ndarray) -> np.ndarray:
    """The paper's t-SNE map of keywords, with each moved to a cell of its own."""
    cells = np.indices(MAP_GRID).reshape(2, -1).T / np.subtract(MAP_GRID, 1)
    if len(vectors) < 5 or vectors.shape[1] < 2:
        return cells[: len(vectors)]
    perplexity = min(15, len(vectors) // 3)
    method = TSNE(perplexity=perplexity, metric="cosine", max_iter=500, random_state=0)
    places = minmax_scale(method.fit_transform(vectors))
    return cells[linear_sum_assignment(cdist(places, cells, "sqeuclidean"))[1]]
