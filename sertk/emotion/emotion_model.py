"""What the emotion systems share: a finished model's shape, and a fold's tables of predictions."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError
from sertk.core.model_card import read_card, read_header, require_fitting_parts
from sertk.core.tables import read_table, write_table
from sertk.data.folds import Fold
from sertk.data.listeners import from_unit_range
from sertk.emotion.systems import SYSTEMS
from sertk.scoring.predictions import (
    TEST_TABLE,
    VALIDATION_TABLE,
    Prediction,
    most_probable,
    write_predictions,
)

TRAINING_HASHES_TABLE = "heard.tsv"
BUILT_IN = Path(__file__).parent.parent / "builtin"


class EmotionModel(Protocol):
    @property
    def labels(self) -> list[str]: ...

    @property
    def sample_rate(self) -> int: ...

    def outputs(self, samples: Floats, words: str = "") -> Doubles:
        """The posteriors of `labels` under equal priors, and then any ratings that its card names.

        `samples` are mono, at `sample_rate`.
        """


def load_emotion_model(directory: Path, encoder: Path | None = None) -> EmotionModel:
    """`encoder` is for the systems that hold no encoder."""
    system = read_header(directory).system
    if system not in SYSTEMS:
        raise UserError(f"{directory}: a model of '{system}', which is no emotion system here")
    load: Callable[..., EmotionModel] = importlib.import_module(SYSTEMS[system].model).load
    with require_fitting_parts(directory):
        model = load(directory, encoder) if SYSTEMS[system].borrows_encoder else load(directory)
        if directory != BUILT_IN:  # the tests have tried it, and a trial would slow every start
            try_model(model, len(read_card(directory, object).scales))
    return model


def try_model(model: EmotionModel, ratings: int = 0) -> None:
    trial = model.outputs(np.zeros(model.sample_rate // 4, np.float32))
    if len(trial) != len(set(model.labels)) + ratings:
        raise ValueError(f"it has {len(trial)} outputs for the labels {model.labels}")


def read_training_hashes(directory: Path) -> set[str]:
    """Hashes of the audio that a model was trained or validated on."""
    return {row["audio"] for row in read_table(directory / TRAINING_HASHES_TABLE, "audio")}


def write_training_hashes(directory: Path, hashes: set[str]) -> None:
    write_table(directory / TRAINING_HASHES_TABLE, ["audio"], zip(sorted(hashes)))


def write_fold_tables(
    directory: Path, fold: Fold, held_out: Mapping[str, Doubles], per_speaker: bool = False
) -> None:
    """`held_out` has outputs by utterance, each from a model that was not trained on it.

    Test utterances go to one table, and the others to another, on which settings may be chosen.
    """
    write_training_hashes(directory, {row.audio for row in fold.rows if row.part != "test"})
    if not fold.part("test"):
        return  # the last model, which is passed on, names none of the user's utterances
    labels, name = fold.labels, Path(str(fold.source)).stem
    tables: dict[str, list[Prediction]] = {}
    for row in fold.rows:
        if row.id in held_out:
            outputs = held_out[row.id].tolist()
            probs, rated = dict(zip(labels, outputs)), zip(fold.scales, outputs[len(labels) :])
            ratings = {d: from_unit_range(value, fold.scales[d]) for d, value in rated}
            answer = most_probable(probs) if probs else ""
            prediction = Prediction(row.id, name, row.label, answer, probs, ratings, per_speaker)
            table = TEST_TABLE if row.part == "test" else VALIDATION_TABLE
            tables.setdefault(table, []).append(prediction)
    for table, predictions in tables.items():
        write_predictions(directory / table, labels, predictions)
