"""A finished adapted model: its base, and a correction of the base's log probabilities."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.model_card import read_card
from sertk.core.tensors import StoredTensors
from sertk.emotion.emotion_model import EmotionModel
from sertk.emotion.named_model import BASE_FOLDER, open_model
from sertk.emotion.portable_model import PortableModel
from sertk.nn.dnn import Dnn, softmax

CORRECTION_FILE = "correction.safetensors"
PROBABILITY_FLOOR = 1e-12


@dataclass(frozen=True)
class RescaledModel:
    base: EmotionModel
    inverse_temperature: float
    bias: Doubles
    labels: list[str]
    sample_rate: int

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        probs, ratings = np.split(self.base.outputs(samples, words), [len(self.labels)])
        logs = np.log(probs + PROBABILITY_FLOOR)
        return np.concatenate([softmax(self.inverse_temperature * logs + self.bias), ratings])


def load(directory: Path, encoder: Path | None) -> EmotionModel:
    base = open_model(directory / BASE_FOLDER, encoder)
    stored = StoredTensors(directory / CORRECTION_FILE)
    inverse_temperature, bias = stored["sharpness"].item(), stored["bias"]
    if read_card(directory, object).labels != base.labels or len(bias) != len(base.labels):
        raise UserError(f"{directory}: damaged: its parts do not fit together")
    if not isinstance(base, PortableModel):
        return RescaledModel(base, inverse_temperature, bias, base.labels, base.sample_rate)
    # The base's head is linear, so the correction folds into it. Valence follows the corrected
    # posteriors. Arousal stays, as no label says what it should be.
    ((old_weight, old_bias),) = base.head.layers
    layer = (
        inverse_temperature * old_weight + stored["weight"],
        inverse_temperature * old_bias + bias,
    )
    # Labels have moved the scores to where the reference for neutral speech no longer holds.
    neutral_scores = None if stored["weight"].any() else base.neutral_scores
    return dataclasses.replace(base, head=Dnn((layer,)), neutral_scores=neutral_scores)
