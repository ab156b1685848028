"""What is Blend's own. Its contract and hard inputs are tested with the other detectors'."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sciforest
from sciforest import Blend, FairCutForest, IForest, SCiForest, datasets, study
from sciforest.core.model_file import ModelFileError
from sciforest.datasets.catalogue import entries
from sciforest.detectors import ABOD, HBOS, KNN, OneClassSVM
from sciforest.reference.blend import calibrated, calibration

X = np.random.default_rng(0).normal(size=(300, 3))
FAR = np.array([[0, 9.0, 0]])


class PyODStyle:
    def fit(self, X):
        self.decision_scores_ = self.decision_function(X)

    def decision_function(self, X):
        return abs(X).max(axis=1)


class Broken(PyODStyle):
    def decision_function(self, X):
        return np.full(len(X), np.nan)


def test_a_row_gets_its_highest_member_score():
    model = Blend(random_state=0).fit(X)
    assert model.member_names_ == (
        "SCiForest",
        "FairCutForest",
        "IForest",
        "Tails",
        "Landmarks",
        "RangeLandmarks",
        "Cells",
    )
    z = model.member_scores(X)
    assert_array_equal(model.anomaly_score(X), z.max(axis=1))
    assert z.shape == (300, 7)


@pytest.mark.parametrize("factor", [1e-30, 7, 1e30])
def test_a_members_scale_does_not_matter(factor):
    s = abs(X[:, 0])
    assert_allclose(
        calibrated(s * factor, *calibration(s * factor)), calibrated(s, *calibration(s))
    )


def test_members_cover_each_others_misses():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1000)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.03, (1000, 2))
    rows = np.vstack([ring, [0, 0], rng.normal(3, 0.001, (30, 2))])
    members = [KNN(5), IForest(contamination=0.031, random_state=0)]
    neighbours, forest = (member.fit_predict(rows) == -1 for member in members)
    assert neighbours[1000] and not neighbours[1001:].any()
    assert forest[1001:].all() and not forest[1000]
    assert (Blend(members).fit_predict(rows)[1000:] == -1).all()


def test_a_neighbour_member_leaves_training_rows_out():
    assert_array_equal(Blend([KNN(1)]).fit_score(X).argsort(), KNN(1).fit_score(X).argsort())
    assert np.mean(Blend([KNN(1)]).fit(X).predict(-X) == -1) <= 0.06


@pytest.mark.parametrize(
    "member",
    [
        IsolationForest(n_estimators=20),
        make_pipeline(StandardScaler(copy=False), LocalOutlierFactor(novelty=True)),
        PyODStyle(),
        ABOD(),  # its scores are negative
        sciforest.AMCIForest(20),
        Blend([HBOS(), IForest(20)]),
    ],
    ids=lambda member: type(member).__name__,
)
def test_any_make_of_detector_can_be_a_member(member):
    rows = X[:100].copy()
    first, again = (Blend([member], random_state=0).fit(rows) for _ in range(2))
    scores = first.anomaly_score(rows)
    assert_array_equal(rows, X[:100])
    assert_array_equal(again.anomaly_score(rows), scores)
    assert spearmanr(scores, np.linalg.norm(rows, axis=1))[0] > 0.7
    assert first.anomaly_score(rows[:0]).shape == (0,)
    assert first.anomaly_score(FAR + 9)[0] > np.quantile(scores, 0.95)


def test_outside_members_get_gaps_and_categories_as_numbers():
    table = {"x": np.where(X[:, 0] > 2, np.nan, X[:, 0]), "kind": np.where(X[:, 1] > 2, "a", "b")}
    scores = Blend([PyODStyle()]).fit(table).anomaly_score(table)
    assert roc_auc_score(table["kind"] == "a", scores) > 0.99


@pytest.mark.parametrize(
    ("detectors", "error", "message"),
    [
        ([], ValueError, "detectors must be"),
        (IForest(), ValueError, "detectors must be"),
        ([IForest], ValueError, "detectors must be"),
        ([IForest(0)], ValueError, "n_estimators"),
        ([LocalOutlierFactor()], TypeError, "LocalOutlierFactor has no score_samples"),
        ([Broken()], ValueError, "Broken gave a score of NaN"),
    ],
)
def test_an_unusable_member_is_named_at_fit(detectors, error, message):
    with pytest.raises(error, match=message):
        Blend(detectors).fit(X)


def test_explain_and_save_name_the_member_that_lacks_them(tmp_path):
    with pytest.raises(TypeError, match="cannot explain: its KNN"):
        Blend([IForest(5), Blend([KNN()])]).fit(X).explain(X)
    with pytest.raises(TypeError, match="cannot save: its IsolationForest"):
        Blend([IForest(5), IsolationForest(n_estimators=5)]).fit(X).save(tmp_path / "model.npz")
    assert not any(tmp_path.iterdir())


def test_listed_members_explain_and_survive_a_file(tmp_path):
    assert Blend([IForest(), SCiForest(20)], random_state=0).fit(X).explain(FAR).argmax() == 1
    model = Blend([IForest(5), KNN(), Blend(n_estimators=2)]).fit(X)
    model.save(tmp_path / "model.npz")
    loaded = sciforest.load(tmp_path / "model.npz")
    assert_array_equal(loaded.decision_function(2 * X), model.decision_function(2 * X))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda parts: vars(parts.members[4].scorer).update(groups=np.zeros((1, 65, 3))),
        lambda parts: vars(parts.members[4].scorer).update(groups=np.zeros((1, 1, 3))),
        lambda parts: vars(parts.members[3].scorer).update(knots=np.zeros((3, 15))),
        lambda parts: vars(parts.members[0]).update(scorer=IForest(1).fit(X[:, :2]).model_.scorer),
        lambda parts: vars(parts.members[0]).update(scorer=None),
        lambda parts: vars(parts).update(vars(Blend(n_estimators=1).fit(X[:, :2]).model_.scorer)),
        lambda parts: parts.scales[2].fill(0),
    ],
)
def test_a_file_whose_parts_do_not_fit_is_refused(spoil, tmp_path):
    model = Blend(n_estimators=1).fit(X)
    assert model.threshold_ > 0
    spoil(model.model_.scorer)
    model.save(tmp_path / "model.npz")
    with pytest.raises(ModelFileError):
        sciforest.load(tmp_path / "model.npz")


def test_fit_keeps_nothing_that_grows_with_the_rows():
    rows = np.random.default_rng(0).normal(size=(200_000, 2))
    small, large = (Blend(n_estimators=2).fit(rows[:n]) for n in (3000, 200_000))
    assert len(pickle.dumps(large)) < 1.2 * len(pickle.dumps(small))


@pytest.mark.parametrize(
    "shape", [(40, 3), (300, 1), (2000, 1), (100, 30), (300, 100), (1000, 30)], ids=str
)
def test_new_clean_rows_are_spared_at_any_shape(shape):
    n, d = shape
    rates = []
    for seed in range(4):
        rows = np.random.default_rng(seed).normal(size=(n + 500, d))
        rates.append(np.mean(Blend(random_state=seed).fit(rows[:n]).predict(rows[n:]) == -1))
    assert np.mean(rates) <= 0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_rarer_side_of_a_common_flag_does_not_outrank_outliers(seed):
    rng = np.random.default_rng(seed)
    rows = np.column_stack([rng.normal(size=(1500, 3)), rng.random(1500) < 0.18])
    rows[:10, 0] = rng.normal(5, 0.3, 10)
    assert roc_auc_score(np.arange(1500) < 10, Blend(random_state=seed).fit_score(rows)) > 0.99


@pytest.mark.parametrize("n_far", [90, 135])
@pytest.mark.parametrize("scatter", [0.3, 5])
def test_a_few_per_cent_of_far_rows_are_all_flagged(n_far, scatter):
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    rows[:n_far] = 20 + scatter * rows[:n_far]
    flagged = Blend(random_state=0).fit_predict(rows) == -1
    assert flagged[:n_far].all() and flagged[n_far:].mean() <= 0.03


@pytest.mark.parametrize("share", [0.04, 0.08])
def test_the_rarer_side_of_a_flag_is_no_cluster(share):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 3000))
    table = {"a": a, "b": b, "gift": np.where(rng.random(3000) < share, "yes", "no")}
    assert np.mean(Blend(random_state=0).fit_predict(table) == -1) <= 0.03


def test_a_sentinel_does_not_hide_its_columns_other_errors():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(42, 12, 2000), rng.lognormal(size=(2000, 6))])
    rows[1, 0] = 200
    alone = Blend(random_state=0).fit(rows).member_scores(rows[1:2])
    rows[0, 0] = 999_999
    assert_allclose(Blend(random_state=0).fit(rows).member_scores(rows[1:2]), alone, atol=1)


def test_a_member_with_bounded_scores_is_heard():
    rows = np.random.default_rng(0).normal(size=(600, 4))
    assert Blend([OneClassSVM()]).fit(rows).predict([[1e3] * 4]) == -1


def test_both_can_join_a_study():
    subset = study.Subset(*datasets.load("wdbc"))
    runs = study.run(subset, [Blend(), FairCutForest()]).runs()
    assert {run["algorithm"] for run in runs if run["auc"] > 0.85} == {"Blend", "FairCutForest"}


@pytest.mark.parametrize("seed", range(3))
def test_mulcross_clusters_are_found_and_flagged(seed):
    rows, y = datasets.make_mulcross(10_000, random_state=seed)
    model = Blend(random_state=seed)
    scores = model.fit_score(rows)
    assert roc_auc_score(y, scores) >= 0.99
    assert np.mean(scores[y == 1] > model.threshold_) > 0.9
    assert np.mean(scores[y == 0] > model.threshold_) < 0.05


def sampled(name, n):
    """A sample, topped up with anomalies if it has few."""
    rows, y = datasets.load(name)
    order = np.random.default_rng(0).permutation(len(y))
    scored = np.union1d(order[:n], order[y[order] == 1][:30])
    return rows[scored], y[scored]


@pytest.mark.real_data
def test_http_clusters_are_found():
    rows, y = sampled("http", 20_000)
    assert roc_auc_score(y, Blend(random_state=0).fit_score(rows)) >= 0.99


@pytest.mark.real_data
def test_it_beats_scikit_learns_forest_on_the_adbench_sets():
    names = [name for name, entry in entries().items() if entry.file.endswith(".npz")]
    gains = []
    for name in names:
        rows, y = sampled(name, 3000)
        ours = Blend(random_state=0).fit_score(rows)
        theirs = -IsolationForest(random_state=0).fit(rows).score_samples(rows)
        metrics = roc_auc_score, average_precision_score
        gains.append([metric(y, ours) - metric(y, theirs) for metric in metrics])
    auc, average_precision = np.mean(gains, axis=0)
    assert len(names) == 25 and auc >= 0.01 and average_precision >= 0.03
