"""`python -m paper_repro.vectors DIR`: the reference's intermediate results, for other ports."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from sciforest.reference import am_c_iforest, attention, tree, xmeans
from sciforest.reference.faircut import faircut, pooled_average
from sciforest.reference.iforest import height_limit, iforest, iforest_node
from sciforest.reference.randomness import RandomStream, tree_stream
from sciforest.reference.sciforest import best_split, plain_average, random_hyperplane, sciforest

Record = dict[str, Any]

SEED, TREES, PSI, Q, TAU, K_MAX, I_MAX = 7, 2, 8, 2, 3, 10, 20
QUERIES = np.array([[1, 1, 1], [10, 1.5, 0.5], [41, 30, 1], [20, 12, 3], [-500, 900, -700]])


class RecordingStream(RandomStream):
    """Keeps its words, as text: a JSON number cannot be trusted with 64 bits."""

    def __init__(self, state: int) -> None:
        super().__init__(state)
        self.words: list[str] = []

    def word(self) -> int:
        self.words.append(str(word := super().word()))
        return word

    def drain(self) -> list[str]:
        words, self.words = self.words, []
        return words


def rows() -> np.ndarray:
    """Three groups of eight rows. NumPy's generators may change between versions; this cannot."""
    stream, corners = RandomStream(1), [(0, 0, 0), (9, 0, 0), (40, 30, 0)] * 8
    return np.array([[(100 * at + stream.below(200)) / 100 for at in row] for row in corners])


def random_vector() -> Record:
    words, uniforms, integers = (RandomStream(SEED) for _ in range(3))
    return {
        "seed": SEED,
        "words": [str(words.word()) for _ in range(4)],
        "uniform": [uniforms.uniform() for _ in range(4)],
        "below_10": [integers.below(10) for _ in range(4)],
        "shuffled_10": list(RandomStream(SEED).shuffled(10)),
        "tree_states": [str(tree_stream(SEED, i).state) for i in range(4)],
    }


def node_record(node: tree.Node) -> Record:
    if isinstance(node, tree.ExNode):
        return {"size": node.size}
    return {"size": node.size, **vars(node.f), "v": node.v, "left": node.left, "right": node.right}


def candidates(X: np.ndarray, method: str, stream: RandomStream) -> Iterator[Record]:
    """The hyperplanes that a node tries, each at its best cut."""
    tau, average = (TAU, plain_average) if method == "sciforest" else (1, pooled_average)
    for _ in range(tau):
        f = random_hyperplane(X, Q, stream)
        gain, f.p = best_split(f(X), average)
        yield {**vars(f), "gain": gain}


def tree_record(T: tree.Tree, index: int, X: np.ndarray, method: str) -> Record:
    """A grown tree, with the draws of each node made again in the order of its growth."""
    stream = RecordingStream(tree_stream(SEED, index).state)
    drawn = tree.subsample(len(X), PSI, stream)
    record: Record = {"words": stream.drain(), "subsample": drawn, "nodes": []}
    reached = {0: (np.array(drawn), 0)}
    for at, node in enumerate(T):
        own, height = reached[at]
        tried = {}
        if isinstance(node, tree.InNode):
            if method == "iforest":
                iforest_node(X[own], height, height_limit(PSI), stream)
            else:
                tried["candidates"] = list(candidates(X[own], method, stream))
            left = node.f(X[own]) < 0
            reached |= {node.left: (own[left], height + 1), node.right: (own[~left], height + 1)}
        record["nodes"].append({"rows": own, "words": stream.drain(), **tried, **node_record(node)})
    return record


def forest_vector(method: str) -> Record:
    X, ranged = rows(), method != "iforest"
    grow, own = {
        "iforest": (iforest, {}),
        "sciforest": (sciforest, {"q": Q, "tau": TAU}),
        "faircut": (faircut, {"q": Q}),
    }[method]
    settings = {"t": TREES, "psi": PSI, **own, "seed": SEED}
    forest = grow(X, **settings)
    expected = np.array([tree.expected_path_length(x, forest, ranged) for x in QUERIES])
    return {
        "settings": settings | {"acceptable_range": ranged},
        "X": X,
        "trees": [tree_record(T, i, X, method) for i, T in enumerate(forest)],
        "queries": QUERIES,
        "path_lengths": [[tree.path_length(x, T, ranged) for T in forest] for x in QUERIES],
        "c_psi": tree.c(PSI),
        "scores": tree.anomaly_score(expected, PSI),
    }


