"""What the report draws of a survey: the largest nodes, and the commonest labels' keywords."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from demur.topology.survey import Survey

LABELS, WORDS, NODES, NODE_REPORTS = 12, 12, 1500, 3
SAMPLE, TYPICAL = 200, 0.25  # a node's keyword is in this share of a sample of its reports


def findings(survey: Survey) -> dict[str, Any]:
    atlas, nodes, keywords = survey.atlas, survey.nodes(), survey.keywords()
    shown = nodes.nlargest(NODES, "size").sort_index()
    counts = atlas.space.counts.sum(1).numpy()
    commonest = np.argsort(-counts, kind="stable")[:LABELS]
    labels = [survey.classes[label] for label in commonest if counts[label]]
    index = pd.Index(atlas.space.words)
    candidates = survey.keywords("word").groupby("label")["word"]
    by_label = {label: index.get_indexer(words.unique()) for label, words in candidates}

    def details(node: int, label: str) -> dict[str, Any]:
        rows, words = atlas.graph.nodes[node], by_label.get(label, np.zeros(0, int))
        present = atlas.bags[rows[:SAMPLE]][:, words].toarray() > 0
        return {
            "keywords": index[words[present.mean(0) >= TYPICAL][:WORDS]].tolist(),
            "reports": survey.reports.iloc[rows[:NODE_REPORTS]].to_dict("records"),
        }

    top = keywords[keywords["label"].isin(labels) & (keywords["rank"] <= WORDS)]
    mapped = top.loc[(top["kind"] == "word") & (top["region"] == "accurate"), ["label", "word"]]
    x, y = _flatten(atlas.space.vectors[index.get_indexer(mapped["word"])].cpu().numpy()).T
    edges = shown.index.get_indexer(atlas.graph.edges.ravel()).reshape(-1, 2)
    return {
        "task": survey.task,
        "reports": len(survey.reports),
        "all_nodes": len(nodes),
        "notes": survey.notes(),
        "labels": labels,
        "nodes": [node | details(i, node["label"]) for i, node in shown.to_dict("index").items()],
        "edges": edges[(edges >= 0).all(1)],
        "keywords": top.to_dict("records"),
        "map": mapped.assign(x=x, y=y).to_dict("records"),
    }


def _flatten(vectors: np.ndarray) -> np.ndarray:
    """The paper's t-SNE map of keywords."""
    if len(vectors) < 5 or vectors.shape[1] < 2:
        return np.column_stack([np.arange(len(vectors)), np.zeros(len(vectors))])
    perplexity = min(15, len(vectors) // 3)
    method = TSNE(perplexity=perplexity, metric="cosine", max_iter=500, random_state=0)
    return method.fit_transform(vectors)
