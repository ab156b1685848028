import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from sciforest import datasets
from sciforest.datasets.catalogue import entries


@pytest.mark.real_data
@pytest.mark.parametrize("name", entries())
def test_each_set_matches_the_catalogue(name):
    entry = entries()[name]
    X, y = datasets.load(name)
    assert (X.shape, X.dtype) == ((entry.rows, entry.columns), np.float64)
    assert np.isfinite(X).all()
    assert np.bincount(y).tolist() == [entry.rows - entry.anomalies, entry.anomalies]


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["dermatology", "ionosphere"])
def test_binary_columns_are_dropped(name):
    assert min(len(np.unique(column)) for column in datasets.load(name)[0].T) > 2


@pytest.mark.real_data
def test_missing_ages_become_the_median():
    age = datasets.load("dermatology")[0][:, datasets.feature_names("dermatology").index("age")]
    assert age[:2].tolist() == [55, 8]
    assert age[33:37].tolist() == [35] * 4


@pytest.mark.real_data
def test_wdbc_is_wbc_in_its_original_units():
    everyone = load_breast_cancer().data
    X, y = datasets.load("wdbc")
    scaled = (X - everyone.min(axis=0)) / np.ptp(everyone, axis=0)
    published, labels = datasets.load("wbc")
    gaps = np.abs(scaled[:, None] - published).max(axis=2)
    assert gaps.min(axis=1).max() < 1e-6
    assert labels[gaps.argmin(axis=1)].tolist() == y.tolist()


def test_wdbc_needs_no_file():
    X, y = datasets.load("WDBC")
    assert (X.shape, X.dtype, np.bincount(y).tolist()) == ((377, 30), np.float64, [357, 20])
    assert datasets.feature_names("wdbc")[0] == "mean_radius"
    assert "Wolberg" in datasets.credit("wdbc")


def test_every_column_has_its_own_name():
    for name, entry in entries().items():
        assert len(set(datasets.feature_names(name))) == entry.columns, name
    assert datasets.feature_names("musk")[:2] == ["x0", "x1"]


@pytest.mark.parametrize("function", [datasets.load, datasets.feature_names, datasets.credit])
def test_an_unknown_name_lists_the_known_ones(function):
    with pytest.raises(ValueError, match=r"no data set 'htpp'.*http.*wdbc"):
        function("htpp")


def test_listing_the_sets_imports_no_slow_library():
    code = "import sys, sciforest.datasets as d; d.names(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "sklearn"} & set(modules)
