"""What the emotion systems share: a finished model's shape, and a fold's tables of predictions."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Literal, Protocol

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError, suggest
from sertk.core.tables import read_table, write_table
from sertk.corpora.folds import Fold
from sertk.evaluation.predictions import (
    TEST_TABLE,
    VALIDATION_TABLE,
    Prediction,
    most_probable,
    write_predictions,
)
from sertk.systems.model_directory import read_header

HEARD_TABLE = "heard.tsv"
# A system is the module or package of its name beside this one, but for these.
ALIASES = {"large_encoder": "encoder", "best": "fusion"}
NO_EMOTION_SYSTEMS = {
    *("asr", "sentiment"),
    *("emotion", "training", "model_directory", "linear", "linear_fitting"),
}
_IS_PACKAGE = {own.name: own.ispkg for own in pkgutil.iter_modules([str(Path(__file__).parent)])}
_RANKS = {"asm": -3, "fcn": -2, "fusion": -1, "best": 1}  # results show the paper's systems first
EMOTION_SYSTEMS = sorted(
    {*_IS_PACKAGE, *ALIASES} - NO_EMOTION_SYSTEMS, key=lambda name: (_RANKS.get(name, 0), name)
)
FUSIONS = ("fusion", "best")
BORROWERS = ("portable", "adapted")
BUILT_IN = Path(__file__).parent.parent / "builtin"


class EmotionModel(Protocol):
    @property
    def labels(self) -> list[str]: ...

    @property
    def sample_rate(self) -> int: ...

    def probabilities(self, samples: Floats, words: str = "") -> Doubles:
        """In the order of `labels`, from mono samples at `sample_rate` and any transcript."""


def require_system(name: str) -> str:
    if name not in EMOTION_SYSTEMS:
        raise UserError(f"unknown system '{name}'; {suggest(name, EMOTION_SYSTEMS)}")
    return name


def system_module(system: str, part: Literal["model", "fitting"]) -> ModuleType:
    """A package has `load` in its model.py and `fit` in its fitting.py, which loads more."""
    name = ALIASES.get(system, system)
    return importlib.import_module(f"sertk.systems.{name}" + f".{part}" * _IS_PACKAGE[name])


def may_join_fusion(system: str) -> bool:
    return system in EMOTION_SYSTEMS and system not in (*FUSIONS, *BORROWERS)


def load_emotion_model(directory: Path, encoder: Path | None = None) -> EmotionModel:
    """`encoder` is for the systems that do not hold their own."""
    system = read_header(directory).system
    if system not in EMOTION_SYSTEMS:
        raise UserError(f"{directory}: a model of '{system}', which is no emotion system here")
    load: Callable[..., EmotionModel] = system_module(system, "model").load
    try:
        model = load(directory, encoder) if system in BORROWERS else load(directory)
        if directory == BUILT_IN:
            return model  # the tests have tried it, and a trial would slow every start
        trial = model.probabilities(np.zeros(model.sample_rate // 4, np.float32))
        if len(trial) != len(set(model.labels)):
            raise ValueError(f"it has {len(trial)} outputs for the labels {model.labels}")
    except (ValueError, IndexError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{directory}: damaged: its parts do not fit together: {cause}") from None
    return model


def read_heard(directory: Path) -> set[str]:
    """Hashes of the audio that a model was trained or validated on."""
    return {row["audio"] for row in read_table(directory / HEARD_TABLE, "audio")}


def write_heard(directory: Path, hashes: set[str]) -> None:
    write_table(directory / HEARD_TABLE, ["audio"], zip(sorted(hashes)))


def write_fold_tables(directory: Path, fold: Fold, held_out: Mapping[str, Doubles]) -> None:
    """`held_out` has each clip that was predicted by a model that had not learned its label.

    Test clips go to one table. The others go to another, on which settings may be chosen.
    """
    write_heard(directory, {member.audio for member in fold.members if member.part != "test"})
    if not fold.part("test"):
        return  # the last model, which is passed on, names none of the user's clips
    labels, name = fold.labels, Path(str(fold.source)).stem
    tables: dict[str, list[Prediction]] = {}
    for member in fold.members:
        if member.id in held_out:
            odds = dict(zip(labels, held_out[member.id].tolist()))
            row = Prediction(member.id, name, member.label, most_probable(odds), odds)
            table = TEST_TABLE if member.part == "test" else VALIDATION_TABLE
            tables.setdefault(table, []).append(row)
    for table, rows in tables.items():
        write_predictions(directory / table, labels, rows)
