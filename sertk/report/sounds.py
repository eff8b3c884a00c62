"""Clips of a corpus, small enough to play from within a page."""

import logging
from pathlib import Path

import av

from sertk.audio.decode import AudioError, read_audio
from sertk.core.arrays import Floats
from sertk.corpora.manifests import read_utterances
from sertk.features.front_ends import SAMPLE_RATE

log = logging.getLogger(__name__)
LONGEST_SECONDS = 20
BITS_PER_SECOND = 32_000


class Sounds:
    def __init__(self, corpus: Path, folder: Path) -> None:
        self.utterances = {utterance.id: utterance for utterance in read_utterances(corpus)}
        self._numbers = {name: number for number, name in enumerate(self.utterances, 1)}
        self._prefix, self._folder = corpus.name, folder

    def samples(self, name: str) -> Floats | None:
        """The clip's beginning, or None if its recording has gone since it was prepared."""
        own = self.utterances[name]
        try:
            clip = read_audio(own.path, SAMPLE_RATE).clip(own.start, own.end, own.channel)
        except AudioError as error:
            log.warning("leaving out a sound: %s", error)
            return None
        return clip[: LONGEST_SECONDS * SAMPLE_RATE]

    def file(self, name: str) -> str:
        """Writes the clip once, and returns its place in the folder, or an empty text."""
        file = f"sounds/{self._prefix}{self._numbers[name]}.mp3"
        if not (self._folder / file).exists():
            if (samples := self.samples(name)) is None:
                return ""
            _write_mp3(self._folder / file, samples)
        return file


def _write_mp3(path: Path, samples: Floats) -> None:
    path.parent.mkdir(exist_ok=True)
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate = SAMPLE_RATE
    with path.open("wb") as file, av.open(file, "w", "mp3") as container:
        stream = container.add_stream("mp3", SAMPLE_RATE, layout="mono", bit_rate=BITS_PER_SECOND)
        container.mux(stream.encode(frame) + stream.encode(None))
