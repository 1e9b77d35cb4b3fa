import numpy as np
import pytest
import torch
from gudhi.point_cloud.dtm import DistanceToMeasure
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from benchmarks.plain_mapper import as_sets, covers, plain_graph
from demur.base import neighbours
from demur.models.mtcnn.device import choose_device
from demur.models.mtcnn.dropout import mean_probabilities
from demur.topology.dtm import dtm
from demur.topology.linkage import cluster_cubes
from demur.topology.mapper import mapper_graph
from demur.topology.stability import lipschitz

DEVICE = choose_device("auto")


def unit_vectors(count, dim=16):
    return torch.nn.functional.normalize(
        torch.randn(count, dim, generator=torch.Generator().manual_seed(count))
    )


@pytest.mark.parametrize(("k", "dim"), [(1, 16), (7, 16), (999, 16), (1, 3)])
def test_nearest_equals_sorting_all_distances(k, dim, monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 1)
    queries, points = unit_vectors(150, dim) * 3, unit_vectors(40, dim).repeat(2, 1)
    squares, rows = (
        part.cpu() for part in neighbours.nearest(queries.to(DEVICE), points.to(DEVICE), k)
    )
    plain = cdist(queries, points, "sqeuclidean")
    np.testing.assert_allclose(squares, np.sort(plain)[:, :k], atol=1e-4)
    np.testing.assert_allclose(squares, np.take_along_axis(plain, rows.numpy(), 1), atol=1e-4)


def test_approximate_search_keeps_exact_copies(monkeypatch):
    points = unit_vectors(300, 4).repeat(3, 1)
    expected, _ = neighbours.nearest(points[:300], points, 5)
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM", 100)
    squares, rows = neighbours.nearest(points[:300], points, 5)
    assert rows[:, :3].sort().values.tolist() == [[i, i + 300, i + 600] for i in range(300)]
    assert torch.isclose(squares, expected, atol=1e-4).float().mean() > 0.98


def test_dtm_is_the_square_of_gudhis_on_the_expanded_multiset():
    points, masses = unit_vectors(60), (0.05, 0.1, 0.25)
    counts = torch.from_numpy(
        np.random.default_rng(0).multinomial(400, 1 / np.arange(1, 61) / 4.68, 2)
    )
    ours = dtm(points.to(DEVICE), points.to(DEVICE), counts, masses)
    for multiset, count in enumerate(counts):
        expanded = points.repeat_interleave(count, 0).double().numpy()
        for column, mass in enumerate(masses):
            theirs = DistanceToMeasure(round(400 * mass), implementation="sklearn").fit(expanded)
            np.testing.assert_allclose(
                ours[multiset, :, column], theirs.transform(points.double().numpy()) ** 2, atol=1e-5
            )


def test_dtm_splits_a_count_and_leaves_an_empty_multiset_undefined():
    points = torch.tensor([[0.0], [2.0]])
    values = dtm(points[:1], points, torch.tensor([[1, 3], [0, 0]]), [0.4])
    np.testing.assert_allclose(values.ravel(), [4 * 0.15 / 0.4, np.nan])


def labelled_cloud(count, classes=3):
    rng = np.random.default_rng(0)
    true = rng.integers(classes, size=count)
    return (
        rng.normal(size=(count, 3)) + true[:, None],
        true,
        np.where(rng.random(count) < 0.1, 0, true),
    )


def test_mapper_gives_plain_kmappers_graph_under_the_same_cover():
    points, true, predicted = labelled_cloud(500)
    ours, plain = covers(points, 3, 4)
    graph = mapper_graph(points, points, true, predicted, scale=(0.7, ours))
    assert len(graph.edges) > 100
    assert as_sets(graph) == plain_graph(points, points, true, predicted, 0.7, plain)


@pytest.mark.parametrize(("seed", "delta"), [(0, 0.0), (1, 1.0), (2, 1.5), (3, 2.9), (4, 99.0)])
def test_single_linkage_equals_the_components_of_all_close_pairs(seed, delta):
    points = np.random.default_rng(seed).integers((4, 30, 9), size=(200, 3)).astype(float)
    everywhere = np.array([[-np.inf]]), np.array([[np.inf]])
    members, offsets = cluster_cubes(points, points[:, :1], *everywhere, delta)
    count, plain = connected_components(cdist(points, points) <= delta)
    assert sorted(rows.tolist() for rows in np.split(members, offsets[1:-1])) == sorted(
        np.flatnonzero(plain == part).tolist() for part in range(count)
    )


def test_estimated_scales_find_the_loop_in_a_circle():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 2000)
    points, zeros = np.column_stack([np.cos(angles), np.sin(angles)]), np.zeros(2000, int)
    graph = mapper_graph(points, points[:, :1], zeros, zeros)
    assert len(graph.nodes) == len(graph.edges) > 4


@pytest.mark.parametrize(
    "spread", [(1, 1, 1), (1, 0, 1), (0, 0, 0)], ids=["spread", "constant lens", "identical"]
)
def test_nodes_are_pure_and_no_report_is_lost(spread):
    points, true, predicted = labelled_cloud(400)
    points, true[0] = points * spread + 1000.1, 9
    graph = mapper_graph(points, points, true, predicted)
    assert set(np.concatenate(graph.nodes)) == set(range(400))
    assert all(len(set(true[rows])) == 1 for rows in graph.nodes)
    assert any(spread) or len(graph.nodes) == len(set(zip(true, predicted, strict=True)))


def test_monte_carlo_dropout_equals_running_dropout(monkeypatch):
    monkeypatch.setattr("demur.models.mtcnn.dropout.SAMPLES", 2000)
    torch.manual_seed(0)
    features, head, bias = torch.rand(5, 12), torch.randn(3, 12), torch.randn(3)
    plain = (
        (torch.nn.functional.dropout(features.expand(20_000, 5, 12), 0.5) @ head.T + bias)
        .softmax(2)
        .mean(0)
    )
    np.testing.assert_allclose(mean_probabilities(features, head, bias, 0.5), plain, atol=0.03)


def test_the_lipschitz_constant_ignores_scale_and_other_labels():
    inputs, labels = unit_vectors(20).numpy(), np.arange(20) % 2
    np.testing.assert_allclose(lipschitz(inputs, 50 * inputs, labels), 1)
    np.testing.assert_allclose(lipschitz(inputs, np.eye(2)[labels], labels), 0)
