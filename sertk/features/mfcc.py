"""Kaldi's MFCC, with kaldi-native-fbank's window, mel filters and deltas."""

import kaldi_native_fbank as knf
import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.settings import MfccSettings
from sertk.features.mfcc_kernels import compute_cepstra

SIXTEEN_BIT_SCALE = 32768
LIFTER = 22


class Mfcc:
    """Turns mono samples, at the settings' rate and between -1 and 1, into one row per frame."""

    def __init__(self, settings: MfccSettings) -> None:
        self.settings = settings
        framing = knf.FrameExtractionOptions()
        framing.samp_freq = settings.sample_rate
        framing.frame_length_ms = settings.frame_length_ms
        framing.window_type = settings.window
        window = np.array(knf.FeatureWindowFunction(framing).window, np.float32)
        self._window = window * SIXTEEN_BIT_SCALE
        self._shift = int(settings.sample_rate * 0.001 * settings.frame_shift_ms)
        mel_filters = _mel_filters(settings, framing)
        bins = np.arange(len(mel_filters) - 1)  # no filter reaches the Nyquist frequency
        angles = np.pi * bins / len(bins)
        twiddles = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
        bit_reversal = bins.reshape([2] * (len(bins).bit_length() - 1)).T.ravel()
        dct = dct_matrix(settings.mel_bins, settings.cepstra) * lifter_weights(settings.cepstra)
        self._tables = twiddles, bit_reversal, mel_filters, dct.astype(np.float32)

    def __call__(self, samples: Floats) -> Floats:
        if len(samples) < len(self._window):  # short speech, sped up, may fall below one frame
            samples = np.pad(samples, (0, len(self._window) - len(samples)))
        samples = np.require(samples, np.float32, ["C", "W"])  # or numba compiles again
        cepstra = compute_cepstra(samples, self._shift, self._window, *self._tables)
        if self.settings.subtract_mean:
            cepstra -= cepstra.mean(axis=0, dtype=np.float64)
        features: Floats = knf.compute_deltas(knf.DeltaOptions(order=self.settings.deltas), cepstra)
        return features


def dct_matrix(points: int, coefficients: int) -> Doubles:
    """(point, coefficient): the orthonormal DCT-II."""
    orders = np.arange(coefficients)
    cosines = np.cos(np.pi / points * np.outer(np.arange(points) + 0.5, orders))
    matrix: Doubles = cosines * np.sqrt(np.where(orders, 2, 1) / points)
    return matrix


def lifter_weights(cepstra: int) -> Doubles:
    weights: Doubles = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / LIFTER)
    return weights


def _mel_filters(settings: MfccSettings, framing: knf.FrameExtractionOptions) -> Floats:
    options = knf.MelBanksOptions()
    options.num_bins = settings.mel_bins
    return np.ascontiguousarray(knf.MelBanks(options, framing).get_matrix().T, np.float32)
