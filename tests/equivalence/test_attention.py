"""`exp` is not exactly rounded, so attention agrees to 1e-10; everything before it is exact."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sciforest import AMCIForest, AMIForest, StreamingAMCIForest, XMeans
from sciforest._kernels import load
from sciforest.reference import am_c_iforest, xmeans
from tests.equivalence.test_forests import tables, twins

shared = {
    "n_estimators": st.integers(1, 3),
    "max_samples": st.integers(3, 30),
    "keys": st.sampled_from(["tree", "leaf"]),
    "trees": st.sampled_from(["iforest", "sciforest"]),
    "random_state": st.integers(0, 2**64 - 1),
}
models = st.one_of(
    st.builds(AMIForest, **shared),
    st.builds(AMCIForest, max_clusters=st.integers(1, 4), **shared),
    st.builds(AMCIForest.as_published, **shared),
)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 90), st.integers(1, 9), st.integers(1, 6))
def test_k_means(seed, n, d, K):
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(n, d)).round(seed % 3)  # rounding makes ties
    mu = rng.normal(size=(K, d)).round(seed % 2)
    assert_array_equal(load().nearest(D, mu), xmeans.nearest(D, mu))
    compiled = load().k_means(D, mu, 1 + seed % 7)
    for ours, expected in zip(compiled, xmeans.k_means(D, mu, 1 + seed % 7), strict=True):
        assert_array_equal(ours, expected)


@pytest.mark.parametrize("model", [XMeans(max_clusters=6), XMeans.as_published()], ids=str)
def test_x_means(model):
    X = np.random.default_rng(0).lognormal(size=(300, 3))
    compiled, readable = twins(model, X)
    assert compiled.n_clusters_ > 2
    assert_array_equal(compiled.cluster_centers_, readable.cluster_centers_)


@settings(max_examples=35)
@given(models, tables())
def test_same_keys_weights_and_scores(model, X):
    compiled, readable = twins(model, X)
    for ours, expected in zip(
        compiled.model_.scorer.trees.forests, readable.model_.scorer.trees.forests, strict=True
    ):
        assert_array_equal(ours.keys, expected.keys)
        assert ours.omega == expected.omega
    new = np.vstack([X[:25], -3 * X[:15]])
    assert_array_equal(compiled.path_lengths(new), readable.path_lengths(new))
    assert_array_equal(compiled.attention_weights(new), readable.attention_weights(new))
    assert_array_equal(compiled.explain(new), readable.explain(new))
    scores = compiled.anomaly_score(new)
    assert_allclose(scores, readable.anomaly_score(new), rtol=1e-10)
    assert_array_equal([compiled.anomaly_score(x[None])[0] for x in new], scores)


def test_fitted_mixtures():
    X = np.random.default_rng(0).lognormal(size=(600, 3))
    model = AMCIForest(5, random_state=0, n_jobs=2).fit(X).fit_attention(X, X[:, 0] > 4)
    assert all(part.epsilon > 0 for part in model.model_.scorer.trees.forests[-1:])
    scores = model.anomaly_score(np.tile(X, (5, 1)))[-60:]
    assert_allclose(scores, model.set_params(backend="python").anomaly_score(X[-60:]), rtol=1e-10)


@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**64 - 1),
    d=st.integers(1, 9),
    groups=st.integers(1, 4),
    decimals=st.sampled_from([0, 12]),
    schedule=st.tuples(st.integers(8, 40), st.integers(1, 50), st.integers(1, 60)),
    forest=st.tuples(st.integers(1, 3), st.integers(3, 45), st.integers(1, 5)),
    backend=st.sampled_from(["cython", "python"]),
)
def test_any_published_stream_is_algorithm_x(seed, d, groups, decimals, schedule, forest, backend):
    (W, r, R), (T, psi, K_max), rng = schedule, forest, np.random.default_rng(seed)
    r = min(r, W)
    R = min(R, 3 * r)  # so that five strides hold a refresh
    n = W + 5 * r + 1
    S = rng.normal(size=(n, d)) + rng.normal(0, 9, (groups, d))[rng.integers(groups, size=n)]
    S = (S + np.arange(n)[:, None] / 20).round(decimals)  # drift, and whole numbers that tie
    stream = StreamingAMCIForest.as_published(
        n_estimators=T, max_samples=psi, max_clusters=K_max, random_state=seed, backend=backend
    ).set_params(window_size=W, stride=r, refresh_interval=R)
    whole, seen = clone(stream).process(S), 0
    assert_array_equal(np.isnan(whole), np.arange(n) < W)
    for t, scores in am_c_iforest.algorithm_x(S, W, r, T, psi, R, K_max, seed=seed):
        for batch in np.split(S[seen:t], np.unique(rng.integers(0, t - seen, 2))):
            if len(batch):
                stream.partial_fit(batch)
        assert_allclose(stream.anomaly_score(S[t - W : t]), scores, rtol=1e-10)
        assert_allclose(whole[t : t + r], stream.anomaly_score(S[t : t + r]), rtol=1e-10)
        seen = t
    assert len(stream.refreshes_) > 1


def test_published_stream_is_algorithm_x():
    S = np.random.default_rng(0).normal(size=(200, 2)) + np.arange(200)[:, None] % 2 * 9
    stream = StreamingAMCIForest.as_published(
        n_estimators=3, max_samples=16, window_size=50, stride=20, refresh_interval=30
    ).set_params(random_state=7)
    whole, seen = clone(stream).process(S), 0
    assert np.isnan(whole).sum() == 50
    for t, scores in am_c_iforest.algorithm_x(S, W=50, r=20, T=3, psi=16, R=30, seed=7):
        stream.partial_fit(S[seen:t])
        assert_allclose(stream.anomaly_score(S[t - 50 : t]), scores, rtol=1e-10)
        assert whole[t] == stream.anomaly_score(S[t : t + 1])[0]
        seen = t
    assert [(r.row, r.n_clusters) for r in stream.refreshes_] == [
        (t, 2) for t in (50, 90, 130, 170)
    ]
