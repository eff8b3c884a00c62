"""Statistics of contours over a whole utterance. `contours` is always (frame, column)."""

import numpy as np
import scipy.fft

from sertk.core.arrays import Floats
from sertk.features.descriptors import slopes
from sertk.features.mfcc import dct_matrix
from sertk.features.prosody import MFCC

QUANTILES = 0.02, 0.25, 0.5, 0.75, 0.98
AUTOCORRELATION_LAGS = 1, 4  # frames
TRAJECTORY_COEFFICIENTS = 6
# Octaves from the phrase, through the syllable, to the phone.
MODULATION_HERTZ, MODULATION_Q = np.array([1.25, 2.5, 5, 10, 20], np.float32), 2.5
FRAME_SECONDS = MFCC.frame_shift_ms / 1000
FILTER_REACH = 25  # frames of padding, so that the end does not wrap round into the start
COVARIANCE_FLOOR, SLOPE_GAIN = 0.01, 1.5


def quantiles(contours: Floats, shares: tuple[float, ...]) -> Floats:
    """(share, column), by the nearest rank."""
    ranks = np.rint(np.multiply(shares, len(contours) - 1)).astype(int)
    chosen: Floats = np.sort(contours, axis=0)[ranks]
    return chosen


def functionals(contours: Floats) -> Floats:
    """Four moments, quantiles, ranges and autocorrelations of each contour and of its slope."""
    both = np.hstack([contours, slopes(contours)])
    mean, deviation = both.mean(axis=0), both.std(axis=0) + 1e-3
    standard = (both - mean) / deviation
    squares = np.square(standard)
    # The higher moments have long tails, which a linear head would follow.
    skewness = np.tanh(np.mean(squares * standard, axis=0) / 2)
    kurtosis = np.log(np.mean(squares * squares, axis=0) + 1e-3)
    levels = quantiles(both, QUANTILES)
    ranges = levels[-1] - levels[0], levels[-2] - levels[1]
    autocorrelations = [
        np.sum(standard[lag:] * standard[:-lag], axis=0) / len(both) for lag in AUTOCORRELATION_LAGS
    ]
    moments = mean, np.log(deviation), skewness, kurtosis
    return np.concatenate([*moments, *levels, *ranges, *autocorrelations])


def trajectories(contours: Floats) -> Floats:
    """How each contour rises and falls from the start to the end: its first DCT coefficients."""
    cosines = dct_matrix(len(contours), 1 + TRAJECTORY_COEFFICIENTS)[:, 1:].astype(np.float32)
    coefficients: Floats = cosines.T @ (contours - contours.mean(axis=0)) / len(contours) ** 0.5
    return coefficients.ravel()


def modulation_spectrum(contours: Floats) -> Floats:
    """Each contour's amplitude at each rate of modulation, and how unevenly that is spread."""
    length = scipy.fft.next_fast_len(len(contours) + FILTER_REACH)
    hertz, centres = np.fft.fftfreq(length, FRAME_SECONDS), MODULATION_HERTZ[:, None]
    # With no negative frequencies, these give the analytic signal, whose size is the envelope.
    filters = np.exp(-np.square(MODULATION_Q * (hertz - centres) / centres) / 2).astype(np.float32)
    spectra = scipy.fft.fft((contours - contours.mean(axis=0)).T, length)
    envelopes = np.abs(scipy.fft.ifft(spectra * filters[:, None])[..., : len(contours)])
    amplitudes, deviations = np.log(np.stack([envelopes.mean(2), envelopes.std(2)]) + 1e-4)
    return np.concatenate([amplitudes, deviations - amplitudes], axis=None)


def log_covariance(contours: Floats) -> Floats:
    """Of the contours and their slopes: the upper triangle of the covariance's matrix logarithm.

    That can be compared linearly, as covariances themselves cannot (Arsigny et al. 2006).
    """
    both = np.hstack([contours, SLOPE_GAIN * slopes(contours)])
    centred = both - both.mean(axis=0)
    values, vectors = np.linalg.eigh(centred.T @ centred / len(both))
    logarithm: Floats = (vectors * np.log(values.clip(0) + COVARIANCE_FLOOR)) @ vectors.T
    return logarithm[np.triu_indices(len(values))]
