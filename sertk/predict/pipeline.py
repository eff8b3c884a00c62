"""What `Predictor` and `Transcriber` share: from audio to utterances, and on to their labels."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING

from msgspec.structs import replace
from numpy.typing import ArrayLike

from sertk.audio.audio_error import AudioError
from sertk.audio.decode import Audio
from sertk.audio.segments import Segment, checked
from sertk.core.errors import UserError
from sertk.predict import recordings
from sertk.predict.arguments import as_array, as_segments, check_texts, require
from sertk.predict.recordings import Recording
from sertk.predict.stretches import Stretch
from sertk.predict.utterances import (
    SpeakerCount,
    Utterance,
    detected_utterances,
    given_utterances,
    if_spoken,
    unlabelled,
)

if TYPE_CHECKING:
    from sertk.predict.words import WordFinder

PathLike = str | os.PathLike[str]
AudioInput = PathLike | ArrayLike | Recording


class Pipeline(ABC):
    def __init__(
        self, rate: int, longest: float, words: WordFinder | None, speakers: SpeakerCount | None
    ) -> None:
        """Up to `longest` seconds, a whole recording is one utterance."""
        self._rate, self._longest, self._words, self._speakers = rate, longest, words, speakers

    @abstractmethod
    def _label(self, utterances: Iterable[Utterance], is_live: bool) -> Iterator[Stretch]:
        """Takes utterances that have their words."""

    @abstractmethod
    def _label_whole(self, whole: Stretch, parts: Sequence[Stretch]) -> Stretch:
        """A long recording's answer, from those of its stretches."""

    def timeline(
        self,
        audio: AudioInput,
        rate: int | None = None,
        *,
        segments: Iterable[Segment | tuple[float, float]] | None = None,
        texts: Mapping[str, str] | None = None,
    ) -> list[Stretch]:
        """The stretches of speech in a file, or in an array at `rate`, in order of time.

        `segments` replace the VAD, and `texts` gives their words by name.
        """
        found = self.follow(_as_recording(audio, rate), segments, texts)
        return sorted(found, key=lambda stretch: (stretch.start, stretch.channel))

    def whole(
        self, audio: AudioInput, rate: int | None = None, *, text: str | None = None
    ) -> Stretch:
        """One answer for a file, or for an array at `rate`."""
        require("text", text, str | None, "a string")
        if self._speakers:
            raise UserError("speakers cannot be told apart in one answer for the whole recording")
        recording = _as_recording(audio, rate)
        blocks, head, seconds = recording.blocks(self._rate), [], 0.0
        for block in blocks:
            head.append(block)
            seconds += block.seconds
            if seconds > self._longest:
                return self._from_stretches(recording.name, itertools.chain(head, blocks), text)
        joined = Audio.join(head)
        stretch = unlabelled(recording.name, 0, 0.0, joined.seconds, text=text)
        return next(self._run([if_spoken(stretch, joined)], is_live=True))

    def stream(self, blocks: Iterable[ArrayLike], rate: int) -> Iterator[Stretch]:
        """Takes a live recording in blocks of any size, and gives each stretch as it ends."""
        require("blocks", blocks, Iterable, "arrays of samples")
        require("rate", rate, Real | None, "a number of hertz")
        arrays = (as_array("each block", block, "an array of samples") for block in blocks)
        return self.follow(recordings.of_arrays(arrays, rate, is_live=True))

    def follow(
        self,
        recording: Recording,
        segments: Iterable[Segment | tuple[float, float]] | None = None,
        texts: Mapping[str, str] | None = None,
    ) -> Iterator[Stretch]:
        """Stretches in the order in which they end."""
        check_texts(texts, has_segments=segments is not None)
        if self._speakers and segments is not None:
            raise UserError("give speakers or segments, not both; a Segment may name its speaker")
        if self._speakers and recording.is_live:
            raise UserError("speakers cannot be told apart in a live stream; save it to a file")
        if segments is None:
            return self._run(self._detect(recording, self._speakers), recording.is_live)
        try:
            wanted = [checked(segment) for segment in as_segments(segments)]
        except ValueError as error:
            raise AudioError(recording.name, str(error)) from None
        utterances = given_utterances(recording, self._rate, wanted, texts)
        return self._run(utterances, recording.is_live)

    def _detect(self, recording: Recording, speakers: SpeakerCount | None) -> Iterator[Utterance]:
        return detected_utterances(recording, self._rate, bool(self._words), speakers)

    def _from_stretches(self, file: str, blocks: Iterator[Audio], text: str | None) -> Stretch:
        samples = 0

        def counted(_rate: int) -> Iterator[Audio]:
            nonlocal samples
            for block in blocks:
                samples += len(block.samples)
                yield block

        found = self._detect(Recording(file, counted), None)
        # Each counts as another speaker's, or normalising by speaker would erase their mean.
        utterances = (
            u._replace(stretch=replace(u.stretch, text=text, speaker=str(number)))
            for number, u in enumerate(found)
        )
        parts = sorted(self._run(utterances, is_live=False), key=lambda part: part.start)
        whole = unlabelled(file, 0, 0.0, samples / self._rate, text=text)
        if text is None and self._words:
            text = " ".join(part.text for part in parts if part.text)
            words = [word for part in parts for word in part.words or []]
            whole = replace(whole, text=text, words=words)
        return self._label_whole(whole, parts)

    def _run(self, utterances: Iterable[Utterance], is_live: bool) -> Iterator[Stretch]:
        if self._words:
            utterances = self._words(utterances, self._rate, is_live)
        return self._label(utterances, is_live)


def _as_recording(audio: AudioInput, rate: int | None) -> Recording:
    if isinstance(audio, Recording):
        return audio
    if isinstance(audio, str | os.PathLike):
        return recordings.of_file(os.fspath(audio))
    array = as_array("audio", audio, "a path or an array of samples")
    require("rate", rate, Real | None, "a number of hertz")
    return recordings.of_arrays([array], rate, is_live=False)
