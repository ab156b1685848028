"""Public anomaly-detection data sets and a generator of clustered anomalies."""

from sciforest.datasets.mulcross import make_mulcross
from sciforest.datasets.tabular import credit, feature_names, load, names

__all__ = ["credit", "feature_names", "load", "make_mulcross", "names"]
