import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from sciforest.study import Counts, interquartile_threshold
from sciforest.study.metrics import ranking_metrics, settings_auc


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30), st.integers(-1, 5))
def test_metrics_equal_scikit_learns_on_tied_scores(rows, cut):
    y, scores = map(np.array, zip(*rows, (True, 2), (False, 3), strict=True))
    flagged = scores > cut
    assert ranking_metrics(y, scores) == pytest.approx(
        (metrics.roc_auc_score(y, scores), metrics.average_precision_score(y, scores))
    )
    counts = Counts.of(y, flagged)
    for ours, label in (counts, True), (counts.normal_as_positive(), False):
        theirs = metrics.precision_recall_fscore_support(
            y, flagged, beta=2, pos_label=label, average="binary"
        )
        assert (ours.precision, ours.recall, ours.f_score(2)) == pytest.approx(theirs[:3])
    assert counts.mcc == pytest.approx(metrics.matthews_corrcoef(y, flagged))
    assert counts.accuracy == pytest.approx(np.mean(y == flagged))


def test_the_threshold_is_tukeys_upper_fence():
    assert interquartile_threshold(np.array([1, 2, 3, 4, 100])) == 4 + 1.5 * 2


def test_one_setting_gives_the_mean_of_its_two_rates():
    assert settings_auc([Counts(tp=6, fp=2, fn=4, tn=8)]) == pytest.approx((0.6 + 0.8) / 2)
