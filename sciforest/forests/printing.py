"""A tree as text."""

from sciforest.data.schema import Schema
from sciforest.reference.tree import ExNode, Tree, c


def format_tree(tree: Tree, schema: Schema, max_depth: int) -> str:
    """One line per node; the first child under a split takes the rows that pass its test."""
    columns = schema.names or [f"x{j}" for j in range(len(schema.kinds))]
    sources = schema.sources.tolist()
    names = [
        f"{columns[j]}[{feature - sources.index(j)}]" if schema.coders[j] else columns[j]
        for feature, j in enumerate(sources)
    ]
    lines = []
    pending = [(tree[0], 0)]
    while pending:
        node, depth = pending.pop()
        if isinstance(node, ExNode):
            text = f"leaf, worth {c(node.size):.3g}"
        elif depth >= max_depth:
            text = "..."
        else:
            terms = zip(node.f.Q, node.f.weights, strict=True)
            plane = " + ".join(f"{weight:.4g}*{names[j]}" for j, weight in terms)
            text = f"{plane.replace('+ -', '- ')} < {node.f.p:.4g}, range {node.v:.4g}"
            pending += [(tree[node.right], depth + 1), (tree[node.left], depth + 1)]
        lines.append(f"{'  ' * depth}[n={node.size}] {text}")
    return "\n".join(lines)