def x_means_vector() -> Record:
    D, steps = rows(), []

    def k_means(C: np.ndarray, start: np.ndarray, I_max: int) -> xmeans.Clusters:
        found = xmeans.k_means(C, start, I_max)
        SSE = float(((C - C.mean(axis=0)) ** 2).sum())
        step = {"rows": [D.tolist().index(x) for x in C.tolist()], "start": start}
        step |= {"labels": found.labels.copy(), "centroids": found.mu, "errors": found.errors}
        if len(start) == 2:
            step["bic_parent"] = xmeans.bic(np.array([len(C)]), SSE, D.shape[1])
            step["bic_children"] = xmeans.bic(found.sizes, found.errors.sum(), D.shape[1])
        steps.append(step)
        return found

    labels, centroids = xmeans.x_means(D, 1, K_MAX, I_MAX, SEED, k_means)
    settings = {"K_min": 1, "K_max": K_MAX, "I_max": I_MAX, "seed": SEED}
    return {"settings": settings, "X": D, "steps": steps, "labels": labels, "centroids": centroids}


def attention_vector() -> Record:
    X = rows()
    settings = {"T": 3, "psi": 6, "K_max": K_MAX, "I_max": I_MAX, "seed": SEED}
    model = am_c_iforest.train(X, **settings)
    homes = xmeans.nearest(QUERIES, np.array([C.mu for C in model.clusters]))
    own = [(x, model.clusters[k]) for x, k in zip(QUERIES, homes, strict=True)]
    scales = model.mean, model.deviation
    distances = [
        attention.key_distances(x, am_c_iforest.standardise(x, *scales), C.forest, C.keys)
        for x, C in own
    ]
    return {
        "settings": settings,
        "X": X,
        "mean": model.mean,
        "deviation": model.deviation,
        "clusters": [
            {
                "centroid": C.mu,
                "seed": str(am_c_iforest.child_seed(SEED, k)),
                "trees": [{"nodes": [node_record(node) for node in T]} for T in C.forest],
                "keys": np.vstack(C.keys),
                "omega": C.omega,
            }
            for k, C in enumerate(model.clusters)
        ],
        "queries": QUERIES,
        "query_clusters": homes,
        "path_lengths": [[tree.path_length(x, T, False) for T in C.forest] for x, C in own],
        "key_distances": distances,
        "attention_weights": [
            attention.attention_weights(d, C.omega)
            for d, (_, C) in zip(distances, own, strict=True)
        ],
        "scores": [am_c_iforest.score(x, model) for x in QUERIES],
    }


def as_json(value: Any, indent: str = "") -> str:
    """JSON with each short or innermost list on one line."""
    flat = json.dumps(value, allow_nan=False, default=np.ndarray.tolist)
    value, inner = json.loads(flat), indent + " "
    if len(flat) <= 200 or not any(mark in flat[1:] for mark in "[{"):
        return flat
    if isinstance(value, dict):
        lines = [f'"{key}": {as_json(item, inner)}' for key, item in value.items()]
    else:
        lines = [as_json(item, inner) for item in value]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{flat[-1]}"


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Write test vectors to DIR, as one JSON file for each algorithm."""
    vectors = {name: forest_vector(name) for name in ("iforest", "sciforest", "faircut")}
    vectors |= {"random": random_vector(), "xmeans": x_means_vector()}
    vectors |= {"am_c_iforest": attention_vector()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, vector in vectors.items():
        (folder / f"{name}.json").write_text(as_json(vector) + "\n", "utf-8", newline="\n")
    click.echo(f"Wrote {len(vectors)} files in {folder}")


if __name__ == "__main__":
    main()
