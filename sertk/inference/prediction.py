"""The emotion of a whole recording."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from sertk.audio.decode import is_silent, read_audio
from sertk.core.errors import UserError
from sertk.evaluation.predictions import most_probable, rounded
from sertk.systems.emotion import EmotionModel

NO_SPEECH = "no_speech"


class Stretch(msgspec.Struct):
    file: str
    channel: int
    start: float
    end: float
    emotion: str
    probs: dict[str, float]


def predict_whole(model: EmotionModel, transcripts: Mapping[str, str], file: str) -> Stretch:
    """`transcripts` are keyed by a file's name, as given or with no folder and suffix."""
    audio = read_audio(Path(file), model.sample_rate)
    samples, end = audio.clip(), round(audio.seconds, 3)
    if is_silent(samples):
        return Stretch(file, 0, 0.0, end, NO_SPEECH, {})
    words = transcripts.get(file, transcripts.get(Path(file).stem))
    if transcripts and words is None:
        raise UserError(
            f"{file}: --text has no line for it, under that name or '{Path(file).stem}'"
        )
    probabilities = dict(zip(model.labels, model.probabilities(samples, words or "").tolist()))
    return Stretch(file, 0, 0.0, end, most_probable(probabilities), rounded(probabilities))
