"""The systems that turn a clip into one vector, and label that with a linear head."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.parallel import progress
from sertk.core.tensors import StoredTensors, write_tensors
from sertk.corpora.folds import Fold
from sertk.features.front_ends import SAMPLE_RATE
from sertk.nn.dnn import Dnn
from sertk.nn.ridge import Block, fit_ridge

HEAD_FILE = "head.safetensors"


@dataclass(frozen=True)
class LinearModel:
    labels: list[str]
    vector: Callable[[Floats, str], Floats]
    head: Dnn
    sample_rate: int = SAMPLE_RATE

    def probabilities(self, samples: Floats, words: str = "") -> Doubles:
        return self.head.probabilities(self.vector(samples, words))


def read_head(directory: Path) -> Dnn:
    return Dnn.from_tensors(StoredTensors(directory / HEAD_FILE))


def fit_head(
    directory: Path, fold: Fold, vectors: Iterable[tuple[str, Floats]], blocks: Sequence[Block]
) -> dict[str, Doubles]:
    """`vectors` holds all the fold's clips, in any order."""
    training, labels = fold.part("train"), fold.labels
    rows = {member.id: row for row, member in enumerate(training)}
    matrix = np.empty((len(rows), sum(block.size for block in blocks)), np.float32)
    others = {}
    for name, vector in progress(vectors, "vectors", len(fold.members)):
        if name in rows:
            matrix[rows[name]] = vector
        else:
            others[name] = vector
    classes = np.array([labels.index(member.label) for member in training])
    head, held_out = fit_ridge(matrix, classes, [member.speaker for member in training], blocks)
    write_tensors(directory / HEAD_FILE, head.tensors())
    return dict(zip(rows, held_out)) | {name: head.probabilities(v) for name, v in others.items()}
