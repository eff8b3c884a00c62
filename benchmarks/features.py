"""The front end, from samples in memory to cepstra."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.speech import RATE, clips
from benchmarks.timing import Case, race
from sertk.core.arrays import Floats
from sertk.core.settings import MfccSettings
from sertk.features.mfcc import Mfcc

SECONDS = 600


def mfcc_vs_lhotse(audio: Path | None) -> Iterator[Case]:
    import lhotse

    peer = lhotse.Mfcc(lhotse.MfccConfig(window_type="hamming", num_filters=40, high_freq=0))
    ours = Mfcc(
        MfccSettings(frame_length_ms=25, frame_shift_ms=10, mel_bins=40, cepstra=13, deltas=0)
    )

    def case(name: str, sounds: list[Floats]) -> Case:
        times = race(
            lambda: [peer.extract(sound, RATE) for sound in sounds],
            lambda: [ours(sound) for sound in sounds],
            # lhotse pads the edges and floors at another scale, so only the sizes compare.
            agree=lambda a, b: all(abs(len(x) - len(y)) <= 3 for x, y in zip(a, b)),
        )
        return Case(name, sum(map(len, sounds)) / RATE, "seconds of audio", *times)

    sounds = clips(audio, SECONDS)
    yield case("clips", sounds)
    yield case("one recording", [np.concatenate(sounds)])
