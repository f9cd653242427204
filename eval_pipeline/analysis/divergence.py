"""The Jensen-Shannon divergence of two windows, in bits."""

import numpy as np

from eval_pipeline.analysis.levels import Weighted

_FEW_VALUES = 12
_GRID = 512
_BANDWIDTH = 0.13
"""Half of Silverman's rule for ranks, as the whole would blur a real shift."""


def divergence(one: Weighted, other: Weighted) -> float:
    """Of the shares of a few values, or else of a Gaussian KDE.

    The KDE is on ranks. That leaves the true divergence as it is, and no outlier sets its width.
    """
    from scipy.ndimage import gaussian_filter1d
    from scipy.spatial.distance import jensenshannon

    # Sums of the same prices differ in their last digits.
    values = np.concatenate([one.values, other.values]).astype(np.float32)
    distinct, places = np.unique(values, return_inverse=True)
    sides = zip((one, other), np.split(places, [len(one.values)]), strict=True)
    shares = [np.bincount(at, s.weights / s.weights.sum(), len(distinct)) for s, at in sides]
    if len(distinct) > _FEW_VALUES:
        both = (shares[0] + shares[1]) / 2
        ranks = np.cumsum(both) - both / 2
        width = _GRID * _BANDWIDTH * min(len(one.values), len(other.values)) ** -0.2
        shares = [
            gaussian_filter1d(np.histogram(ranks, _GRID, (0, 1), weights=share)[0], width)
            for share in shares
        ]
    if np.allclose(
        shares[0], shares[1]
    ):  # Rounding would leave scipy the root of a negative number.
        return 0.0
    return float(jensenshannon(shares[0], shares[1], base=2) ** 2)
