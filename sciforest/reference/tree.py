"""What isolation trees share: nodes, path length and score.

Line and equation numbers are those of Liu, Ting and Zhou, "On Detecting Clustered Anomalies
using SCiForest".
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sciforest.reference.randomness import RandomStream, tree_stream


@dataclass
class Hyperplane:
    """Eq. 2, with each c_j / σ(X'_j) multiplied out into one weight."""

    Q: list[int]
    weights: list[float]
    p: float = 0.0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """f(x), for one row or for each row of a matrix."""
        y = np.zeros(x.shape[:-1])
        for j, weight in zip(self.Q, self.weights, strict=True):
            y = y + weight * x[..., j]
        return y - self.p


@dataclass
class ExNode:
    """A leaf."""

    size: int


@dataclass
class InNode:
    """A split. Its acceptable range runs from LowerLimit = -v to UpperLimit = +v."""

    size: int
    f: Hyperplane
    v: float
    centre: list[float]  # the mean of the node's rows along Q; only explanations read it
    left: int = -1
    right: int = -1


Node = InNode | ExNode
Tree = list[Node]  # the root first; `left` and `right` are positions in this list
MakeNode = Callable[[np.ndarray, int, RandomStream], Node]  # (rows, height, stream) -> node


def mean(values: np.ndarray) -> float:
    """The mean, added up from first to last (`np.sum` would add in pairs)."""
    return float(np.cumsum(values)[-1]) / len(values)


def varying_attributes(X: np.ndarray, q: int, stream: RandomStream) -> list[int]:
    """Up to q attributes, drawn without replacement from those that are not constant in X."""
    varying = (j for j in stream.shuffled(X.shape[1]) if X[:, j].min() < X[:, j].max())
    return list(islice(varying, q))


def grow_tree(X: np.ndarray, make_node: MakeNode, stream: RandomStream) -> Tree:
    """The recursion of Algorithm 1, on a list: a tree can be deeper than Python's call stack."""
    T: Tree = []
    pending: list[tuple[np.ndarray, int, InNode | None]] = [(X, 0, None)]
    while pending:
        X, height, right_child_of = pending.pop()
        if right_child_of:
            right_child_of.right = len(T)
        node = make_node(X, height, stream)
        T.append(node)
        if isinstance(node, InNode):
            X_l = X[node.f(X) < 0]  # line 5
            X_r = X[node.f(X) >= 0]  # line 6
            node.left = len(T)
            pending.append((X_r, height + 1, node))  # line 9
            pending.append((X_l, height + 1, None))  # line 8, which is grown first
    return T


def subsample(n: int, psi: int, stream: RandomStream) -> list[int]:
    """ψ of n row numbers, drawn without replacement."""
    return list(islice(stream.shuffled(n), psi))


def grow_forest(X: np.ndarray, t: int, psi: int, make_node: MakeNode, seed: int) -> list[Tree]:
    """The training stage (§4): t trees, each on its own subsample."""
    forest = []
    for index in range(t):
        stream = tree_stream(seed, index)
        forest.append(grow_tree(X[subsample(len(X), psi, stream)], make_node, stream))
    return forest


def c(m: int) -> float:
    """Eq. 1: the mean height of a binary tree over m rows. The paper misprints the last m as n."""
    if m > 2:
        H = math.log(m - 1) + 0.5772156649
        return 2 * H - 2 * (m - 1) / m
    return 1.0 if m == 2 else 0.0


def path(x: np.ndarray, T: Tree) -> Iterator[Node]:
    """The nodes that x passes, from the root to its leaf (Algorithm 2, lines 5 to 9)."""
    node = T[0]
    while isinstance(node, InNode):
        yield node
        node = T[node.right] if node.f(x) >= 0 else T[node.left]
    yield node


def path_length(x: np.ndarray, T: Tree, acceptable_range: bool = True) -> float:
    """Algorithm 2: h(x). The range is closed at both ends, as in §4.3."""
    e = 0
    node = T[0]
    while isinstance(node, InNode):  # line 1
        y = node.f(x)  # line 4
        upper = node.v if acceptable_range else math.inf
        lower = -upper
        if y >= 0:  # line 5
            node, e = T[node.right], e + (1 if y <= upper else 0)  # line 6
        else:  # line 7
            node, e = T[node.left], e + (1 if lower <= y else 0)  # line 8
    return e + c(node.size)  # line 2


def expected_path_length(x: np.ndarray, forest: list[Tree], acceptable_range: bool = True) -> float:
    """E(h(x)), added up in tree order."""
    total = 0.0
    for T in forest:
        total += path_length(x, T, acceptable_range)
    return total / len(forest)


def anomaly_score(expected_h: np.ndarray | float, psi: int) -> np.ndarray:
    """s = 2^(-E(h) / c(ψ)), from Liu, Ting and Zhou, "Isolation Forest"."""
    return np.exp2(expected_h / -c(psi))
