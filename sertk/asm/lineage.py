"""The files that one training step leaves for the next, and the checks that they fit."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from sertk.core.errors import UserError
from sertk.core.files import read_json, write_json
from sertk.core.model_card import CARD_NAME, read_card
from sertk.core.settings import MfccSettings
from sertk.data.folds import Fold, FoldRow
from sertk.data.listeners import Scale
from sertk.features.feature_directory import read_feature_settings
from sertk.features.front_ends import FOREIGN

STATES_FILE = "states.safetensors"
UNITS_FILE = "units.safetensors"
LSA_FILE = "lsa.safetensors"
DNN_FILE = "dnn.safetensors"
SEQUENCES_FILE = "units.txt"
DURATIONS_FILE = "durations.txt"
VECTORS_FILE = "vectors.ark"
TRAINING_FILE = "training.json"
LINEAGE_FILE = "lineage.json"


class Lineage(msgspec.Struct, omit_defaults=True):
    """Passed from step to step, so that parts of different folds or front ends cannot mix."""

    mfcc: MfccSettings | None  # none, once a step has read a table of unknown origin
    unit_count: int
    labels: list[str]
    speakers: list[str]  # all who were seen in training
    scales: dict[str, Scale] = {}  # of the ratings

    def write(self, directory: Path) -> None:
        write_json(directory / LINEAGE_FILE, self)


def read_lineage(
    directory: Path, features: Path | None = None, fold: Fold | None = None
) -> Lineage:
    """Also checks it against the `features` or the `fold` that the next step will use."""
    if (directory / CARD_NAME).exists():  # a finished model, which names none of its speakers
        part_of(directory, UNITS_FILE)
        card = read_card(directory, MfccSettings)
        lineage = Lineage(card.front_end, 0, card.labels, [], card.scales)
    else:
        lineage = read_json(directory / LINEAGE_FILE, Lineage)
    dumped = features and front_end_of(features)
    if dumped and lineage.mfcc and dumped != lineage.mfcc:
        raise UserError(f"{features}: dumped with other settings than {directory} was trained on")
    trained_on = lineage.speakers, lineage.labels, lineage.scales
    if fold and (fold.speakers, fold.labels, fold.scales) != trained_on:
        raise UserError(f"{directory}: was not trained on the training part of {fold.source}")
    return lineage


def front_end_of(features: Path) -> MfccSettings | None:
    if read_feature_settings(features, dict[str, object]) == msgspec.to_builtins(FOREIGN):
        return None
    return read_feature_settings(features, MfccSettings)


def part_of(trained: Path, name: str) -> Path:
    if not (trained / name).is_file():
        raise UserError(f"{trained}: has no {name}; name a model of asm, such as exp/asm/model")
    return trained / name


def select_rows[T](table: Mapping[str, T], rows: Sequence[FoldRow], source: Path) -> list[T]:
    try:
        return [table[row.id] for row in rows]
    except KeyError as error:
        raise UserError(f"{source}: lacks {error} of the fold; dump the features again") from None
