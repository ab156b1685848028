"""The attention forest without clusters, as a scikit-learn estimator."""

from typing import Any, Self

from sciforest.forests.attention_base import AttentionDetector


class AMIForest(AttentionDetector):
    """An isolation forest that weights its trees anew for each row.

    The AM_IForest baseline of Murthy and Narayana, "Anomaly Detection in Streaming Data Using
    Attention Mechanism-Based Clustered Isolation Forest". Without `fit_attention` it ranks rows
    much as `IForest` does.

    Parameters
    ----------
    keys : "tree" or "leaf"
        What a row is compared with: the mean of a tree's leaves, as in the paper, or the leaf
        that the row reaches, as in Utkin, Ageev and Konstantinov's ABIForest.
    trees : "iforest" or "sciforest"
        The kind of tree.
    acceptable_range : bool
        As in `IForest`. The paper has none.

    The other parameters are those of `SCiForest`.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import AMIForest
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> AMIForest(random_state=0).fit(train).attention_weights(train[:5]).shape
    (5, 100)
    """

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's version. Other parameters may be given."""
        return cls(acceptable_range=False).set_params(**settings)
