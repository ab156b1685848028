"""Which attributes make a row stand out. Not from any of the papers; the manual derives it."""

import numpy as np

from sciforest.reference.tree import InNode, Tree, path

WITNESS_ONE_IN = 8  # a node with under ψ/8 rows has too noisy a range to judge by
_LARGEST_Z, _LARGEST_TERM = 1e60, 1e150  # so that the powers below stay finite


def deviation(x: np.ndarray, node: InNode, psi: int) -> float:
    """z: how far x projects from the node's centre, in node ranges, times the node's row share."""
    y = middle = 0.0
    for j, weight, centre in zip(node.f.Q, node.f.weights, node.centre, strict=True):
        y += weight * float(x[j])
        middle += weight * centre
    return abs(y - middle) * (node.size / psi / node.v)


def blame(x: np.ndarray, forest: list[Tree]) -> np.ndarray:
    """Each tree gives z⁴ to the attributes of its witness: the node on x's path with largest z."""
    total = np.zeros(len(x))
    for T in forest:
        psi, z, witness = T[0].size, 0.0, None
        for node in path(x, T):
            if not isinstance(node, InNode) or node.size * WITNESS_ONE_IN < psi:
                break
            if deviation(x, node, psi) > z:
                z, witness = deviation(x, node, psi), node
        if witness is None:
            continue
        Q, z = witness.f.Q, min(z, _LARGEST_Z)
        terms = np.minimum(
            abs(np.multiply(witness.f.weights, x[Q] - witness.centre)), _LARGEST_TERM
        )
        if squares := np.cumsum(terms * terms)[-1]:
            total[Q] += (z * z) * (z * z) * (terms * terms / squares)
    return total
