"""Kaldi's MFCC: kaldi-native-fbank's window, mel filters and deltas around one batched FFT."""

import kaldi_native_fbank as knf
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from sertk.core.arrays import Floats
from sertk.core.blas import one_blas_thread
from sertk.core.settings import MfccSettings

SIXTEEN_BIT_SCALE = 32768
PREEMPHASIS = 0.97
LIFTER = 22
ENERGY_FLOOR = np.finfo(np.float32).eps
FRAMES_PER_BLOCK = 128  # keeps a block's spectra in the cache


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
        self._mel_filters = _mel_filters(settings, framing)
        self._fft_size = 2 * (len(self._mel_filters) - 1)
        orders = np.arange(settings.cepstra)
        dct = scipy.fft.dct(np.eye(settings.mel_bins), norm="ortho")[:, orders]
        self._liftered_dct = (dct * (1 + LIFTER / 2 * np.sin(np.pi * orders / LIFTER))).astype("f4")

    def __call__(self, samples: Floats) -> Floats:
        if len(samples) < len(self._window):  # a short clip, sped up, may fall below one frame
            samples = np.pad(samples, (0, len(self._window) - len(samples)))
        frames = sliding_window_view(samples, len(self._window))[:: self._shift]
        starts = range(0, len(frames), FRAMES_PER_BLOCK)
        with one_blas_thread():
            cepstra = np.concatenate(
                [self._cepstra(frames[start : start + FRAMES_PER_BLOCK]) for start in starts]
            )
        if self.settings.subtract_mean:
            cepstra -= cepstra.mean(axis=0, dtype=np.float64)
        features: Floats = knf.compute_deltas(knf.DeltaOptions(order=self.settings.deltas), cepstra)
        return features

    def _cepstra(self, frames: Floats) -> Floats:
        centred = frames - frames.mean(axis=1, keepdims=True)
        # Pre-emphasis runs over the flat block, which is faster; first samples are mended after.
        first_samples = centred[:, 0] * (1 - PREEMPHASIS)
        flat = centred.reshape(-1)
        flat[1:] -= PREEMPHASIS * flat[:-1]
        centred[:, 0] = first_samples
        padded = np.zeros((len(frames), self._fft_size), np.float32)
        np.multiply(centred, self._window, out=padded[:, : len(self._window)])
        parts = scipy.fft.rfft(padded).view(np.float32)
        np.square(parts, out=parts)
        energies = (parts[:, ::2] + parts[:, 1::2]) @ self._mel_filters
        cepstra: Floats = np.log(np.maximum(energies, ENERGY_FLOOR)) @ self._liftered_dct
        return cepstra


def _mel_filters(settings: MfccSettings, framing: knf.FrameExtractionOptions) -> Floats:
    options = knf.MelBanksOptions()
    options.num_bins = settings.mel_bins
    return np.ascontiguousarray(knf.MelBanks(options, framing).get_matrix().T, np.float32)
