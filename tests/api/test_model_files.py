import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import sciforest
from sciforest import (
    AMCIForest,
    AMIForest,
    Blend,
    FairCutForest,
    IForest,
    SCiForest,
    StreamingAMCIForest,
)
from sciforest.core.model_file import ModelFileError
from sciforest.methods import METHODS, method_class
from sciforest.storage.archive import pack, unpack
from sciforest.storage.tags import TYPES

FILES = Path(__file__).parents[1] / "files"


def table(n=60):
    i = np.arange(n)
    return {
        "at": np.datetime64("2024-03-01T00") + 5 * i,
        "size": np.where(i % 9, i * 37 % 23 / 7, np.nan),
        "kind": np.array(["a", "b", "a", None, "a", "ü"])[i % 6],
    }


DAMAGED = [
    SCiForest(3, max_samples=12, n_attributes=3, random_state=0),
    Blend(n_estimators=1, max_samples=8, random_state=0),
    StreamingAMCIForest(2, window_size=30, warm_up=9, max_clusters=2, keys="leaf", random_state=0),
]


OLD_DAMAGED = ["format-1-sciforest.npz", "format-1-stream.npz"]


@pytest.fixture(
    scope="module", params=DAMAGED + OLD_DAMAGED, ids=["forest", "blend", "stream", *OLD_DAMAGED]
)
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.npz"
    if isinstance(request.param, str):
        return (FILES / request.param).read_bytes(), path
    request.param.fit(table()).save(path)
    return path.read_bytes(), path


@pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest, Blend])
def test_round_trip_and_the_same_file_from_both_backends(forest, tmp_path):
    for backend in "cython", "python":
        model = (
            forest(n_estimators=3, random_state=0, backend=backend)
            .fit(table())
            .set_threshold(table(), 0.1)
        )
        model.save(tmp_path / backend)
        loaded = sciforest.load(tmp_path / backend, backend=backend)
        assert loaded.get_params() == model.get_params()
        assert_array_equal(loaded.decision_function(table(90)), model.decision_function(table(90)))
        assert_array_equal(loaded.explain(table(90)), model.explain(table(90)))
    assert (tmp_path / "cython").read_bytes() == (tmp_path / "python").read_bytes()


@pytest.mark.parametrize("forest", [AMIForest, AMCIForest, AMCIForest.as_published])
def test_round_trip_with_fitted_attention(forest, tmp_path):
    model = forest(n_estimators=3, random_state=0).fit(table())
    model.fit_attention(table(), np.arange(60) % 9 == 0).save(tmp_path / "model")
    loaded = sciforest.load(tmp_path / "model")
    assert_array_equal(loaded.decision_function(table(90)), model.decision_function(table(90)))


def test_a_stored_stream_carries_on():
    stream = sciforest.load(FILES / "format-1-stream.npz")
    assert np.isfinite(stream.process(table(100))).all()
    assert [refresh.row for refresh in stream.refreshes_] == [9, 18, 30, 60, 90, 120, 150]


@pytest.mark.parametrize("path", sorted(FILES.glob("format-*.npz")), ids=lambda path: path.stem)
def test_stored_files_keep_their_scores(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    assert sciforest.load(path).anomaly_score(table(8)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("path", sorted(FILES.glob("format-1-*.npz")), ids=lambda path: path.stem)
def test_an_old_file_keeps_its_threshold_and_parameters_when_saved_again(path, tmp_path):
    old = unpack(path.read_bytes())["model"]
    sciforest.load(path).save(tmp_path / "again.npz")
    model = sciforest.load(tmp_path / "again.npz")
    assert model.threshold_ == old["state"].get("model_", old)["state"]["threshold_"]
    assert json.loads(json.dumps(model.get_params())).items() >= old["parameters"].items()
    assert_array_equal(model.anomaly_score(table(8)), sciforest.load(path).anomaly_score(table(8)))


def test_the_manual_describes_every_stored_type_and_field():
    for name in (*METHODS, "stream"):
        method_class(name)
    page = (Path(__file__).parents[2] / "docs" / "model-files.md").read_text()
    rows = {line.split("`")[1]: line for line in page.splitlines() if line.startswith("| `")}
    for tag, cls in TYPES.items():
        own = {field.name for field in fields(cls)} & vars(cls).get("__annotations__", {}).keys()
        assert {name for name in own if f"`{name}`" not in rows[tag]} == set(), tag


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.npz"
    path.write_bytes(b"old")
    with pytest.raises(NotFittedError):
        IForest().save(path)

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        IForest(2).fit(table()).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@settings(max_examples=200)
@given(st.data())
def test_any_damage_is_an_error(saved, data):
    content, path = saved
    at = data.draw(st.integers(0, len(content) - 1))
    flipped = bytes([content[at] ^ data.draw(st.integers(1, 255))])
    rest = [b"", content[at + 1 :], flipped + content[at + 1 :], flipped + content[at:]]
    path.write_bytes(content[:at] + data.draw(st.sampled_from(rest)))
    with pytest.raises(ModelFileError):
        sciforest.load(path)


def leaves(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from leaves(child)


def array_places(header):
    return [(node, key) for node, key in leaves(header) if isinstance(node[key], np.ndarray)]


@settings(max_examples=500)
@given(st.data())
def test_a_resealed_edit_is_refused_or_harmless(saved, data):
    content, path = saved
    header = unpack(content)
    holder, name = data.draw(st.sampled_from(array_places(header)))
    array = holder[name]
    edit = data.draw(st.sampled_from(["cell", "cell", "array", "header"]))
    if edit == "cell":
        values = (
            [np.nan, np.inf, -1.0, 0.0] if array.dtype.kind == "f" else [-2, -1, 0, 3, 2**31 - 1]
        )
        array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(st.sampled_from(values))
    elif edit == "array":
        others = [array[1:], array[:0], array[None], array.view(np.uint8), np.array(1.0)]
        holder[name] = data.draw(st.sampled_from(others))
    else:
        places = list(leaves(header))
        node, key = places[data.draw(st.integers(0, len(places) - 1))]
        node[key] = data.draw(st.sampled_from([None, -1, 2**40, "os.system", [], {}, {"array": 0}]))
    path.write_bytes(pack(header))
    try:
        model = sciforest.load(path)
    except ModelFileError:
        return
    names = getattr(model, "feature_names_in_", table())
    rows = dict(zip(names, table().values(), strict=True))
    if getattr(model, "model_", model) is None:  # a stream that has lost its model warms up again
        return
    assert np.isfinite(model.anomaly_score(rows)).all()
    assert model.explain(rows).sum(axis=1) == pytest.approx(1)


def test_a_newer_format_asks_for_an_upgrade(saved):
    content, path = saved
    path.write_bytes(pack(unpack(content) | {"format": 99}))
    with pytest.raises(ModelFileError, match=r"format 99.*upgrade"):
        sciforest.load(path)


def test_pickled_arrays_are_never_opened(tmp_path):
    np.savez(tmp_path / "other.npz", header=np.array([print], object))
    with pytest.raises(ModelFileError, match="not a sciforest model"):
        sciforest.load(tmp_path / "other.npz")
