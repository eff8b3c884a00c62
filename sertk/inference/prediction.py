"""The emotion of a whole recording."""

from pathlib import Path

import msgspec

from sertk.audio.decode import is_silent, read_audio
from sertk.evaluation.predictions import most_probable, rounded
from sertk.inference.models import EmotionModel

NO_SPEECH = "no_speech"


class Stretch(msgspec.Struct):
    file: str
    channel: int
    start: float
    end: float
    emotion: str
    probs: dict[str, float]


def predict_whole(model: EmotionModel, file: str) -> Stretch:
    audio = read_audio(Path(file), model.sample_rate)
    samples, end = audio.clip(), round(audio.seconds, 3)
    if is_silent(samples):
        return Stretch(file, 0, 0.0, end, NO_SPEECH, {})
    probabilities = dict(zip(model.labels, model.probabilities(samples).tolist()))
    return Stretch(file, 0, 0.0, end, most_probable(probabilities), rounded(probabilities))
