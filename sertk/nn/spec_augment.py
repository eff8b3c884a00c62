"""SpecAugment (Park et al. 2019) by lhotse, with masks sized to suit utterances of any length."""

import math

import torch
from lhotse.dataset import SpecAugment

FEATURE_MASKS = 2
FRAMES_PER_TIME_MASK = 100


def spec_augment(features: torch.Tensor, time_share: float, feature_share: float) -> torch.Tensor:
    """Masks normalised features (frame, feature), and draws from torch's generator.

    The shares are the most that the masks on each axis can cover.
    """
    frames, columns = features.shape
    time_masks = 1 + frames // FRAMES_PER_TIME_MASK
    # lhotse draws a width below its size, so a size of 1 masks nothing. It takes as many time masks
    # as fit into the fraction.
    time_size = 1 + math.floor(time_share * frames / time_masks)
    augment = SpecAugment(
        time_warp_factor=None,
        num_feature_masks=FEATURE_MASKS,
        features_mask_size=1 + round(feature_share * columns / FEATURE_MASKS),
        num_frame_masks=time_masks,
        frames_mask_size=time_size,
        max_frames_mask_fraction=(time_masks * time_size + 0.5) / frames,
        p=1,
    )
    masked: torch.Tensor = augment(features[None])[0]
    return masked
