"""Fit, score and explain Dask arrays and frames. Needs ``pip install 'sciforest[dask]'``."""

try:
    from sciforest.dask.fitting import fit
    from sciforest.dask.scoring import anomaly_score, explain
except ModuleNotFoundError as error:
    raise ImportError("sciforest.dask needs Dask: pip install 'dask[complete]'") from error

__all__ = ["anomaly_score", "explain", "fit"]
