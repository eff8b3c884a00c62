"""What an emotion model learns: a distribution over the labels, and ratings from -1 to 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Doubles, Integers
from sertk.data.folds import Fold, FoldRow
from sertk.data.listeners import to_unit_range


class Targets(NamedTuple):
    """A model's outputs are in this order too. Either part may have no columns."""

    distributions: Doubles  # (utterance, label): shares of the votes, or one-hot
    ratings: Doubles  # (utterance, dimension)

    @classmethod
    def of_rows(cls, rows: Sequence[FoldRow], fold: Fold) -> "Targets":
        """Votes for a label that the fold does not train are dropped."""
        labels, scales = fold.labels, fold.scales
        counts, ratings = np.zeros((len(rows), len(labels))), np.zeros((len(rows), len(scales)))
        for number, row in enumerate(rows):
            votes = row.votes or {row.label: 1}
            counts[number] = [votes.get(label, 0) for label in labels]
            ratings[number] = [to_unit_range(row.ratings[d], scale) for d, scale in scales.items()]
        return cls(counts / counts.sum(axis=1, keepdims=True).clip(min=1), ratings)

    @property
    def classes(self) -> Integers:
        """Each utterance's likeliest label; with no labels, all are of one class."""
        if not self.distributions.size:
            return np.zeros(len(self.ratings), np.int64)
        return np.asarray(self.distributions.argmax(axis=1))


def scorable(rows: Sequence[FoldRow], fold: Fold) -> list[FoldRow]:
    """Without those whose votes tie, or whose label training never saw."""
    labels = set(fold.labels)
    return [row for row in rows if row.label in labels or not labels]
