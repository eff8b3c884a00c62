"""How likely each frame of a recording is to be speech, by the Silero detector."""

import functools
import importlib.util
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sertk.core.arrays import Doubles, Floats, Integers
from sertk.core.onnx import open_session

RATE, FRAME, CONTEXT = 16_000, 512, 64
# The gain falls this many frames before a loud sound. Falling with it would flatten its onset.
LOOKAHEAD = 12

# Silero misses quiet speech, so each channel is raised towards this peak. All are in decibels.
WANTED_PEAK, MOST_GAIN = -3.0, 35.0
FADE_PER_FRAME = 1.0 * FRAME / RATE
# A frame this far below both another channel and its own recent peak is that channel's leak.
LEAK_MARGIN = 18.0
# After music, Silero stays deaf to speech for a while, so it starts afresh in a quiet pause.
QUIET_MARGIN, FORGETTING_PAUSE = 25.0, 16
FIRST_STATE = [np.zeros((1, 1, 128), np.float32)] * 2

Mask = np.typing.NDArray[np.bool_]


@functools.cache
def _silero() -> Any:
    """Opens the package's graph without importing it, as that would load torch."""
    package = importlib.util.find_spec("silero_vad")
    assert package is not None
    return open_session(Path(str(package.origin)).parent / "data/silero_vad_16k_sequence.onnx")


class VoiceDetector:
    """Takes a recording in blocks of whole frames. Where they are cut changes nothing."""

    def __init__(self, channels: int, known_peak: float = 0.0) -> None:
        self._context = np.zeros((channels, CONTEXT), np.float32)
        self._states = [FIRST_STATE] * channels
        self._quiet_for = np.zeros((channels, 1), np.int64)
        self._loudest = np.full((channels, 1), 20 * np.log10(known_peak + 1e-9))
        self._frames_heard = 0

    def __call__(self, block: Floats) -> Floats:
        """From channel by sample, at RATE, to channel by frame.

        The block's last LOOKAHEAD frames get no answer, and must begin the next block.
        """
        joined = np.concatenate([self._context, block], axis=1)
        self._context = joined[:, : -LOOKAHEAD * FRAME][:, -CONTEXT:]
        frames = sliding_window_view(joined, CONTEXT + FRAME, axis=1)[:, ::FRAME]
        frames = frames - frames.mean(axis=2, keepdims=True)
        peaks = 20 * np.log10(np.abs(frames).max(axis=2).astype(float) + 1e-9)
        recent = self._recent_peaks(sliding_window_view(peaks, LOOKAHEAD + 1, axis=1).max(axis=2))
        frames, peaks = frames[:, :-LOOKAHEAD], peaks[:, :-LOOKAHEAD]
        frames *= 10 ** (np.clip(WANTED_PEAK - recent, 0, MOST_GAIN) / 20)[..., None]
        chances = np.zeros(peaks.shape, np.float32)
        resets = self._quiet_lengths(peaks < recent - QUIET_MARGIN) == FORGETTING_PAUSE
        for channel, own in enumerate(frames):
            chances[channel] = self._listen(channel, own, resets[channel])
        chances[peaks < np.minimum(peaks.max(axis=0), recent) - LEAK_MARGIN] = 0
        return chances

    def _listen(self, channel: int, frames: Floats, resets: Mask) -> Floats:
        answers = []
        for first, stop in itertools.pairwise(sorted({0, *np.flatnonzero(resets), len(frames)})):
            hidden, cell = FIRST_STATE if resets[first] else self._states[channel]
            inputs = {"input": frames[first:stop], "h": hidden, "c": cell}
            answer, *self._states[channel] = _silero().run(None, inputs)
            answers.append(answer.ravel())
        return np.concatenate(answers)

    def _quiet_lengths(self, quiet: Mask) -> Integers:
        """For each frame, how many in a row have been quiet."""
        counts = np.arange(1, quiet.shape[1] + 1)
        last_loud = np.maximum.accumulate(np.where(quiet, -self._quiet_for, counts), axis=1)
        lengths: Integers = counts - last_loud
        self._quiet_for = lengths[:, -1:]
        return lengths

    def _recent_peaks(self, peaks: Doubles) -> Doubles:
        fading = FADE_PER_FRAME * (self._frames_heard + np.arange(peaks.shape[1]))
        loudest = np.maximum(np.maximum.accumulate(peaks + fading, axis=1), self._loudest)
        self._loudest, self._frames_heard = loudest[:, -1:], self._frames_heard + len(fading)
        recent: Doubles = loudest - fading
        return recent
