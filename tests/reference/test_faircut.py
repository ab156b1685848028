import numpy as np
import pytest

from sciforest.reference.faircut import faircut, pooled_average
from sciforest.reference.sciforest import best_split
from sciforest.reference.tree import ExNode


@pytest.mark.parametrize("seed", range(10))
def test_the_scan_finds_the_highest_pooled_gain(seed):
    Y = np.sort(np.random.default_rng(seed).lognormal(size=40))
    gains = [1 - (i * Y[:i].std() + (40 - i) * Y[i:].std()) / (40 * Y.std()) for i in range(1, 40)]
    gain, p = best_split(Y[::-1], pooled_average)
    assert gain == pytest.approx(max(gains))
    assert np.sum(p > Y) == np.argmax(gains) + 1


def test_it_divides_groups_where_sciforest_peels_off_a_row():
    Y = np.append(np.arange(20.0), 24)
    assert best_split(Y)[1] == 21.5
    assert 8 < best_split(Y, pooled_average)[1] < 14


def test_only_identical_rows_share_a_leaf():
    X = np.random.default_rng(0).normal(size=(30, 3))
    (T,) = faircut(np.vstack([X, X[:1], X[:1]]), t=1)
    assert sorted(node.size for node in T if isinstance(node, ExNode)) == [1] * 29 + [3]
