"""The committed test vectors are current, and both backends give what they hold."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from paper_repro import vectors
from sciforest import AMCIForest, FairCutForest, IForest, SCiForest, XMeans, backends
from sciforest.reference.randomness import RandomStream, tree_stream

FOLDER = Path(__file__).parents[2] / "docs" / "vectors"
both_backends = pytest.mark.parametrize("backend", ["python", "cython"])


def read(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def assert_nodes(tree, nodes):
    for node, expected in zip(tree, nodes, strict=True):
        growth = "rows", "words", "candidates"
        assert vectors.node_record(node) == {k: v for k, v in expected.items() if k not in growth}


def test_the_command_writes_the_committed_files(tmp_path):
    assert CliRunner().invoke(vectors.main, [str(tmp_path / "new")]).exit_code == 0
    names = sorted(path.name for path in (tmp_path / "new").iterdir())
    assert names == sorted(path.name for path in FOLDER.iterdir())
    for name in names:
        # The last digits of exp, log and matrix products depend on the machine.
        new = (tmp_path / "new" / name).read_text()
        close = json.loads(new, parse_float=lambda text: pytest.approx(float(text), rel=1e-10))
        assert read(name.removesuffix(".json")) == close
        assert f"<vectors/{name}>" in FOLDER.with_suffix(".md").read_text(encoding="utf-8")


@both_backends
@pytest.mark.parametrize("name", ["iforest", "sciforest", "faircut"])
def test_forests(name, backend):
    vector = read(name)
    settings, queries = vector["settings"], np.array(vector["queries"])
    names = {"t": "n_estimators", "psi": "max_samples", "seed": "random_state"}
    names |= {"q": "n_attributes", "tau": "n_hyperplanes"}
    model = {"iforest": IForest, "sciforest": SCiForest, "faircut": FairCutForest}[name]()
    assert settings.pop("acceptable_range") == (name != "iforest")
    model.set_params(backend=backend, **{names.get(k, k): v for k, v in settings.items()})
    model.fit(np.array(vector["X"]))
    for index, tree in enumerate(vector["trees"]):
        assert_nodes(model.tree(index), tree["nodes"])
        words = tree["words"] + [word for node in tree["nodes"] for word in node["words"]]
        stream = tree_stream(settings["seed"], index)
        assert words == [str(stream.word()) for _ in words]
    assert_allclose(model.path_lengths(queries), vector["path_lengths"], rtol=1e-14)
    assert_allclose(model.anomaly_score(queries), vector["scores"], rtol=1e-14)


@pytest.mark.parametrize("name", ["sciforest", "faircut"])
def test_each_gain_follows_from_its_definition_and_the_best_wins(name):
    vector = read(name)
    splits = [node for tree in vector["trees"] for node in tree["nodes"] if "Q" in node]
    assert len(splits) > 5
    for node in splits:
        X = np.array(vector["X"])[node["rows"]]
        assert len(node["candidates"]) == vector["settings"].get("tau", 1)
        for f in node["candidates"]:
            Y = X[:, f["Q"]] @ f["weights"]
            sides = Y[f["p"] > Y], Y[f["p"] <= Y]
            shares = [len(side) for side in sides] if name == "faircut" else None
            average = np.average([side.std() for side in sides], weights=shares)
            assert f["gain"] == pytest.approx(1 - average / Y.std(), rel=1e-10)
        best = max(node["candidates"], key=lambda f: f["gain"])
        assert all(best[key] == node[key] for key in ("Q", "weights", "p"))


@both_backends
def test_x_means(backend):
    vector = read("xmeans")
    X, settings = np.array(vector["X"]), vector["settings"]
    for step in vector["steps"]:
        start = np.array(step["start"])
        found = backends.named(backend).k_means(X[step["rows"]], start, settings["I_max"])
        assert_array_equal(found.labels, step["labels"])
        assert_array_equal(found.mu, step["centroids"])
        assert_allclose(found.errors, step["errors"], rtol=1e-14)
    model = XMeans.as_published(max_clusters=settings["K_max"], backend=backend).fit(X)
    assert_array_equal(model.labels_, vector["labels"])
    assert_allclose(model.cluster_centers_, vector["centroids"], rtol=1e-10)
    accepted = [step["bic_children"] > step["bic_parent"] for step in vector["steps"][1:]]
    assert 0 < sum(accepted) == model.n_clusters_ - 1 < len(accepted)


@both_backends
def test_attention(backend):
    vector = read("am_c_iforest")
    settings, queries = vector["settings"], np.array(vector["queries"])
    model = AMCIForest.as_published(
        n_estimators=settings["T"],
        max_samples=settings["psi"],
        max_clusters=settings["K_max"],
        random_state=settings["seed"],
        backend=backend,
    ).fit(np.array(vector["X"]))
    for part, cluster in zip(model._trees.forests, vector["clusters"], strict=True):
        for tree, expected in zip(part.forest.trees, cluster["trees"], strict=True):
            assert_nodes(tree, expected["nodes"])
        assert_allclose(part.keys, cluster["keys"], rtol=1e-10)
        assert part.omega == pytest.approx(cluster["omega"], rel=1e-10)
    assert_array_equal(model.cluster_of(queries), vector["query_clusters"])
    assert_allclose(model.path_lengths(queries), vector["path_lengths"], rtol=1e-14)
    assert_allclose(model.attention_weights(queries), vector["attention_weights"], rtol=1e-10)
    assert_allclose(model.anomaly_score(queries), vector["scores"], rtol=1e-10)


def test_random_draws_follow_from_the_words():
    vector = read("random")
    stream, words = RandomStream(vector["seed"]), [int(word) for word in vector["words"]]
    assert words == [stream.word() for _ in range(4)]
    assert vector["uniform"] == [(word >> 11) / 2**53 for word in words]
    assert vector["below_10"] == [word % 10 for word in words]
