import numpy as np
import pytest

dask = pytest.importorskip("dask")


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


@pytest.fixture(scope="session")
def X():
    """More rows than any sample holds, with gaps, a constant, a far offset and a tiny scale."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 5))
    X[:, 0] += 8 * rng.integers(3, size=len(X))
    X[rng.random(len(X)) < 0.05, 1] = np.nan
    X[:, 2] = 7
    X[:, 3] += 1e12
    X[:, 4] *= 1e-80
    return X


@pytest.fixture(scope="session")
def frame():
    import pandas as pd

    rng, n = np.random.default_rng(1), 3000
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.arange(n) * 300, "s")
    shuffled = pd.Series(rng.permutation(times)).mask(rng.random(n) < 0.1)
    columns = {
        "size": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        "count": pd.array(rng.choice([1, 2, 30, None], n), "Int64"),
        "word": rng.choice(["a", "b", "c", None], n, p=[0.6, 0.3, 0.002, 0.098]),
        "tied": np.repeat(["z", "m", "a"], n // 3),
        "code": pd.Categorical(rng.integers(20, size=n)),
        "flag": rng.random(n) < 0.2,
        "logged": times.tz_localize("Europe/Paris", nonexistent="NaT"),
        "born": shuffled.to_numpy(),
        "spelled": times.strftime("%Y-%m-%dT%H:%M:%S"),
        "late": np.array([None] * (n - 20) + ["x"] * 20, object),
        "blank": np.full(n, None),
        "constant": 3,
    }
    return pd.DataFrame(columns, index=pd.Index(np.arange(n)[::-1] * 2, name="id"))


@pytest.fixture
def same_fit(tmp_path):
    """Fit on Dask data and on the whole table, and compare everything that a model file holds."""
    from sklearn.base import clone

    import sciforest.dask

    def saved(model):
        model.save(tmp_path / "model.npz")
        with np.load(tmp_path / "model.npz") as arrays:
            return dict(arrays)

    def check(model, data, whole):
        local = clone(model).fit(whole)
        assert sciforest.dask.fit(model, data) is model
        assert model.threshold_ == local.threshold_
        assert vars(model).keys() == vars(local).keys()
        np.testing.assert_equal(saved(model), saved(local))
        return model

    return check
