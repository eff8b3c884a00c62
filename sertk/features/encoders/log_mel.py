"""Whisper's input, as Whisper defines it and in a form that hides how a clip was recorded."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sertk.core.arrays import Floats
from sertk.core.blas import one_blas_thread

WINDOW, SHIFT = 400, 160
HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)

# Powers, as ratios. The speech is set to one level, above a floor that hides faint noise.
SPEECH_POWER, FLOOR_POWER = 10.0, 1e-4
VOICE_BANDS = slice(4, 60)  # about 150 Hz to 4 kHz, which a telephone keeps
QUIETEST_SPEECH, NOISE_MARGIN, ALWAYS_SPEECH = 10**-3.5, 2.5, 10**-1.5
MARGIN_STATES, WIDENING_STATES = 5, 2


def mel_powers(samples: Floats, filters: Floats) -> Floats:
    """Frame by band."""
    frames = sliding_window_view(np.pad(samples, WINDOW // 2, "reflect"), WINDOW)[::SHIFT][:-1]
    spectra = np.fft.rfft(frames * HANN).astype(np.complex64, copy=False)
    with one_blas_thread():
        powers: Floats = (spectra.real**2 + spectra.imag**2) @ filters.T
    return powers


def plain_log_mel(samples: Floats, filters: Floats) -> Floats:
    logs = np.log10(np.maximum(mel_powers(samples, filters), 1e-10))
    scaled: Floats = (np.maximum(logs, logs.max() - 8) + 4) / 4
    return scaled


def levelled_log_mel(samples: Floats, filters: Floats) -> tuple[Floats, Floats]:
    """The spoken span at a fixed level, and the weight of each state, which is a pair of frames.

    Pauses weigh nothing, as they tell more of the room than of the speaker.
    """
    powers = mel_powers((samples - samples.mean()) / (samples.std() or 1), filters) + 1e-12
    pairs = powers[: len(powers) // 2 * 2].reshape(-1, 2, len(filters))
    loudness = _running_sum(pairs[..., VOICE_BANDS].sum(axis=(1, 2)), 1)
    above_noise = max(QUIETEST_SPEECH * loudness.max(), NOISE_MARGIN * np.quantile(loudness, 0.1))
    spoken = loudness > min(above_noise, ALWAYS_SPEECH * loudness.max())
    first, last = np.flatnonzero(spoken)[[0, -1]]
    span = slice(max(0, first - MARGIN_STATES), last + MARGIN_STATES + 1)
    gain = SPEECH_POWER / pairs[spoken].sum(axis=2).mean()
    logs = np.log10(gain * pairs[span] + FLOOR_POWER).reshape(-1, len(filters))
    weights = (_running_sum(spoken.astype(np.float32), WIDENING_STATES)[span] > 0).astype("f4")
    return (logs + 4) / 4, weights / weights.sum()


def _running_sum(values: Floats, reach: int) -> Floats:
    sums: Floats = sliding_window_view(np.pad(values, reach), 2 * reach + 1).sum(axis=1)
    return sums
