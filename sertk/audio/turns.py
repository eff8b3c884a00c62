"""Finds the stretches of speech in each channel of a recording, as it comes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sertk.audio.decode import MIN_SECONDS, Audio, is_silent
from sertk.audio.resample import Resampler, resample
from sertk.audio.tape import Tape
from sertk.audio.voice import FRAME, LOOKAHEAD, RATE, VoiceDetector
from sertk.core.arrays import Floats

FRAME_SECONDS, AHEAD = FRAME / RATE, LOOKAHEAD * FRAME
BEGINS_ABOVE, GOES_ON_ABOVE = 0.5, 0.35
# In frames. The detector gives the onset of a tone up to five.
FEWEST_VOICED, ENDING_PAUSE, MARGIN_BEFORE, MARGIN_AFTER = 6, 16, 6, 4
GLANCE = 10 * FRAME
LONGEST, EARLIEST_CUT, LATEST_CUT = 375, 110, 345

SAME_SOUND_CORRELATION, LONGEST_DELAY_SECONDS = 0.5, 0.3
# Of two channels with the same sound the first counts, unless the other has this much more power.
CLEARLY_LOUDER = 7


class Turn(NamedTuple):
    channel: int
    start: float
    end: float
    samples: Floats


def has_speech(samples: Floats, rate: int) -> bool:
    """Listens only until it has heard some."""
    if is_silent(samples):
        return False
    samples = resample(samples, rate, RATE)
    needed, peak = (
        max(1, min(FEWEST_VOICED, len(samples) // FRAME // 3)),
        float(np.ptp(samples)) / 2,
    )
    # Most clips tell at once, around their loudest sample.
    loudest = samples[max(0, int(samples.argmax()) - GLANCE // 2) :][:GLANCE]
    return _hears(loudest, peak, needed + 1, GLANCE) or _hears(samples, peak, needed, 4 * GLANCE)


def _hears(samples: Floats, peak: float, fewest_voiced: int, step: int) -> bool:
    padded = np.pad(samples, (0, -len(samples) % FRAME + AHEAD))[None]
    detector, cutter = VoiceDetector(1, peak), _Cutter(fewest_voiced)
    for start in range(0, len(samples), step):
        chances = detector(padded[:, start : start + step + AHEAD])[0]
        if list(cutter.hear(chances)) or cutter.is_speech:
            return True
    return False


def find_turns(blocks: Iterable[Audio]) -> Iterator[Turn]:
    """Each turn as soon as it has ended, so those of different channels may be out of order."""
    blocks = iter(blocks)
    first = next(blocks)
    channels = first.samples.shape[1]
    resampler, detector = Resampler(first.rate, RATE, channels), VoiceDetector(channels)
    tape, cutters = Tape(), [_Cutter(FEWEST_VOICED) for _ in range(channels)]
    unheard = np.zeros((0, channels), np.float32)
    for block in itertools.chain([first], blocks, [None]):
        if block:
            tape.append(block)
        unheard = np.concatenate([unheard, resampler(block.samples if block else None)])
        if not block:
            if tape.seconds < MIN_SECONDS:
                tape.cut(0, MIN_SECONDS).clip()  # refuses it as too short
            unheard = np.pad(unheard, ((0, 2 * ENDING_PAUSE * FRAME + AHEAD), (0, 0)))
        ready = len(unheard) // FRAME * FRAME - AHEAD
        if ready <= 0:
            continue
        frames, unheard = unheard[: ready + AHEAD], unheard[ready:]
        for channel, chances in enumerate(detector(frames.T)):
            for span in cutters[channel].hear(chances):
                start, end = (min(frame * FRAME_SECONDS, tape.seconds) for frame in span)
                sound = tape.cut(start, end)
                if not _is_copy(sound, channel):
                    yield Turn(channel, start, end, np.ascontiguousarray(sound.samples[:, channel]))
        tape.forget_before(min(cutter.first_needed for cutter in cutters) * FRAME_SECONDS)


class _Cutter:
    """From one channel's chances of speech to spans of frames."""

    def __init__(self, fewest_voiced: int) -> None:
        self._fewest_voiced = fewest_voiced
        self._chances: list[float] = []  # of the open turn
        self._heard = self._pause = self._last_end = 0

    @property
    def first_needed(self) -> int:
        return max(self._heard - len(self._chances) - MARGIN_BEFORE, self._last_end)

    @property
    def is_speech(self) -> bool:
        return sum(chance > BEGINS_ABOVE for chance in self._chances) >= self._fewest_voiced

    def hear(self, chances: Floats) -> Iterator[tuple[int, int]]:
        for chance in chances.tolist():
            self._heard += 1
            if not self._chances and chance <= BEGINS_ABOVE:
                continue
            self._chances.append(chance)
            self._pause = 0 if chance > GOES_ON_ABOVE else self._pause + 1
            if self._pause == ENDING_PAUSE:
                if self.is_speech:
                    yield self._close(self._heard - ENDING_PAUSE + MARGIN_AFTER)
                self._chances = []
            elif len(self._chances) == LONGEST:
                smooth = np.convolve(self._chances, np.ones(5), "same")
                cut = EARLIEST_CUT + int(smooth[EARLIEST_CUT:LATEST_CUT].argmin())
                yield self._close(self._heard - LONGEST + cut)
                del self._chances[:cut]

    def _close(self, end: int) -> tuple[int, int]:
        start, self._last_end = self.first_needed, end
        return start, end


def _is_copy(sound: Audio, channel: int) -> bool:
    """Whether another channel carries the same sound, and is the one that counts."""
    if sound.samples.shape[1] == 1:
        return False
    signals = sound.samples.T - sound.samples.mean(axis=0)[:, None]
    powers = np.square(signals).sum(axis=1, dtype=float)
    reach = int(LONGEST_DELAY_SECONDS * sound.rate)
    size = 1 << (signals.shape[1] + reach).bit_length()
    for other, power in enumerate(powers):
        needed = 1 / CLEARLY_LOUDER if other < channel else CLEARLY_LOUDER
        if other != channel and power > needed * powers[channel]:
            own, theirs = np.fft.rfft(signals[[channel, other]], size)
            products = np.roll(np.fft.irfft(own * theirs.conj()), reach)[: 2 * reach]
            if np.abs(products).max() > SAME_SOUND_CORRELATION * np.sqrt(power * powers[channel]):
                return True
    return False
