import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

import sciforest
from sciforest import detectors
from sciforest.core.model_file import ModelFileError
from sciforest.storage.archive import pack, unpack
from tests.api.test_model_files import FILES, array_places, leaves, table

SETTINGS = {
    "KNN": {"n_neighbors": 3},
    "ORCA": {"n_neighbors": 3},
    "ODIN": {"n_neighbors": 3},
    "LOF": {"n_neighbors": 4, "min_neighbors": 3},
    "COF": {"n_neighbors": 3},
    "FastABOD": {"n_neighbors": 4},
    "ABOD": {},
    "KMeansOutlier": {"n_clusters": 2, "init": (0, 9)},
    "LDCOF": {"n_clusters": 2, "random_state": 0},
    "HBOS": {"bins": "dynamic"},
    "RPCA": {"components": "major"},
    "OneClassSVM": {"variant": "eta"},
}
each_detector = pytest.mark.parametrize("name", SETTINGS)


@cache
def fitted(name):
    return getattr(detectors, name)(**SETTINGS[name]).fit(table(24))


@pytest.fixture(scope="module", params=SETTINGS)
def saved(request, tmp_path_factory):
    fitted(request.param).save(path := tmp_path_factory.mktemp("models") / "model.npz")
    return path.read_bytes(), path


@each_detector
def test_round_trip(name, tmp_path):
    fitted(name).save(tmp_path / "model.npz")
    loaded = sciforest.load(tmp_path / "model.npz")
    assert loaded.get_params() == fitted(name).get_params()
    assert_array_equal(loaded.decision_function(table()), fitted(name).decision_function(table()))
    assert (FILES / f"format-1-{name.lower()}.npz").exists()


def test_only_a_detectors_file_imports_the_detectors():
    code = (
        "import sciforest, sys; sciforest.load(sys.argv[1]);"
        "assert 'sciforest.detectors.base' not in sys.modules; sciforest.load(sys.argv[2])"
    )
    files = [FILES / f"format-1-{name}.npz" for name in ("iforest", "lof")]
    subprocess.run([sys.executable, "-c", code, *files], check=True)


def refused_or_harmless(path, header):
    path.write_bytes(pack(header))
    try:
        model = sciforest.load(path)
    except ModelFileError:
        return
    names = getattr(model, "feature_names_in_", table())
    assert np.isfinite(model.anomaly_score(dict(zip(names, table(30).values(), strict=True)))).all()


@settings(max_examples=100)
@given(st.data())
def test_an_edited_array_is_refused_or_harmless(saved, data):
    header = unpack(saved[0])
    holder, name = data.draw(st.sampled_from(array_places(header["model"]["scorer"])))
    array = holder[name]
    if data.draw(st.booleans()):
        value = data.draw(st.sampled_from([np.nan, np.inf, -1, 0, 0.5, 1e-300, 1e14, 1e99, 1e300]))
        array.flat[data.draw(st.integers(0, array.size - 1))] = value
    else:
        shape = data.draw(array_shapes(min_dims=0, max_dims=3, min_side=0))
        others = [array[1:], array[..., 1:], array.T, 0 * array, array.astype(int), np.ones(shape)]
        holder[name] = data.draw(st.sampled_from(others))
    refused_or_harmless(saved[1], header)


def test_every_edited_setting_is_refused_or_harmless(saved):
    header = unpack(saved[0])
    model = header["model"]
    places = [(model, "threshold"), *leaves(model["scorer"]), *leaves(model["settings"])]
    for node, key in places:
        original = node[key]
        for node[key] in None, -1, 0, 23, 2**40, -1.0, 1e300, float("nan"), "os.system", []:
            refused_or_harmless(saved[1], header)
        node[key] = original
