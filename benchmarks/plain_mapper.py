"""kmapper as it is usually called, over the paper's five-column lens: the reference for ours."""

import kmapper
import numpy as np
from sklearn.cluster import DBSCAN

from demur.topology.scales import GAIN


def covers(lens, classes, intervals):
    """The same cover twice: over the continuous lenses, and with a cube for each class in front."""
    limits = np.column_stack([lens.min(0), lens.max(0)])
    whole = np.vstack([[[-0.5, classes - 0.5]] * 2, limits])
    plain = kmapper.Cover([classes] * 2 + [intervals] * 3, [0.01] * 2 + [GAIN] * 3, whole)
    return kmapper.Cover(intervals, GAIN, limits), plain


def plain_graph(points, lens, true, predicted, delta, cover):
    """Nodes as sets of rows, and edges as pairs of those."""
    single_linkage = DBSCAN(eps=delta, min_samples=1)
    graph = kmapper.KeplerMapper().map(
        np.column_stack([true, predicted, lens]),
        points,
        single_linkage,
        cover,
        remove_duplicate_nodes=True,
    )
    nodes = {name: frozenset(rows) for name, rows in graph["nodes"].items()}
    edges = {
        frozenset([nodes[a], nodes[b]]) for a, others in graph["links"].items() for b in others
    }
    return set(nodes.values()), edges


def as_sets(graph):
    nodes = [frozenset(rows.tolist()) for rows in graph.nodes]
    return set(nodes), {frozenset([nodes[a], nodes[b]]) for a, b in graph.edges}
