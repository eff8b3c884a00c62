"""Opens a model directory of any system."""

import importlib
from pathlib import Path
from typing import Protocol

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.systems.model_directory import read_header

EMOTION_SYSTEMS = {"asm": "sertk.systems.asm.model"}  # modules that define `load`


class EmotionModel(Protocol):
    @property
    def labels(self) -> list[str]: ...

    @property
    def sample_rate(self) -> int: ...

    def probabilities(self, samples: Floats) -> Doubles:
        """In the order of `labels`, from mono samples at `sample_rate`."""


def load_emotion_model(directory: Path) -> EmotionModel:
    system = read_header(directory).system
    if system not in EMOTION_SYSTEMS:
        raise UserError(f"{directory}: a model of '{system}', which is no emotion system here")
    model: EmotionModel = importlib.import_module(EMOTION_SYSTEMS[system]).load(directory)
    return model
