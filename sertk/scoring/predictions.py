"""predictions.tsv: what a system says of each item."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sertk.core import signatures
from sertk.core.arrays import Doubles
from sertk.core.errors import UserError
from sertk.core.outputs import claim_file, record_file
from sertk.core.records import require_current
from sertk.core.tables import Row, folded, read_table, write_table
from sertk.data.folds import HELD_FOLDER, Fold, holds_more_out, read_protocol
from sertk.data.listeners import DIMENSIONS, to_unit_range

TEST_TABLE, VALIDATION_TABLE = "predictions.tsv", "validation.tsv"
COLUMNS = ("id", "fold", "reference", "predicted")
NORMALISED, PER_SPEAKER = "normalised", "per_speaker"  # a further column, and its value
DECIMALS = 6


class Prediction(NamedTuple):
    id: str
    fold: str
    reference: str  # empty where the listeners' votes tie, or there are only ratings
    predicted: str  # empty where a system had nothing to go on, which counts as wrong
    probabilities: Mapping[str, float]
    ratings: Mapping[str, float] = {}  # on the corpus's scale
    per_speaker: bool = False  # whether the speaker's other utterances were heard too


def most_probable(probabilities: Mapping[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def rounded(probabilities: Mapping[str, float]) -> dict[str, float]:
    return {label: round(value, DECIMALS) for label, value in probabilities.items()}


def write_predictions(path: Path, labels: Sequence[str], predictions: Iterable[Prediction]) -> None:
    """A label that a fold's model never saw has probability 0."""
    predictions = list(predictions)
    dimensions = list(predictions[0].ratings) if predictions else []
    normalised = [NORMALISED] if any(p.per_speaker for p in predictions) else []
    rows = []
    for p in predictions:
        numbers = [p.probabilities.get(label, 0) for label in labels]
        numbers += [p.ratings[name] for name in dimensions]
        cells = [p.id, p.fold, p.reference, p.predicted, *(f"{n:z.{DECIMALS}f}" for n in numbers)]
        rows.append(cells + [PER_SPEAKER if p.per_speaker else "" for _ in normalised])
    write_table(path, [*COLUMNS, *labels, *dimensions, *normalised], rows)


def read_predictions(path: Path, labels: Sequence[str]) -> list[Prediction]:
    spellings = {folded(label): label for label in ("", *labels)}
    predictions = []
    for row in read_table(path, "predicted"):
        try:
            answers = spellings[folded(row["reference"])], spellings[folded(row["predicted"])]
        except KeyError as error:
            raise UserError(f"{row.location}: {error} is none of {', '.join(labels)}") from None
        dimensions = [name for name in DIMENSIONS if row[name] and name not in spellings]
        numbers = _numbers(row, labels), _numbers(row, dimensions)
        per_speaker = row[NORMALISED] == PER_SPEAKER
        predictions.append(Prediction(row["id"], row["fold"], *answers, *numbers, per_speaker))
    return predictions


def read_outputs(path: Path, fold: Fold) -> dict[str, Doubles]:
    """By item, as a model of that fold gives them."""
    labels, outputs = fold.labels, {}
    for row in read_table(path, "predicted"):
        ratings = [to_unit_range(v, fold.scales[d]) for d, v in _numbers(row, fold.scales).items()]
        outputs[row["id"]] = np.array([*_numbers(row, labels).values(), *ratings])
    return outputs


def is_normalised(path: Path) -> bool:
    return any(row[NORMALISED] == PER_SPEAKER for row in read_table(path, "predicted"))


def _numbers(row: Row, columns: Iterable[str]) -> dict[str, float]:
    try:
        return {name: float(row[name].replace(",", ".") or 0) for name in columns}
    except ValueError:
        raise UserError(f"{row.location}: a rating or a probability is not a number") from None


def validated_model(model: Path, fold_file: Path) -> Path:
    """The model whose validation table stands for exp/SYSTEM/N/model.

    A system that has trained on the fold's validation speakers has another in exp/SYSTEM/held/N.
    """
    if (model / VALIDATION_TABLE).exists() or not holds_more_out(fold_file):
        return model
    return model.parent.parent / HELD_FOLDER / model.parent.name / model.name


def collect_predictions(folds: Path, tables: Sequence[Path], output: Path) -> None:
    """Joins one table per fold, given in the folds' order."""
    claim_file(output, signatures.PREDICTIONS, tables)
    require_current(tables)
    protocol = read_protocol(folds)
    if len(tables) != len(protocol.folds):
        raise UserError(f"{folds}: has {len(protocol.folds)} folds, not {len(tables)}")
    rows = []
    for name, table in zip(protocol.folds, tables):
        rows += [row._replace(fold=name) for row in read_predictions(table, protocol.labels)]
    write_predictions(output, protocol.labels, rows)
    record_file(output, tables)
