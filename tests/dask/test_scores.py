"""Lazy scores and explanations."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from sciforest import AMCIForest, Blend, IForest, SCiForest
from sciforest.dask import anomaly_score, explain, fit
from sciforest.detectors import KNN

BOTH = pytest.mark.parametrize("lazily", [anomaly_score, explain])


@BOTH
@pytest.mark.parametrize("kind", [SCiForest, AMCIForest, Blend])
def test_arrays(lazily, kind, X):
    model = kind(n_estimators=4, random_state=0).fit(X)
    expected = getattr(model, lazily.__name__)(X)
    data = da.from_array(X, ((0, 1, 4000, 4999), (2, 3)))
    result = lazily(model, data)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(result.compute(), expected)
    np.testing.assert_array_equal(result[4100:4110].compute(), expected[4100:4110])
    filtered = lazily(model, data[data[:, 0] > 5])
    np.testing.assert_array_equal(filtered.compute(), expected[X[:, 0] > 5])


def test_frames_keep_their_index(frame):
    model = SCiForest(4, random_state=0).fit(frame)
    data = dd.from_pandas(frame[frame.columns[::-1]], 4, sort=False)
    data, frame = data[data.tied != "m"], frame[frame.tied != "m"]
    data = dd.concat([data, data[data.constant < 0]])  # with empty partitions
    scores = pd.Series(model.anomaly_score(frame), frame.index, name="anomaly_score")
    pd.testing.assert_series_equal(anomaly_score(model, data).compute(), scores, check_exact=True)
    shares = pd.DataFrame(model.explain(frame), frame.index, frame.columns)
    pd.testing.assert_frame_equal(explain(model, data).compute(), shares, check_exact=True)


def test_scores_join_their_frame(X):
    frame = pd.DataFrame(X[:100], index=np.arange(100) // 7)
    model, data = IForest(4).fit(X), dd.from_pandas(frame, 3)
    scored = data.assign(score=anomaly_score(model, data))
    np.testing.assert_array_equal(scored.score.compute(), model.anomaly_score(frame))
    np.testing.assert_array_equal(explain(model, data)[3].compute(), model.explain(frame)[:, 3])


@BOTH
def test_only_the_partitions_asked_for_are_read(lazily, X):
    read = []

    def part(i):
        read.append(i)
        return pd.DataFrame(X[:5])

    model, data = IForest(4).fit(X), dd.from_map(part, range(4), meta=pd.DataFrame(X[:0]))
    of_frame, of_array = lazily(model, data), lazily(model, data.to_dask_array())
    assert read == []
    of_frame.partitions[2].compute()
    of_array.blocks[1].compute()
    assert read == [2, 1]


@BOTH
@pytest.mark.parametrize("wrap", [da.from_array, lambda X: dd.from_pandas(pd.DataFrame(X))])
def test_a_refit_leaves_a_lazy_result_alone(lazily, wrap, X):
    X = X[:200]
    model, data = IForest(4, random_state=0).fit(X), wrap(X)
    first, old = lazily(model, data), getattr(model, lazily.__name__)(X)
    fit(model.set_params(random_state=1), data)
    second, new = lazily(model, data), getattr(model, lazily.__name__)(X)
    model.fit(X[:, :2])
    assert not np.array_equal(old, new)
    np.testing.assert_array_equal(dask.compute(first, second), [old, new])


def test_an_infinity_is_placed(X):
    model, X = IForest(4).fit(X), X[:90].copy()
    X[47, 3] = np.inf
    array = da.from_array(X, (20, 2))
    frame = dd.from_pandas(pd.DataFrame(X, index=np.arange(1000, 1090)), chunksize=20)
    for data, row in [
        (array, "47"),
        (array[array[:, 2] == 7], "7 of chunk 2"),
        (frame, r"7 of partition 2 \(index 1047\)"),
    ]:
        with pytest.raises(ValueError, match=f"row {row}, column '?3'? is inf"):
            anomaly_score(model, data).compute()


def test_other_detectors_score_too(X):
    model, data = KNN().fit(X[:100]), da.from_array(X[:300], 100)
    np.testing.assert_array_equal(anomaly_score(model, data), model.anomaly_score(X[:300]))


def test_mistakes_show_before_anything_is_computed(frame):
    model, data = IForest(4).fit(frame), dd.from_pandas(frame, sort=False)
    with pytest.raises(NotFittedError):
        anomaly_score(IForest(), data)
    with pytest.raises(ValueError, match=r"missing: \['word'\]"):
        explain(model, data.drop(columns="word"))
    with pytest.raises(ValueError, match="X has 2 features"):
        anomaly_score(model, da.ones((9, 2)))
    with pytest.raises(TypeError, match="does not support list"):
        anomaly_score([], data)


def test_filtering_after_set_index(X):
    frame = pd.DataFrame(X[:300]).add_prefix("x")
    model = IForest(random_state=0).fit(frame)
    data = dd.from_pandas(frame.assign(i=np.arange(300)[::-1]), npartitions=3).set_index("i")
    kept = data[anomaly_score(model, data) > model.threshold_].compute()
    assert sorted(299 - kept.index) == np.flatnonzero(model.predict(frame) == -1).tolist()
