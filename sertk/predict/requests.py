"""One call of `sertk predict` or `transcribe`: its options, applied to each of its recordings."""

import functools
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from sertk.audio.annotations import ANY_RECORDING, read_annotations
from sertk.audio.audio_error import AudioError
from sertk.audio.headerless import RawFormat
from sertk.audio.segments import Segment
from sertk.core.errors import UserError
from sertk.core.files import read_text
from sertk.core.tables import parse_keyed_lines
from sertk.emotion.emotion_model import BUILT_IN
from sertk.emotion.named_model import Description, describe_model
from sertk.emotion.priors import resolve_priors
from sertk.predict.arguments import check_speakers
from sertk.predict.pipeline import Pipeline
from sertk.predict.predictor import Predictor
from sertk.predict.recordings import Recording, flat_name
from sertk.predict.stretches import Stretch
from sertk.predict.transcriber import Transcriber
from sertk.predict.utterances import SpeakerCount

log = logging.getLogger(__name__)

NAMES_SHOWN = 5
# What pyannote writes for a recording that has no name, or was given to it in memory.
UNNAMED = "<NA>", "waveform", ANY_RECORDING


class Request(msgspec.Struct, dict=True):
    """Plain values, so that it can be sent to a job on another machine."""

    model: str | None = None
    encoder: str | None = None
    asr: str | None = None
    language: str = "auto"
    sentiment: str | None = None
    min_confidence: float = 0.0
    priors: str | None = None
    speakers: SpeakerCount | None = None
    whole: bool = False
    segments: str | None = None
    text: str | None = None
    encoding: str = "utf-8"
    raw: RawFormat | None = None
    words_only: bool = False  # by `asr`, with no emotion model

    @property
    def labels(self) -> list[str]:
        return [] if self.words_only else self._description.labels

    @property
    def dimensions(self) -> list[str]:
        return [] if self.words_only else self._description.dimensions

    @property
    def extra_fields(self) -> list[str]:
        """Those of a stretch that these options fill in."""
        wanted = {"segment": self.segments, "text": self._has_text, "words": self.asr}
        for name in "sentiment", "polarity":
            wanted |= dict.fromkeys([name, f"{name}_probs"], self.sentiment)
        return [name for name, option in wanted.items() if option]

    def check(self, recordings: Sequence[Recording]) -> None:
        """Finds what would fail every recording, before any model is loaded."""
        if not self.words_only:
            resolve_priors(self.priors, self.labels)
        if self.whole and self.segments:
            raise UserError("give --whole or --segments, not both")
        self._check_speakers(recordings)
        if self.asr and self.text:
            raise UserError("give --asr or --text, not both")
        if self.text and not (self.whole or self.segments):
            raise UserError("--text goes with --whole or --segments")
        if self.sentiment and not self._has_text:
            raise UserError(
                "--sentiment needs words; add --asr or --text, or subtitles as --segments"
            )
        if not self._has_text and self._description.system == "words":
            raise UserError(f"{self.model} hears nothing; give the words with --text or --asr")
        if ANY_RECORDING in self._segments and len(recordings) > 1:
            raise UserError(
                f"{self.segments}: is of one recording, and there are {len(recordings)};"
                " give --segments a folder, with a file named after each"
            )
        for table in self._segments, self._texts:
            if table:
                _refuse_shared_keys(table, recordings)
        if self.segments:
            self._check_segments(recordings)

    def _check_speakers(self, recordings: Sequence[Recording]) -> None:
        check_speakers(self.speakers)
        if self.speakers and self.whole:
            raise UserError("give --speakers or --whole, not both; --summary sums up each speaker")
        if self.speakers and self.segments:
            raise UserError("give --speakers or --segments, not both; segments name their speakers")
        if self.speakers and any(recording.is_live for recording in recordings):
            raise UserError("--speakers needs a whole recording, not a live stream; name a file")

    def _check_segments(self, recordings: Sequence[Recording]) -> None:
        """Names each recording that has no segments, and the segments that have no recording."""
        keys = {recording.name: _key_in(self._segments, recording) for recording in recordings}
        if not any(keys.values()):
            raise UserError(
                f"{self.segments}: names none of the recordings; its first is"
                f" '{next(iter(self._segments))}', and theirs '{recordings[0].name}'"
            )
        for name, key in keys.items():
            if key is None:
                log.warning("%s: %s has no segment of it", name, self.segments)
        if unused := sorted(self._segments.keys() - set(keys.values())):
            names = ", ".join(f"'{key}'" for key in unused[:NAMES_SHOWN])
            if len(unused) > NAMES_SHOWN:
                names += f" and {len(unused) - NAMES_SHOWN} more"
            log.warning("%s: has segments of recordings not given: %s", self.segments, names)

    def load(self) -> Pipeline:
        if self.words_only:
            return Transcriber(self.asr, language=self.language, speakers=self.speakers)
        return Predictor(
            self.model,
            encoder=self.encoder,
            asr=self.asr,
            language=self.language,
            sentiment=self.sentiment,
            min_confidence=self.min_confidence,
            priors=self.priors,
            speakers=self.speakers,
        )

    def answer(self, predictor: Pipeline, recording: Recording) -> Iterable[Stretch]:
        """A live recording's stretches come as they end; another's only once all is read."""
        if self.whole:
            text = _look_up(self._texts, recording)
            if self.text and text is None:
                stem = Path(recording.name).stem
                raise AudioError(recording.name, f"--text has no line for it, nor for '{stem}'")
            return [predictor.whole(recording, text=text)]
        segments = self.segments_of(recording)
        if self.segments and not segments:
            return []
        if recording.is_live:
            return predictor.follow(recording, segments, self._texts)
        return predictor.timeline(recording, segments=segments, texts=self._texts)

    def segments_of(self, recording: Recording) -> list[Segment] | None:
        return _look_up(self._segments, recording)

    @property
    def _has_text(self) -> bool:
        given = (segment.text for found in self._segments.values() for segment in found)
        return bool(self.asr or self.text) or any(given)

    @functools.cached_property
    def _description(self) -> Description:
        return describe_model(self.model or BUILT_IN)

    @functools.cached_property
    def _segments(self) -> dict[str, list[Segment]]:
        if not self.segments:
            return {}
        return read_annotations(Path(self.segments), self.encoding, on_skip=log.warning)

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        text = read_text(Path(self.text), self.encoding) if self.text else ""
        return parse_keyed_lines(text, self.text)


def _key_in(table: Mapping[str, object], recording: Recording) -> str | None:
    path = Path(recording.name)
    without_suffix = recording.name.removesuffix(path.suffix)
    names = [recording.name, flat_name(recording.name), path.name, without_suffix]
    for name in *names, path.stem, flat_name(path.stem):  # flat, as --output DIR/ names its files
        for key in "_".join(name.split()), " ".join(name.split()):
            if key in table:
                return key
    if len(table) == 1 and (key := next(iter(table))) in UNNAMED:
        return key
    return None


def _look_up[T](table: Mapping[str, T], recording: Recording) -> T | None:
    return table.get(_key_in(table, recording) or "")


def _refuse_shared_keys(table: Mapping[str, object], recordings: Sequence[Recording]) -> None:
    owners: dict[str, str] = {}
    for recording in recordings:
        key = _key_in(table, recording)
        if key and owners.setdefault(key, recording.name) != recording.name:
            raise UserError(f"'{key}' could mean {owners[key]} or {recording.name}; use a wav.scp")
