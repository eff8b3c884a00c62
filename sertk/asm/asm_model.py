"""A finished ASM system, from samples to posteriors and ratings."""

from dataclasses import dataclass
from pathlib import Path

from sertk.asm.lineage import DNN_FILE, LSA_FILE, UNITS_FILE
from sertk.asm.lsa import Lsa
from sertk.asm.units import Units
from sertk.core.arrays import Doubles, Floats
from sertk.core.model_card import read_card
from sertk.core.settings import MfccSettings
from sertk.core.tensors import StoredTensors
from sertk.features.mfcc import Mfcc
from sertk.nn.dnn import Dnn, activate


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

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        alignment = self.units.decode_utterance(self.mfcc(samples))
        return activate(self.dnn.scores(self.lsa.project(alignment.units)), len(self.labels))


def load(directory: Path) -> AsmModel:
    card = read_card(directory, MfccSettings)
    units = Units.from_tensors(StoredTensors(directory / UNITS_FILE))
    lsa = Lsa.from_tensors(StoredTensors(directory / LSA_FILE))
    if lsa.unit_count != len(units):
        raise ValueError("the numbers of units differ")
    dnn = Dnn.from_tensors(StoredTensors(directory / DNN_FILE))
    return AsmModel(card.labels, Mfcc(card.front_end), units, lsa, dnn)
