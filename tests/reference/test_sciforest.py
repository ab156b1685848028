import ast
import math
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sciforest import reference
from sciforest.reference.iforest import iforest
from sciforest.reference.randomness import RandomStream
from sciforest.reference.sciforest import (
    best_split,
    random_hyperplane,
    running_sigma,
    sciforest,
    sciforest_node,
    sd_gain,
)
from sciforest.reference.tree import (
    ExNode,
    Hyperplane,
    InNode,
    anomaly_score,
    c,
    expected_path_length,
    grow_forest,
    grow_tree,
    path,
    path_length,
)

NORMAL = np.random.default_rng(0).normal(size=(64, 4))


def test_reference_imports_only_numpy_and_the_standard_library():
    imported = set()
    for source in Path(reference.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    outside = {name.split(".")[0] for name in imported if not name.startswith(reference.__name__)}
    assert outside - sys.stdlib_module_names == {"numpy"}


def test_stream_gives_splitmix64s_published_words():
    stream = RandomStream(1234567)
    assert [stream.word(), stream.word()] == [6457827717110365317, 3203168211198807973]


def test_shuffle_is_uniform():
    stream = RandomStream(0)
    orders = [tuple(stream.shuffled(3)) for _ in range(6000)]
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(distinct) == [0, 1, 2]).all()
    assert counts == pytest.approx([1000] * 6, rel=0.1)


def test_equation_1():
    assert [c(0), c(1), c(2)] == [0, 0, 1]
    assert c(256) == pytest.approx(10.2447709201)


def test_equation_2_scales_each_attribute_by_its_sigma():
    units = np.array([1, 1e3, 1e-3, 7])
    f = random_hyperplane(NORMAL * units, 3, RandomStream(1))
    assert len(set(f.Q)) == 3
    assert np.abs(f.weights * (NORMAL * units).std(axis=0)[f.Q]).max() <= 1
    np.testing.assert_allclose(
        f(NORMAL * units), random_hyperplane(NORMAL, 3, RandomStream(1))(NORMAL)
    )


def test_equation_2_skips_constant_attributes():
    assert sorted(random_hyperplane(NORMAL * [0, 1, 0, 1], 3, RandomStream(0)).Q) == [1, 3]


def test_equation_3_by_hand():
    gain = sd_gain(np.array([0.0, 2.0]), np.array([10.0]))
    assert gain == pytest.approx(1 - 0.5 / math.sqrt(56 / 3))


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=40).filter(lambda Y: len(set(Y)) > 1))
def test_one_pass_scan_finds_the_maximum_of_equation_3(values):
    Y = np.array(values) / 7
    gain, p = best_split(Y)
    assert gain == pytest.approx(max(sd_gain(Y[cut > Y], Y[cut <= Y]) for cut in np.unique(Y)[1:]))
    assert gain == pytest.approx(sd_gain(Y[p > Y], Y[p <= Y]))


def test_one_pass_sigma_survives_an_offset():
    assert running_sigma([1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16])[-1] == pytest.approx(22.5**0.5)


def test_split_point_between_neighbouring_floats():
    above = np.nextafter(1.0, 2)
    assert best_split(np.array([1.0, 1.0, above]))[1] == above


def test_lowest_of_equal_cuts_wins():
    assert best_split(np.array([-1.0, 0.0, 1.0]))[1] == -0.5


def test_algorithm_1_stops_at_two_rows_and_at_identical_rows():
    assert sciforest_node(NORMAL[:2], 2, 10, RandomStream(0)) == ExNode(2)
    assert sciforest_node(np.ones((9, 2)), 2, 10, RandomStream(0)) == ExNode(9)


def test_algorithm_1_keeps_the_best_of_tau_hyperplanes():
    stream = RandomStream(0)
    candidates = [random_hyperplane(NORMAL, 2, stream) for _ in range(10)]
    gain, p, best = max((*best_split(f(NORMAL)), i) for i, f in enumerate(candidates))
    root = sciforest_node(NORMAL, 2, 10, RandomStream(0))
    assert root.f == Hyperplane(candidates[best].Q, candidates[best].weights, p)
    Y = root.f(NORMAL)
    assert sd_gain(Y[Y < 0], Y[Y >= 0]) == pytest.approx(gain)


def test_algorithm_1_by_hand():
    (T,) = sciforest(np.c_[[0.0, 1, 3, 4, 12, 13]], t=1, q=1)
    splits = [node for node in T if isinstance(node, InNode)]
    in_units = [(n.size, n.f.p / n.f.weights[0], n.v / abs(n.f.weights[0])) for n in splits]
    np.testing.assert_allclose(in_units, [(6, 8, 13), (4, 2, 4)])
    assert [sorted([T[n.left].size, T[n.right].size]) for n in splits] == [[2, 4], [2, 2]]


def test_each_tree_draws_its_own_subsample_without_replacement():
    drawn = []

    def record(X, height, stream):
        drawn.append(frozenset(X[:, 0]))
        return ExNode(len(X))

    grow_forest(NORMAL, 5, 40, record, seed=0)
    assert [len(rows) for rows in set(drawn)] == [40] * 5


def test_algorithm_1_splits_off_a_cluster_first():
    X = np.vstack([NORMAL, NORMAL[:6] / 10 + 20])
    root = sciforest_node(X, 2, 10, RandomStream(0))
    sides = root.f(X) >= 0
    assert (sides[:64] != sides[64]).all() and (sides[64:] == sides[64]).all()
    assert root.v == pytest.approx(np.ptp(root.f(X)))


def test_algorithm_1_divides_every_row_and_never_penalises_its_own():
    for T in sciforest(NORMAL, t=5):
        assert sum(node.size for node in T if isinstance(node, ExNode)) == 64
        for x in NORMAL:
            *inner, leaf = path(x, T)
            assert leaf.size <= 2
            assert path_length(x, T) == len(inner) + c(leaf.size)


def test_growing_needs_no_call_stack():
    def peel(X, height, stream):
        return InNode(len(X), Hyperplane([0], [1.0], X[-1, 0]), 1, [0]) if len(X) > 1 else ExNode(1)

    T = grow_tree(np.arange(3000.0)[:, None], peel, RandomStream(0))
    assert path_length(np.zeros(1), T, acceptable_range=False) == 2999


@pytest.mark.parametrize(
    ("x", "length"), [(4.9, 1), (5, 2), (8, 2), (8.1, 1), (2, 1), (1.9, 0)], ids=str
)
def test_algorithm_2(x, length):
    T = [InNode(3, Hyperplane([0], [1.0], 5.0), 3.0, [5.0], left=1, right=2), ExNode(1), ExNode(2)]
    assert path_length(np.array([x]), T) == length


def test_expected_path_length_is_the_mean_over_trees():
    forest = [[ExNode(1)], [ExNode(2)], [ExNode(256)]]
    assert expected_path_length(np.zeros(1), forest) == pytest.approx(11.2447709201 / 3)


def test_score():
    assert anomaly_score(np.array([0, c(256), 2 * c(256)]), 256).tolist() == [1, 0.5, 0.25]


def test_iforest_cuts_one_attribute_and_keeps_its_height_limit():
    forest = iforest(NORMAL, t=10)
    assert max(len(list(path(x, T))) - 1 for T in forest for x in NORMAL) == 6
    for root, *_ in forest:
        (j,) = root.f.Q
        assert NORMAL[:, j].min() < root.f.p <= NORMAL[:, j].max()
