"""The files that one training step leaves for the next."""

from pathlib import Path

import msgspec

from sertk.core.errors import UserError
from sertk.core.files import read_json, write_json
from sertk.core.settings import MfccSettings
from sertk.corpora.folds import Fold
from sertk.features.directory import read_feature_settings

UNITS_FILE = "units.safetensors"
LSA_FILE = "lsa.safetensors"
DNN_FILE = "dnn.safetensors"
VECTORS_FILE = "vectors.ark"
TRAINING_FILE = "training.json"
LINEAGE_FILE = "lineage.json"


class Lineage(msgspec.Struct):
    """Passed from step to step, so that parts of different folds or front ends cannot mix."""

    mfcc: MfccSettings
    unit_count: int
    labels: list[str]
    speakers: list[str]  # all whom training has heard

    def write(self, directory: Path) -> None:
        write_json(directory / LINEAGE_FILE, self)


def read_lineage(
    directory: Path, features: Path | None = None, fold: Fold | None = None
) -> Lineage:
    """Also checks it against the `features` or the `fold` that the next step will use."""
    lineage = read_json(directory / LINEAGE_FILE, Lineage)
    if features and read_feature_settings(features, MfccSettings) != lineage.mfcc:
        raise UserError(f"{features}: dumped with other settings than {directory} was trained on")
    if fold and (fold.speakers, fold.labels) != (lineage.speakers, lineage.labels):
        raise UserError(f"{directory}: was not trained on the training part of {fold.source}")
    return lineage
