"""The sound that the benchmarks run on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sertk.audio.decode import read_audio
from sertk.core.arrays import Floats
from sertk.corpora import synthesis
from sertk.corpora.layout import audio_files

RATE = synthesis.RATE


def clips(directory: Path | None, seconds: float) -> list[Floats]:
    """Clips from the folder, in a seeded order, or else generated ones."""
    taken = []
    for clip in _recorded(directory) if directory else _generated():
        taken.append(clip)
        seconds -= len(clip) / RATE
        if seconds <= 0:
            return taken
    raise SystemExit(f"{directory}: needs {seconds:.0f} s more of audio")


def _recorded(directory: Path) -> Iterator[Floats]:
    files = audio_files(directory)
    for index in np.random.default_rng(0).permutation(len(files)):
        yield read_audio(files[index], RATE).clip()


def _generated() -> Iterator[Floats]:
    random = np.random.default_rng(0)
    while True:
        for emotion in synthesis.PROSODY:
            yield synthesis.babble(emotion, synthesis.Voice.draw(random), random)
