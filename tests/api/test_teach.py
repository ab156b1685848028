import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sciforest
from sciforest import Blend, IForest, SCiForest


def rows(n, seed, column=None, p=6):
    X = np.random.default_rng(seed).normal(size=(n, p))
    if column is not None:
        X[:, column] += 12
        X[:, column + 1] -= 12
    return X


@pytest.fixture(params=[Blend, IForest, SCiForest])
def model(request):
    return request.param(random_state=0).fit(
        np.concatenate([rows(2000, 0), rows(6, 7, 0), rows(6, 8, 3)])
    )


def flagged(model, X):
    return np.mean(model.predict(X) == -1)


def test_like_rows_stop_alarming_and_a_new_kind_does_not(model):
    assert flagged(model, rows(100, 2, 0)) > 0.9
    before = flagged(model, rows(100, 3, 3))
    model.teach(rows(5, 1, 0), [False] * 5)
    assert flagged(model, rows(100, 2, 0)) < 0.1
    assert flagged(model, rows(100, 3, 3)) == before > 0.9


def test_confirmed_rows_rise_and_ordinary_ones_stay(model):
    like, ordinary = rows(50, 2, 0), rows(1000, 3)
    before = model.anomaly_score(like), flagged(model, ordinary)
    model.teach(rows(5, 1, 0), [1] * 5)
    assert (model.anomaly_score(like) > before[0]).all()
    assert flagged(model, ordinary) <= before[1] + 0.005


def test_verdicts_add_up_replace_each_other_and_are_saved(model, tmp_path):
    X = rows(40, 5)
    untaught = model.anomaly_score(X)
    assert_array_equal(model.teach(X[:0], []).anomaly_score(X), untaught)
    model.teach(X[:20], [False] * 20).teach(X[:1], [True])
    assert model.predict(X[:20]).tolist() == [-1] + [1] * 19
    assert len(model.model_.verdicts.points) == 20
    model.save(tmp_path / "m.npz")
    assert_array_equal(sciforest.load(tmp_path / "m.npz").anomaly_score(X), model.anomaly_score(X))


def test_a_dismissed_category_does_not_excuse_another():
    kinds = ["a", "b"] * 998 + ["x", "x", "y", "y"]
    model = Blend(random_state=0).fit({"kind": kinds, "size": rows(2000, 0)[:, 0]})
    new = {"kind": ["x", "y"], "size": [0.3, 0.3]}
    assert model.predict(new).tolist() == [-1, -1]
    assert model.teach({"kind": ["x"], "size": [0.0]}, [False]).predict(new).tolist() == [1, -1]


@pytest.mark.parametrize("verdicts", [[-1, 1], [True], ["no", "yes"], [np.nan, 1]])
def test_unclear_verdicts_are_refused(model, verdicts):
    with pytest.raises(ValueError, match="is_anomaly"):
        model.teach(rows(2, 1), verdicts)


def test_confirming_every_alert_floods_nothing_and_the_rate_can_still_be_set(model):
    X = rows(2000, 0)
    alerts = X[model.predict(X) == -1]
    assert flagged(model.teach(alerts, [True] * len(alerts)), X) < 0.08
    assert flagged(model.set_threshold(X, 0.01), X) == pytest.approx(0.01, abs=0.002)


def test_dismissing_rows_for_a_flag_excuses_no_row_without_it():
    def with_flag(X, flag):
        return np.column_stack([X, np.full(len(X), flag)])

    model = Blend(random_state=0).fit(with_flag(rows(2000, 0), 0))
    model.teach(with_flag(rows(20, 1, 0), 1), [False] * 20)
    assert flagged(model, with_flag(rows(50, 2, 0), 0)) == 1
