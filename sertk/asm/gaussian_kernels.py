"""The compiled loops that score the Gaussians, and that count their frames."""

import numpy as np

from sertk.asm.tile_product import ROWS, TILE, multiply_rows
from sertk.core.arrays import Doubles, Floats
from sertk.core.numba_options import compiled

NEGLIGIBLE_POSTERIOR = 1e-6  # less than the rounding of a single-precision score

# The Gaussians' scores are base-2 logarithms, whose powers are cheap to take.
LN_2 = np.log(2)
LOWEST_POWER = np.float32(-80)  # far below single precision, yet clear of slow denormals
# Adding this rounds a power, and leaves its float exponent in the lowest bits.
ROUNDING_SHIFT = np.float32(1.5 * 2**23 + 127)
# Interpolates 2**x on [-1/2, 1/2], to 4 parts in a million.
P0, P1, P2, P3, P4 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 4, domain=[-0.5, 0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)
HALF_ROOT_2_BITS = np.float32(np.sqrt(0.5)).view(np.int32)
A1, A3, A5, A7 = (2 / LN_2 / np.arange(1, 8, 2)).astype(np.float32)


@compiled
def score_frames(
    frames: Floats,
    centre: Floats,
    coefficients: Floats,
    tiles: Floats,
    scratch: Floats,
    log_likelihoods: Floats,
    gaussians: int,
) -> None:
    """`tiles` receives each Gaussian's scores, or is one tile that is used again and again."""
    dimension = len(centre)
    terms, sums = scratch[:-2], scratch[-2:]
    terms[:] = 0
    terms[-1] = 1
    for index, start in enumerate(range(0, len(frames), TILE)):
        block, scores = frames[start : start + TILE], tiles[index % len(tiles)]
        for d in range(dimension):
            linear, square = terms[d], terms[dimension + d]
            for t in range(len(block)):
                linear[t] = block[t, d] - centre[d]
            for t in range(TILE):
                square[t] = linear[t] * linear[t]
        for group in range(len(coefficients)):
            multiply_rows(coefficients[group], terms, scores[group * ROWS : (group + 1) * ROWS])
        _sum_mixtures(scores, log_likelihoods[start : start + TILE], gaussians, sums)


@compiled
def _exp2(power: np.float32) -> np.float32:
    """2**power for power <= 0, in a form that vectorises; the C library's does not."""
    power = power if power > LOWEST_POWER else LOWEST_POWER
    shifted = np.float32(power + ROUNDING_SHIFT)
    rest = power - (shifted - ROUNDING_SHIFT)
    whole = np.int32(shifted.view(np.int32) << 23).view(np.float32)
    return np.float32(whole * (P0 + rest * (P1 + rest * (P2 + rest * (P3 + rest * P4)))))


@compiled
def _log2(value: np.float32) -> np.float32:
    """Likewise for a positive value: its exponent, and the series of atanh for the rest."""
    bits = np.float32(value).view(np.int32)
    whole = np.int32((bits - HALF_ROOT_2_BITS) >> 23)
    rest = np.int32(bits - (whole << 23)).view(np.float32)
    ratio = (rest - np.float32(1)) / (rest + np.float32(1))
    square = ratio * ratio
    return np.float32(
        np.float32(whole) + ratio * (A1 + square * (A3 + square * (A5 + square * A7)))
    )


@compiled
def _sum_mixtures(scores: Floats, log_likelihoods: Floats, gaussians: int, sums: Floats) -> None:
    """From a tile's scores (Gaussian, frame) to natural logarithms (frame, state)."""
    peak, total = sums[0], sums[1]
    for s in range(log_likelihoods.shape[1]):
        first = np.uint64(s * gaussians)
        for t in range(TILE):
            peak[t] = scores[first, t]
            total[t] = 0
        for g in range(1, gaussians):
            for t in range(TILE):
                # `max` would compile to a masked store, five times slower on AMD processors.
                peak[t] = np.maximum(scores[first + np.uint64(g), t], peak[t])
        for g in range(gaussians):
            for t in range(TILE):
                total[t] += _exp2(scores[first + np.uint64(g), t] - peak[t])
        for t in range(TILE):
            total[t] = (peak[t] + _log2(total[t])) * np.float32(LN_2)
        for t in range(len(log_likelihoods)):
            log_likelihoods[t, s] = total[t]


@compiled
def accumulate(
    frames: Floats,
    posteriors: Doubles,
    log_likelihoods: Floats,
    scores: Floats,
    counts: Doubles,
    moments: Doubles,
) -> None:
    """Adds each frame to its Gaussians. Few share a frame, so this beats a second product."""
    states, gaussians = counts.shape
    dimension = frames.shape[1]
    powers, weights = np.empty(2 * dimension), np.empty(gaussians, np.float32)
    for t in range(len(frames)):
        tile, column = divmod(t, TILE)
        for d in range(dimension):
            powers[d] = frames[t, d]
            powers[dimension + d] = powers[d] * powers[d]
        for s in range(states):
            if posteriors[t, s] < NEGLIGIBLE_POSTERIOR:
                continue
            total = np.float32(log_likelihoods[t, s] / LN_2)
            for g in range(gaussians):
                weights[g] = scores[tile, s * gaussians + g, column] - total
            for g in range(gaussians):
                weights[g] = posteriors[t, s] * _exp2(np.minimum(weights[g], np.float32(0)))
            for g in range(gaussians):
                weight = np.float64(weights[g])
                if weight >= NEGLIGIBLE_POSTERIOR:
                    counts[s, g] += weight
                    for d in range(2 * dimension):
                        moments[s, g, d] += weight * powers[d]
