"""SpecAugment's masks (Park et al. 2019), sized by share so that they suit clips of any length."""

import numpy as np

from sertk.core.arrays import Floats

FEATURE_MASKS = 2
FRAMES_PER_TIME_MASK = 100


def spec_augment(
    features: Floats,
    fill: Floats,
    time_share: float,
    feature_share: float,
    random: np.random.Generator,
) -> Floats:
    """The shares are the most that the masks on each axis can cover."""
    hidden = np.zeros(features.shape, bool)
    time_masks = 1 + len(features) // FRAMES_PER_TIME_MASK
    for view, masks, share in (
        (hidden, time_masks, time_share),
        (hidden.T, FEATURE_MASKS, feature_share),
    ):
        for _ in range(masks):
            width = random.integers(round(share * len(view) / masks) + 1)
            start = random.integers(len(view) - width + 1)
            view[start : start + width] = True
    return np.where(hidden, fill, features)
