"""Public anomaly-detection data sets, intrusion-file readers and a generator of anomalies."""

from sciforest.datasets.adfa import read_adfa_ld
from sciforest.datasets.intrusion import read_intrusion
from sciforest.datasets.iscx import read_iscx2012
from sciforest.datasets.kdd import load_kdd_subset, read_kdd99, read_nsl_kdd
from sciforest.datasets.mulcross import make_mulcross
from sciforest.datasets.tabular import credit, feature_names, load, names
from sciforest.datasets.traffic import Traffic
from sciforest.datasets.unsw import read_unsw_nb15

__all__ = [
    "Traffic",
    "credit",
    "feature_names",
    "load",
    "load_kdd_subset",
    "make_mulcross",
    "names",
    "read_adfa_ld",
    "read_intrusion",
    "read_iscx2012",
    "read_kdd99",
    "read_nsl_kdd",
    "read_unsw_nb15",
]
