"""Inputs that have broken other detectors."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

from sciforest import AMCIForest, AMIForest, Blend, FairCutForest, IForest, SCiForest, detectors

DETECTORS = {
    "SCiForest": SCiForest,
    "IForest": IForest,
    "FairCutForest": FairCutForest,
    "Blend": Blend,
    "AMIForest": AMIForest,
    "AMCIForest": AMCIForest,
    **{name: getattr(detectors, name) for name in detectors.__all__ if name != "SharedNeighbors"},
    "LOF-UB": partial(detectors.LOF, min_neighbors=15),
    "dynamic HBOS": partial(detectors.HBOS, bins="dynamic"),
    "eta SVM": partial(detectors.OneClassSVM, variant="eta"),
}
RANGE_AWARE = DETECTORS | {"IForest": partial(IForest, acceptable_range=True)}
range_aware = pytest.mark.parametrize("make", RANGE_AWARE.values(), ids=RANGE_AWARE, indirect=True)
X = np.random.default_rng(0).normal(size=(300, 3))


@pytest.fixture(params=DETECTORS.values(), ids=DETECTORS)
def make(request):
    def build(seed=0):
        model = request.param()
        return (
            model.set_params(random_state=seed) if "random_state" in model.get_params() else model
        )

    return build


def planted_auc(make, spoil=lambda rows, rng: rows, d=3, seeds=4):
    """Ten new rows 8σ out in column 0 against a hundred ordinary ones."""
    aucs = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(410, d))
        rows[400:, 0] = 8
        rows = spoil(rows, rng)
        scores = make(seed).fit(rows[:300]).anomaly_score(rows[300:])
        aucs.append(roc_auc_score(np.arange(110) >= 100, scores))
    return np.mean(aucs)


def offset(by):
    return lambda rows, rng: rows + by * np.eye(1, rows.shape[1])


def two_enormous_cells(rows, rng):
    rows[:2, 0] = 1.7e308, -1.7e308
    return rows


def gaps(rows, rng):
    holes = rng.random(rows.shape) < 0.05
    holes[400:, 0] = False
    return np.where(holes, np.nan, rows)


def gaps_only_when_scoring(rows, rng):
    return np.vstack([rows[:300], gaps(rows, rng)[300:]])


AWKWARD = {
    "offset 1e9": offset(1e9),
    "offset 1e15": offset(1e15),
    "scaled 1e-300": lambda rows, rng: rows * 1e-300,
    "scaled 1e300": lambda rows, rng: rows * 1e300,
    "gaps": gaps,
}


@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_awkward_values_cost_nothing(make, spoil):
    assert planted_auc(make, spoil) >= max(0.95, planted_auc(make) - 0.02)


@pytest.mark.parametrize("by", [1e9, 1e15])
def test_offset_among_twenty_columns(make, by):
    assert planted_auc(make, offset(by), d=20) >= planted_auc(make, d=20) - 0.02


def test_two_enormous_cells(make):
    if isinstance(make(), SCiForest | FairCutForest | Blend):
        assert planted_auc(make, two_enormous_cells) >= planted_auc(make) - 0.02
    else:
        with pytest.raises(ValueError, match="column 0 runs from"):
            planted_auc(make, two_enormous_cells)


def test_gaps_that_training_never_had(make):
    assert planted_auc(make, gaps_only_when_scoring) >= 0.95


def test_a_row_of_gaps_is_not_among_the_most_normal(make):
    model = make().fit(X)
    assert model.anomaly_score([[np.nan] * 3])[0] > np.median(model.anomaly_score(X))


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_refused_with_row_and_column(make, value):
    rows = np.tile(X, (30, 1))
    rows[8500, 2] = value
    for call in make().fit, make().fit(X).anomaly_score:
        with pytest.raises(ValueError, match="row 8500, column 2"):
            call(rows)


@range_aware
@pytest.mark.parametrize("train", [X * [1, 1, 0], X * 0], ids=["one column", "all columns"])
def test_new_value_in_a_constant_column(make, train):
    model = make().fit(train)
    changed = train[:10] + np.array([0, 0, 1e-3])
    assert model.anomaly_score(changed).min() > np.quantile(model.anomaly_score(train), 0.99)
    assert (model.predict(changed) == -1).all()


def test_rows_that_keep_the_constant_get_the_papers_score():
    train = X * [1, 1, 0]
    model = SCiForest(random_state=0).fit(train)
    scores = model.anomaly_score(np.vstack([train, X]))[:300]
    assert scores == pytest.approx(2 ** (-model.path_lengths(train).mean(axis=1) / 10.2447709201))


@range_aware
@pytest.mark.parametrize("seed", range(5))
def test_one_huge_cell_among_twenty_columns_is_flagged(make, seed):
    train, new = np.random.default_rng(seed).normal(size=(2, 300, 20))
    new[np.arange(300), np.arange(300) % 20] = 1e6
    assert (make(seed).fit(train).predict(new) == -1).all()


@pytest.mark.parametrize(("copies", "n"), [(200, 300), (8, 200)])
def test_duplicates(make, copies, n):
    rows = X[:n].copy()
    rows[:copies] = [0.2, -0.1, 0.3]
    rows[-3:] = [[8, 8, 8], [-8, 8, -8], [8, -8, -8]]
    scores = make().fit_score(rows)
    assert np.isfinite(scores).all()
    if isinstance(make(), detectors.ODIN):  # all rows that are nobody's neighbour tie
        assert scores[-3:].min() == scores.max() > np.quantile(scores, 0.98)
    elif getattr(make(), "bins", None) == "dynamic":  # outliers share the end bins with the tails
        assert scores[-3:].min() > np.quantile(scores, 0.95)
    else:
        assert set(np.argsort(scores)[-3:]) == {n - 3, n - 2, n - 1}


@pytest.mark.parametrize("n", [0, 1, 2])
def test_too_few_rows(make, n):
    with pytest.raises(ValueError, match=r"at least \d+ rows"):
        make().fit(X[:n])


def test_more_attributes_than_columns():
    wide, exact = (SCiForest(n_attributes=q, random_state=0).fit_score(X) for q in (50, 3))
    assert_array_equal(wide, exact)


@pytest.mark.parametrize("d", [2, 4])
def test_wrong_number_of_columns(make, d):
    with pytest.raises(ValueError, match=f"X has {d} features"):
        make().fit(X).anomaly_score(np.zeros((5, d)))


def test_integers_too_large_for_floats(make):
    rows = (X * 20).astype(np.int64) + np.array([0, 2**60, 0])
    with pytest.warns(UserWarning, match="column 1 holds integers too large"):
        make().fit(rows)


LAYOUTS = {
    "read-only": lambda rows: np.broadcast_to(rows, rows.shape),
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "big-endian": lambda rows: rows.astype(">f8"),
    "float32": lambda rows: rows.astype(np.float32),
    "objects": lambda rows: rows.astype(object),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_memory_layout_changes_nothing(make, layout):
    rows = X.astype(np.float32).astype(np.float64)
    assert_array_equal(make().fit_score(layout(rows)), make().fit_score(rows))


def test_booleans_are_zeros_and_ones(make):
    assert_array_equal(make().fit_score(X > 1), make().fit_score((X > 1) * 1.0))


def test_sparse_input_scores_as_dense(make):
    found = make().fit(sparse.csr_array(X)).anomaly_score(sparse.coo_array(X))
    np.testing.assert_array_equal(found, make().fit(X).anomaly_score(X))
    with pytest.raises(ValueError, match="over the limit"):
        make().fit(sparse.csr_array((10**5, 10**5)))


def test_a_row_scores_the_same_alone(make):
    model = make().fit(X)
    alone = [model.anomaly_score(row[None])[0] for row in X[:20] * 2]
    assert alone == pytest.approx(model.anomaly_score(X * 2)[:20], rel=1e-9)


def test_an_unseen_category_is_as_anomalous_as_the_rarest(make):
    kinds = np.repeat(["a", "b", "rare"], [150, 147, 3])
    model = make().fit({"x": X[:, 0], "kind": kinds})
    rare, unseen = (
        model.anomaly_score({"x": X[:20, 1], "kind": np.full(20, kind)}) for kind in ("rare", "new")
    )
    assert (unseen >= rare - 1e-9).all()


def test_reordered_columns_are_realigned(make):
    columns = dict(zip("abc", X.T * [[1], [5], [9]], strict=True))
    model = make().fit(columns)
    reordered = dict(reversed(columns.items()))
    assert_array_equal(model.anomaly_score(reordered), model.anomaly_score(columns))


@pytest.mark.parametrize("d", [3, 10])
def test_few_clean_rows_are_flagged(make, d):
    own, new = [], []
    for seed in range(5):
        rows, model = np.random.default_rng(seed).normal(size=(900, d)), make(seed)
        own.append(model.fit_predict(rows[:300]) == -1)
        new.append(model.predict(rows[300:]) == -1)
    assert np.mean(own) <= 0.05
    assert np.mean(new) <= 0.05


def test_ties_at_the_contamination_cut_are_reported(make):
    rows = np.repeat(X[:4], 75, axis=0)
    with pytest.warns(UserWarning, match="rows tie at the threshold"):
        make().set_params(contamination=0.1).fit(rows)


def test_forests_that_would_never_finish_are_refused():
    from sciforest import SCiForest

    rows = np.random.default_rng(0).normal(size=(40_000, 2))
    for forest in SCiForest(max_samples=1.0), SCiForest(4_000_000):
        with pytest.raises(ValueError, match="the limit"):
            forest.fit(rows)
