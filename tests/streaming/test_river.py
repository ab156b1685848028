import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from river import anomaly, checks, compose, preprocessing
from river import datasets as river_datasets

import sciforest
from sciforest import datasets
from sciforest.river import StreamingAMCIForest

X = np.random.default_rng(0).normal(size=(600, 3))
SMALL = next(StreamingAMCIForest._unit_test_params())


@pytest.mark.real_data
@pytest.mark.parametrize("model", [StreamingAMCIForest(**SMALL), StreamingAMCIForest(seed=1)])
def test_rivers_checks(model, monkeypatch):
    rows, labels = datasets.load("shuttle")

    class Shuttle:
        def take(self, n):
            return [
                (dict(enumerate(x)), y) for x, y in zip(rows[:n].tolist(), labels, strict=False)
            ]

    monkeypatch.setattr(river_datasets, "CreditCard", Shuttle)
    checks.check_estimator(model)


def prequential(model, rows):
    scores = []
    for x in rows:
        scores.append(model.score_one(x))
        model.learn_one(x)
    return scores


def test_same_scores_as_process_in_any_key_order(tmp_path):
    rows = [dict(sorted(zip("abc", x, strict=True), key=lambda item: item[1])) for x in X.tolist()]
    model = StreamingAMCIForest(seed=0, warm_up_score=np.nan, **SMALL)
    scores = prequential(model, rows[:301])
    model.stream.save(tmp_path / "state.npz")
    model = model.clone()
    model.stream = sciforest.load(tmp_path / "state.npz")
    scores += prequential(model, rows[301:])
    assert_array_equal(scores, sciforest.StreamingAMCIForest(random_state=0, **SMALL).process(X))


def test_keys_that_come_and_go():
    model = StreamingAMCIForest(seed=0, **SMALL)
    rows = [{}] + [
        {"a": x[0], f"b{i // 150}": x[1], "up": i % 9 > 0}
        | ({"host": "ab"[i % 2]} if i % 3 else {})
        for i, x in enumerate(X.tolist())
    ]
    scores = np.array(prequential(model, [*rows, {}, {"a": None}]))
    assert (scores[:32] == 0).all() and (scores[32:] > 0).all()
    assert model.classify(model.score_one(rows[-1] | {"b3": 30.0}))


def test_a_bad_row_is_refused_at_once():
    model = StreamingAMCIForest(seed=0, **SMALL)
    prequential(model, [{"a": a} for a in X[:40, 0].tolist()])
    before = copy.deepcopy(model).stream.n_rows_seen_
    for bad in np.inf, "text":
        with pytest.raises(ValueError, match="column 'a'"):
            model.learn_one({"a": bad})
    assert model.stream.n_rows_seen_ == before == 40


def test_pipeline_with_a_quantile_filter():
    detector = anomaly.QuantileFilter(StreamingAMCIForest(seed=0), q=0.99)
    pipeline = compose.Pipeline(preprocessing.StandardScaler(), detector)
    prequential(pipeline, [dict(enumerate(x)) for x in X.tolist()])
    assert detector.classify(pipeline.score_one({0: 7, 1: -7, 2: 7}))
    assert not detector.classify(pipeline.score_one({0: 0, 1: 0, 2: 0}))


def test_rows_without_features_give_no_model():
    model = StreamingAMCIForest(seed=0)
    for _ in range(600):
        model.learn_one({})
    assert model.warming_up
