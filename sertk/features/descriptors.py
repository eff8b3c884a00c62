"""Low-level descriptors of each frame, after openSMILE's, from the frames of `Prosody` alone."""

from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Floats
from sertk.features.mfcc import dct_matrix, lifter_weights
from sertk.features.prosody import MFCC, PITCH_COLUMNS

BANDS = MFCC.cepstra  # as many as the cepstra can resolve
SPEECH_LOG_ENERGY = 20  # about that of a mel band of levelled speech
# The first band above about 250 Hz, 1 kHz and 4 kHz.
LOW_BAND, MIDDLE_BAND, HIGH_BAND = 2, 7, 15
COARSE_CEPSTRA = 13
# With these, both vary by about 1, and one floor suits their covariance.
CEPSTRUM_GAIN, PITCH_GAIN = np.float32(1 / 3), np.float32(3)
# (cepstrum, band), for fewer and wider bands than the MFCC had.
INVERSE_DCT = (dct_matrix(BANDS, BANDS).T * np.sqrt(BANDS / MFCC.mel_bins)).astype(np.float32)


class Descriptors(NamedTuple):
    """Each has a row for each frame."""

    log_bands: Floats  # the mel spectrum, smoothed as by the cepstra
    loudness: Floats  # of each band, by Stevens's power law
    cepstra: Floats  # without the lifter
    spectral: Floats  # the level, shape and change of the whole spectrum
    pitch: Floats


def describe_frames(frames: Floats) -> Descriptors:
    cepstra = np.divide(frames[:, :BANDS], lifter_weights(BANDS), dtype=np.float32)
    log_bands = cepstra @ INVERSE_DCT - SPEECH_LOG_ENERGY
    loudness = np.exp(log_bands / 3)
    spectral = _spectral(np.exp(log_bands), loudness)
    coarse = cepstra[:, :COARSE_CEPSTRA] * CEPSTRUM_GAIN
    return Descriptors(log_bands, loudness, coarse, spectral, frames[:, PITCH_COLUMNS] * PITCH_GAIN)


def slopes(contours: Floats) -> Floats:
    """Central differences in time. A single frame has none."""
    padded = np.concatenate([contours[:1], contours, contours[-1:]])
    differences: Floats = (padded[2:] - padded[:-2]) * np.float32(0.5)
    return differences


def _spectral(energies: Floats, loudness: Floats) -> Floats:
    total = energies.sum(axis=1)
    shares = energies / total[:, None] + 1e-9
    bands = np.arange(BANDS, dtype=np.float32)
    centroid = shares @ bands
    low, middle, high, _ = np.add.reduceat(shares, [0, LOW_BAND, MIDDLE_BAND, HIGH_BAND], axis=1).T
    columns = {
        "loudness": loudness.sum(axis=1),
        "log energy": np.log(total),
        "amplitude": np.sqrt(total),
        "centroid": centroid,
        "spread": np.sqrt(np.sum(shares * np.square(bands - centroid[:, None]), axis=1)),
        "entropy": -np.sum(shares * np.log(shares), axis=1),
        "flatness": np.log(shares).mean(axis=1),
        "flux": np.linalg.norm(slopes(np.sqrt(energies)), axis=1),
        "normalised flux": np.linalg.norm(slopes(np.sqrt(shares)), axis=1),
        "alpha ratio": np.log((low + middle) / high),
        "low ratio": np.log(low / middle),
    }
    return np.column_stack(list(columns.values()))
