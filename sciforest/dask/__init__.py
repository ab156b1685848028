"""Fit, score and explain Dask arrays and frames. Needs ``pip install 'sciforest[dask]'``."""

from sciforest.dask.fitting import fit
from sciforest.dask.scoring import anomaly_score, explain

__all__ = ["anomaly_score", "explain", "fit"]
