"""The compiled loops from samples to cepstra.

Each array's last axis is a tile of frames, so that every step, the FFT too, is on whole vectors
that stay in the cache. That is four times as fast as NumPy around a library's FFT.
"""

import numpy as np

from sertk.core.arrays import Floats, Integers
from sertk.core.numba_options import compiled

TILE = 64  # frames
PREEMPHASIS = np.float32(0.97)
ENERGY_FLOOR = np.finfo(np.float32).eps


@compiled
def compute_cepstra(
    samples: Floats,
    shift: int,
    window: Floats,
    twiddles: Floats,
    bit_reversal: Integers,
    mel_filters: Floats,
    dct: Floats,
) -> Floats:
    """(frame, cepstrum), by `mel_filters` (FFT bin, band) and `dct` (band, cepstrum)."""
    count = (len(samples) - len(window)) // shift + 1
    cepstra = np.empty((count, dct.shape[1]), np.float32)
    frames = np.zeros((2 * len(bit_reversal), TILE), np.float32)
    powers = np.empty((len(bit_reversal), TILE), np.float32)
    for first in range(0, count, TILE):
        used = min(TILE, count - first)
        for n in range(len(window)):
            column = samples[first * shift + n :: shift]
            for t in range(used):
                frames[n, t] = column[t]
            for t in range(used, TILE):
                frames[n, t] = 0
        for n in range(len(window), len(frames)):
            for t in range(TILE):
                frames[n, t] = 0
        _process_window(frames, window)
        _complex_fft(frames, twiddles)
        _real_powers(frames, twiddles, bit_reversal, powers)
        energies = _weighted_sums(powers, mel_filters)
        for band in range(len(energies)):
            for t in range(used):
                energies[band, t] = np.log(max(energies[band, t], ENERGY_FLOOR))
        tile = _weighted_sums(energies, dct)
        for t in range(used):
            for order in range(len(tile)):
                cepstra[first + t, order] = tile[order, t]
    return cepstra


@compiled
def _process_window(frames: Floats, window: Floats) -> None:
    """Kaldi's order: remove the DC offset, pre-emphasise, and multiply by the window."""
    offsets, previous = np.zeros(TILE, np.float32), np.zeros(TILE, np.float32)
    for n in range(len(window)):
        for t in range(TILE):
            offsets[t] += frames[n, t]
    for t in range(TILE):
        offsets[t] /= np.float32(len(window))
        previous[t] = frames[0, t] - offsets[t]
    for n in range(len(window)):
        row, weight = frames[n], window[n]
        for t in range(TILE):
            sample = row[t] - offsets[t]
            row[t] = (sample - PREEMPHASIS * previous[t]) * weight
            previous[t] = sample


@compiled
def _complex_fft(pairs: Floats, twiddles: Floats) -> None:
    """Radix 2, in place, on rows that are real and imaginary in turn, into bit-reversed order."""
    size = len(pairs) // 2
    span = size // 2
    while span:
        for start in range(0, size, 2 * span):
            for k in range(span):
                cos, sin = twiddles[k * (size // span), 0], twiddles[k * (size // span), 1]
                low, high = 2 * (start + k), 2 * (start + k + span)
                a, b, c, d = pairs[low], pairs[low + 1], pairs[high], pairs[high + 1]
                for t in range(TILE):
                    real, imaginary = a[t] - c[t], b[t] - d[t]
                    a[t], b[t] = a[t] + c[t], b[t] + d[t]
                    c[t], d[t] = real * cos + imaginary * sin, imaginary * cos - real * sin
        span //= 2


@compiled
def _real_powers(pairs: Floats, twiddles: Floats, bit_reversal: Integers, powers: Floats) -> None:
    """Parts the spectra of the even and the odd samples, and joins them into the real signal's."""
    for k in range(len(powers)):
        cos, sin = twiddles[k, 0], twiddles[k, 1]
        one, mirror = 2 * bit_reversal[k], 2 * bit_reversal[-k]
        a, b, c, d = pairs[one], pairs[one + 1], pairs[mirror], pairs[mirror + 1]
        for t in range(TILE):
            odd_real, odd_imaginary = b[t] + d[t], c[t] - a[t]
            real = a[t] + c[t] + odd_real * cos + odd_imaginary * sin
            imaginary = b[t] - d[t] + odd_imaginary * cos - odd_real * sin
            powers[k, t] = np.float32(0.25) * (real * real + imaginary * imaginary)


@compiled
def _weighted_sums(rows: Floats, weights: Floats) -> Floats:
    """weights.T @ rows, past the zeros that most of a mel filter is."""
    sums = np.zeros((weights.shape[1], TILE), np.float32)
    for n in range(len(rows)):
        for column in range(len(sums)):
            weight = weights[n, column]
            if weight:
                for t in range(TILE):
                    sums[column, t] += weight * rows[n, t]
    return sums
