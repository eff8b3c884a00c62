"""The concordance correlation coefficient (Lin 1989), from sums that add up over speakers."""

import numpy as np

from sertk.core.arrays import Doubles


def moments(references: Doubles, estimates: Doubles) -> Doubles:
    """From two of (item, dimension) to (6, dimension)."""
    x, y = references, estimates
    return np.asarray(np.stack([np.ones_like(x), x, y, x * x, y * y, x * y]).sum(axis=1))


def concordance(sums: Doubles) -> Doubles:
    """For each dimension of one set of `moments`, or of a stack. It is 0 where nothing varies."""
    _, x, y, xx, yy, xy = np.moveaxis(sums / sums[..., :1, :], -2, 0)
    return np.asarray(2 * (xy - x * y) / np.maximum(xx + yy - 2 * x * y, 1e-9))
