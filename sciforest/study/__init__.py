"""Compare detectors on labelled data, by the protocol of Falcão et al.

See "Quantitative Comparison of Unsupervised Anomaly Detection Algorithms for Intrusion Detection"
(2019).
"""

from sciforest.study.attacks import Attack, attack_model
from sciforest.study.contenders import Contender, default_contenders, paper_contenders
from sciforest.study.metrics import Counts, interquartile_threshold
from sciforest.study.results import METRICS, Results, load_results
from sciforest.study.runner import run
from sciforest.study.subsets import Subset, attack_subsets

__all__ = [
    "METRICS",
    "Attack",
    "Contender",
    "Counts",
    "Results",
    "Subset",
    "attack_model",
    "attack_subsets",
    "default_contenders",
    "interquartile_threshold",
    "load_results",
    "paper_contenders",
    "run",
]
