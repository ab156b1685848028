"""A forest as an ONNX model, to score where Python does not run. It needs the `onnx` extra."""

import json
from math import log
from typing import Any

import numpy as np

from sciforest.core.model import Model
from sciforest.data.encoding import LARGEST
from sciforest.forests.forest import Forest
from sciforest.forests.paths import Paths
from sciforest.reference.tree import c

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'sciforest.export needs onnx. Install it with: pip install "sciforest[onnx]"', name="onnx"
    ) from error

__all__ = ["to_onnx"]


def to_onnx(model: Any) -> ModelProto:
    """A fitted `SCiForest`, `IForest` or `FairCutForest` as an ONNX model with the same scores.

    Its input `X` is float64, rows x columns in training order, with NaN for a gap. Its outputs
    are `anomaly_score` and `is_anomaly`. A model that ONNX cannot express raises `ValueError`.
    """
    fitted = model.fitted() if hasattr(model, "fitted") else model
    paths, forest = _expressible(fitted)
    encoder, g = fitted.encoder, _Graph()
    gaps = g.op("Not", g.op("Equal", "X", "X"))
    X = g.op("Where", gaps, encoder.median, "X")
    for half in encoder.exponent // 2, encoder.exponent - encoder.exponent // 2:
        X = g.op("Mul", X, np.ldexp(1.0, half))  # the whole power of two may overflow
    X = g.op("Clip", g.op("Sub", X, encoder.shift), -LARGEST, LARGEST)

    factors = g.op("Where", gaps, 1 - (1 - encoder.gap_share) / (encoder.n_features + 1), 1.0)
    if paths.discounts.ranged:
        low, high = encoder.reach_bounds
        beyond = g.op("Or", g.op("Less", "X", low), g.op("Greater", "X", high))
        factors = g.op("Where", beyond, 1 / paths.discounts.psi, factors)
    factor = g.op("ReduceProd", factors, axes=[1], keepdims=0)
    lengths = g.op("Mul", _mean_path_lengths(g, forest, X), factor)
    g.op("Exp", g.op("Mul", lengths, -log(2) / c(forest.psi)), output="anomaly_score")
    g.op("Greater", "anomaly_score", fitted.threshold, output="is_anomaly")

    tensor = helper.make_tensor_value_info
    inputs = [tensor("X", TensorProto.DOUBLE, ["rows", encoder.n_features])]
    outputs = [tensor("anomaly_score", TensorProto.DOUBLE, ["rows"])]
    outputs.append(tensor("is_anomaly", TensorProto.BOOL, ["rows"]))
    graph = helper.make_graph(g.nodes, fitted.title, inputs, outputs, g.constants)
    result = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(result, {"columns": json.dumps(encoder.schema.names)})
    return result


def _expressible(model: Any) -> tuple[Paths, Forest]:
    paths = model.scorer if isinstance(model, Model) else None
    if not (isinstance(paths, Paths) and isinstance(paths.trees, Forest)):
        reason = "only SCiForest, IForest and FairCutForest can be exported"
    elif not (schema := model.encoder.schema).all_numbers:
        j = next(j for j, kind in enumerate(schema.kinds) if kind != "number")
        reason = f"{schema.describe(j)} holds {schema.kinds[j]} values, and ONNX gets only numbers"
    elif model.verdicts:
        reason = "it has been taught verdicts; export a model without them"
    elif model.context:
        reason = "it has a time context; fit it with --no-context"
    else:
        return paths, paths.trees
    raise ValueError(f"cannot export this model: {reason}")


def _mean_path_lengths(g: "_Graph", forest: Forest, X: str) -> str:
    """All rows go down all trees together, a level at a time. A leaf leads to itself."""
    roots, is_leaf = np.cumsum(forest.n_nodes) - forest.n_nodes, forest.right < 0
    own = np.arange(len(is_leaf))
    lefts = own + ~is_leaf
    rights = np.where(is_leaf, own, roots.repeat(forest.n_nodes) + forest.right)
    limits = np.where(is_leaf, -1, forest.limit if forest.acceptable_range else np.inf)
    left, right, split, limit = map(g.constant, (lefts, rights, forest.split, limits))
    terms = [
        (g.constant(attributes.astype(np.int64)), g.constant(weights))
        for attributes, weights in zip(forest.attributes.T, forest.weights.T, strict=True)
    ]
    shape = g.op("Concat", g.op("Shape", X, end=1), np.array([len(roots)]), axis=0)
    node, edges, level = g.op("Expand", roots, shape), g.constant(0.0), roots
    while len(level := level[~is_leaf[level]]):
        y = g.constant(0.0)
        for attributes, weights in terms:  # in the reference's order, so that sums round alike
            x = g.op("GatherElements", X, g.op("Gather", attributes, node), axis=1)
            y = g.op("Add", y, g.op("Mul", g.op("Gather", weights, node), x))
        y = g.op("Sub", y, g.op("Gather", split, node))
        counts = g.op("LessOrEqual", g.op("Abs", y), g.op("Gather", limit, node))
        edges = g.op("Add", edges, g.op("Cast", counts, to=TensorProto.DOUBLE))
        children = g.op("Gather", left, node), g.op("Gather", right, node)
        node = g.op("Where", g.op("Less", y, 0.0), *children)
        level = np.append(lefts[level], rights[level])
    heights = forest.unbuilt_heights()[np.cumsum(is_leaf) - 1]
    lengths = g.op("Add", edges, g.op("Gather", heights, node))
    return g.op("Div", g.op("ReduceSum", lengths, np.array([1]), keepdims=0), float(len(roots)))


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def op(self, kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """The name of the result. An input is such a name, or a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = output or f"step{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output
