"""A fit on Dask data gives the single-machine model, or the single-machine error."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from sciforest import AMCIForest, AMIForest, Blend, FairCutForest, IForest, SCiForest
from sciforest.dask import fit
from sciforest.dask.quantile import cut
from sciforest.detectors import KNN

FORESTS = [SCiForest, IForest, FairCutForest, AMIForest, AMCIForest, Blend]


def small(kind=IForest, **settings):
    return kind(n_estimators=4, max_samples=32, random_state=3).set_params(**settings)


def from_parts(*parts):
    return dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)


def split(frame, *starts):
    return from_parts(*(frame.iloc[a:b] for a, b in itertools.pairwise([0, *starts, None])))


@pytest.mark.parametrize("kind", FORESTS)
@pytest.mark.parametrize("contamination", ["auto", 0.037])
@pytest.mark.filterwarnings("ignore:.*tie at the threshold")
def test_arrays(kind, contamination, X, same_fit):
    data = da.from_array(X, ((0, 1, 4000, 0, 4999), (2, 3)))
    same_fit(small(kind, contamination=contamination), data, X)


@pytest.mark.parametrize("kind", FORESTS)
def test_frames(kind, frame, same_fit):
    model = same_fit(small(kind), split(frame, 0, 1, 1100, 1100, 2990), frame)
    assert set(model.feature_kinds_) == {"number", "category", "datetime"}


def test_more_partitions_than_one_merge_takes(frame, same_fit):
    frame = frame[["size", "tied", "logged"]]
    same_fit(small(AMCIForest, contamination=0.1), split(frame, *range(150, 3000, 150)), frame)


def test_unknown_chunk_sizes(X, same_fit):
    data = da.from_array(X, (3000, 2))
    same_fit(small(), data[data[:, 0] > 5], X[X[:, 0] > 5])


@pytest.mark.parametrize("dtype", [np.float32, np.int16, bool, object, str])
def test_array_types(dtype, same_fit):
    X = np.random.default_rng(0).integers(4, size=(300, 2)).astype(dtype)
    same_fit(small(), da.from_array(X, 100), X)


@pytest.mark.parametrize("kind", [SCiForest, AMCIForest])
@pytest.mark.parametrize("n_rows", [3, 100, 1500])
def test_few_rows_and_a_share_of_them(kind, n_rows, X, same_fit):
    same_fit(small(kind, max_samples=0.5), da.from_array(X[:n_rows], (n_rows // 2, 5)), X[:n_rows])


def test_files(frame, same_fit, tmp_path):
    frame = frame.drop(columns=["blank", "code"]).reset_index(drop=True)
    with dask.config.set({"dataframe.convert-string": True}):
        dd.from_pandas(frame, 3, sort=False).to_parquet(tmp_path / "parquet")
        data = dd.read_parquet(tmp_path / "parquet")
        same_fit(small(), data, data.compute())
        frame.drop(columns="late").to_csv(tmp_path / "rows.csv", index=False)
        data = dd.read_csv(tmp_path / "rows.csv", blocksize=100_000)
        same_fit(small(), data, pd.read_csv(tmp_path / "rows.csv"))


@pytest.mark.parametrize(
    "halves",
    [
        ([1, 2, 2], ["x", "2", "y"]),
        (["2024-01-01", "2024-01-02", None], ["soon", "2024-01-02", "never"]),
        ([np.nan] * 3, ["x", "y", "x"]),
        ([None] * 3, ["2024-01-01", "2024-01-05", "2024-01-09"]),
        ([1, 2, 3], [0.5, np.nan, 2]),
        ([pd.NaT] * 3, [pd.NaT] * 3),
    ],
    ids=str,
)
def test_partitions_that_read_a_column_differently(halves, same_fit):
    parts = [pd.DataFrame({"a": half, "b": [1.0, 2, 4]}) for half in halves]
    same_fit(small(), from_parts(*parts), pd.concat(parts))


@pytest.mark.filterwarnings("ignore:.*tie at the threshold")
@pytest.mark.parametrize("seed", range(12))
def test_the_quantile_is_exact(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 41, 20_001]))
    scores = [
        rng.normal(size=n),
        rng.integers(-1, 2, n).astype(float),
        rng.choice([-1, 0, 1], n) * 10 ** rng.uniform(-300, 200, n),
        0.5 + rng.integers(50, size=n) * 2.0**-53,
    ][seed % 4]
    parts = list(map(dask.delayed, np.array_split(scores, 3)))
    for rate in 1e-20, rng.uniform(0, 0.5), 0.5:
        assert cut(parts, n, rate)[0] == np.quantile(scores, 1 - rate)


def test_ties_at_the_threshold_warn_alike(same_fit):
    X = np.ones((500, 2))
    with pytest.warns(UserWarning, match="500 rows tie") as caught:
        same_fit(small(contamination=0.1), da.from_array(X, 200), X)
    local, remote = (str(warning.message) for warning in caught)
    assert local == remote


def with_cells(cells):
    X = np.random.default_rng(0).normal(size=(90, 3))
    for place, value in cells.items():
        X[place] = value
    return X


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("whole", "message"),
    [
        (with_cells({(47, 2): -np.inf, (48, 0): np.inf, (80, 1): np.inf}), "row 47, column '?2"),
        (with_cells({(3, 1): -1.7e308, (80, 1): 1.7e308}), "overflows IForest"),
        (np.ones((2, 3)), "at least 3 rows, got 2"),
        (np.ones((0, 3)), "at least 3 rows, got 0"),
        (np.ones((40, 0)), "0 feature"),
        (np.arange(40).astype(str)[:, None], "numbers as text"),
    ],
)
def test_bad_data_gets_the_same_error_and_leaves_the_old_model(whole, message, as_frame, X):
    data = da.from_array(whole, 5)
    if as_frame:
        whole = pd.DataFrame(whole)
        data = split(whole, *range(5, len(whole), 5))
    with pytest.raises(ValueError, match=message) as local:
        small().fit(whole)
    model = small().fit(X[:50])
    before = dict(vars(model))
    with pytest.raises(ValueError, match=message) as remote:
        fit(model, data)
    assert str(remote.value) == str(local.value)
    assert vars(model) == before


def test_data_that_changes_between_passes_is_refused():
    lengths = itertools.count(50)
    part = dask.delayed(lambda: pd.DataFrame({"a": np.arange(next(lengths))}))()
    with pytest.raises(ValueError, match=r"partition of 50 rows has 51.*persist"):
        fit(small(), dd.from_delayed([part], {"a": int}))


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (KNN(), da.ones((9, 2)), "KNN cannot be fitted on Dask data"),
        (small(backend="python"), da.ones((9, 2)), "would fetch every row"),
        (AMCIForest.as_published(), da.ones((9, 2)), "cluster_rows=None would fetch every row"),
        (Blend([IForest()]), da.ones((9, 2)), "listed detectors would fetch every row"),
        (small(contamination=2), da.ones((9, 2)), "contamination"),
        (small(), np.ones((9, 2)), "expected a Dask array or frame, got ndarray"),
        (small(), da.ones(9), "expected rows x columns"),
        (small(), da.ones((9, 2))[:, da.ones(2) > 0], "number of columns is unknown"),
        (small(), dd.from_pandas(pd.Series([1, 2, 3])), "to_frame"),
    ],
)
def test_what_is_not_supported_says_so(model, data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(model, data)
