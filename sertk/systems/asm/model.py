"""A finished ASM system, from samples to probabilities."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sertk.asm.lsa import Lsa
from sertk.asm.units import Units
from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.settings import MfccSettings
from sertk.core.tensors import StoredTensors
from sertk.features.mfcc import Mfcc
from sertk.nn.dnn import Dnn
from sertk.systems.asm.parts import DNN_FILE, LSA_FILE, UNITS_FILE
from sertk.systems.model_directory import read_card


@dataclass(frozen=True)
class AsmModel:
    labels: list[str]
    mfcc: Mfcc
    units: Units
    lsa: Lsa
    dnn: Dnn

    @property
    def sample_rate(self) -> int:
        return self.mfcc.settings.sample_rate

    def probabilities(self, samples: Floats, words: str = "") -> Doubles:
        transcript = self.units.transcribe_alone(self.mfcc(samples))
        return self.dnn.probabilities(self.lsa.project(transcript.units))


def load(directory: Path) -> AsmModel:
    card = read_card(directory, MfccSettings)
    try:
        model = AsmModel(
            card.labels,
            Mfcc(card.front_end),
            Units.from_tensors(StoredTensors(directory / UNITS_FILE)),
            Lsa.from_tensors(StoredTensors(directory / LSA_FILE)),
            Dnn.from_tensors(StoredTensors(directory / DNN_FILE)),
        )
        outputs = len(model.probabilities(np.zeros(model.sample_rate, np.float32)))
        if outputs != len(set(card.labels)) or model.lsa.unit_count != len(model.units):
            raise ValueError("the numbers of labels or units differ")
    except (ValueError, IndexError) as error:
        raise UserError(f"{directory}: damaged: its parts do not fit together: {error}") from None
    return model
