"""The one rule that turns a recording's channels into one, for training and prediction alike."""

from dataclasses import replace

import numpy as np

from sertk.audio.crosstalk import near_speech
from sertk.audio.decode import SAMPLES_PER_BLOCK, Audio
from sertk.audio.segmenter import find_speech
from sertk.audio.segments import MAX_OVERSHOOT_SECONDS
from sertk.core.arrays import Floats

# A channel has enough speech if its segments hold this share of its energy, or last this long.
ENOUGH_SHARE, ENOUGH_SECONDS = 0.25, 2.0
EXCERPT_SECONDS = 10


def to_mono(
    audio: Audio, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> Floats:
    """The given channel, or else the mean of `channels_to_mix`."""
    channels = channels_to_mix(audio, start, end) if channel is None else [channel]
    return mix(audio, start, end, channels)


def mix(audio: Audio, start: float, end: float | None, channels: list[int]) -> Floats:
    end = _clipped_end(audio, end)
    signals = [audio.clip(start, end, channel) for channel in channels]
    if len(signals) == 1:
        return signals[0]
    mixed: Floats = np.mean(signals, axis=0, dtype=np.float32)
    return mixed


def channels_to_mix(audio: Audio, start: float = 0.0, end: float | None = None) -> list[int]:
    """The channels in which the VAD finds speech.

    So music and noise stay out, and so do copies, which could cancel the speech or colour it.
    """
    count, end = audio.samples.shape[1], _clipped_end(audio, end)
    if count == 1:
        return [0]
    signals = [audio.clip(start, end, channel) for channel in range(count)]
    if all(np.array_equal(signals[0], signal) for signal in signals[1:]):
        return [0]
    audio = replace(audio, samples=np.column_stack(signals))
    return _channels_with_speech(audio) or _channels_without_copies(audio)


def _clipped_end(audio: Audio, end: float | None) -> float | None:
    if end is not None and end <= audio.seconds + MAX_OVERSHOOT_SECONDS:
        return min(end, audio.seconds)
    return end


def _channels_with_speech(audio: Audio) -> list[int]:
    starts = range(0, len(audio.samples), SAMPLES_PER_BLOCK)
    blocks = (replace(audio, samples=audio.samples[at : at + SAMPLES_PER_BLOCK]) for at in starts)
    # The VAD takes an odd note for speech, which must not let a channel of music in.
    enough_energy = ENOUGH_SHARE * audio.samples.var(axis=0) * len(audio.samples)
    energy, seconds = np.zeros((2, audio.samples.shape[1]))
    has_enough = np.zeros(len(energy), bool)
    for channel, start, end, samples in find_speech(blocks):
        energy[channel] += samples.var() * len(samples)
        seconds[channel] += end - start
        has_enough = (energy > enough_energy) | (seconds > ENOUGH_SECONDS)
        if has_enough.all():
            break
    return np.flatnonzero(has_enough if has_enough.any() else seconds).tolist()


def _channels_without_copies(audio: Audio) -> list[int]:
    """For audio in which the VAD finds no segment, such as a laugh or one short syllable."""
    length = EXCERPT_SECONDS * audio.rate
    start = max(0, int(audio.samples.max(axis=1).argmax()) - length // 2)
    excerpt = replace(audio, samples=audio.samples[start : start + length])  # around the peak
    channels = range(audio.samples.shape[1])
    return [channel for channel in channels if near_speech(excerpt, channel).any()] or [0]
