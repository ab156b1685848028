import os
from pathlib import Path

import numpy as np
import pytest

from sciforest import datasets, study


def test_each_attack_keeps_every_normal_row():
    labels = np.array(["normal", "smurf", "apache2", "perl", "normal", "novel"], object)
    traffic = datasets.Traffic("NSL-KDD", {"row": np.arange(6.0)}, labels)

    def contents(**options):
        return {
            (s.attack, s.category): s.sample(6, 0)[0].column(0).tolist()
            for s in study.attack_subsets(traffic, **options)
        }

    assert contents() == {
        ("DoS", "Communication - Active"): [0, 1, 2, 4],
        ("U2R", "Host"): [0, 3, 4],
        ("novel", "none"): [0, 4, 5],
    }
    assert contents(paper_labels_only=True)["DoS", "Communication - Active"] == [0, 1, 4]


@pytest.mark.parametrize(("anomalies", "drawn"), [(3000, 300), (30, 10), (4, 4), (9995, 995)])
def test_a_sample_is_stratified_but_keeps_ten_of_a_class(anomalies, drawn):
    rows = np.arange(10_000)
    table, y = study.Subset(rows[:, None], rows < anomalies).sample(1000, 0)
    assert (len(y), y.sum(), len(set(table.column(0)))) == (1000, drawn, 1000)
    np.testing.assert_array_equal(table.column(0) < anomalies, y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, -1, 1], "not -1"),
        ([0, 0, 0], "no anomaly"),
        ([0, 1], "each of 3"),
        (list("aba"), "'a'"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        study.Subset(np.eye(3), y)


def test_no_label_has_two_meanings():
    model = study.attack_model()
    assert len({(attack.dataset, attack.label) for attack in model}) == len(model)
    assert len({attack.category for attack in model}) == 4


@pytest.mark.real_data
def test_every_published_label_is_mapped():
    sizes = {}
    for file in Path(os.environ["SCIFOREST_DATA"], "intrusion").glob("*[zp]"):
        subsets = study.attack_subsets(datasets.read_intrusion(file), paper_labels_only=True)
        assert "none" not in {subset.category for subset in subsets}, file
        sizes[file.name] = {subset.attack: subset.y.sum() for subset in subsets}
    assert sizes["corrected.gz"]["DoS"] == 223_298  # Table 1 of Falcão et al.
    assert [len(sizes[name]) for name in ("corrected.gz", "ADFA-LD.zip")] == [4, 6]
