"""A trained feed-forward classifier. It runs on NumPy, so that prediction need not load torch."""

from dataclasses import dataclass

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.tensors import Tensors


@dataclass(frozen=True)
class Dnn:
    layers: tuple[tuple[Floats, Floats], ...]  # a weight (output, input) and a bias

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Dnn":
        layers = [(tensors["weight1"], tensors["bias1"])]
        while f"weight{len(layers) + 1}" in tensors:
            number = len(layers) + 1
            layers.append((tensors[f"weight{number}"], tensors[f"bias{number}"]))
        return cls(tuple(layers))

    def tensors(self) -> Tensors:
        tensors: dict[str, Floats] = {}
        for number, (weight, bias) in enumerate(self.layers, 1):
            tensors |= {f"weight{number}": weight, f"bias{number}": bias}
        return tensors

    def probabilities(self, vector: Floats) -> Doubles:
        """Of a network that has no ratings."""
        return softmax(self.scores(vector))

    def scores(self, vector: Floats) -> Doubles:
        """One vector at a time and in double precision, so that all callers get the same."""
        values = vector.astype(np.float64)
        for number, (weight, bias) in enumerate(self.layers):
            if number:
                values = np.maximum(values, 0)  # ReLU
            values = np.einsum("oi,i", weight, values) + bias
        return values


def activate(scores: Doubles, label_count: int) -> Doubles:
    """A model's outputs: the posteriors of its labels, and then its ratings."""
    logits, ratings = np.split(scores, [label_count])
    return np.concatenate([softmax(logits) if label_count else logits, ratings.clip(-1, 1)])


def softmax(scores: Doubles) -> Doubles:
    """SciPy's would take longer to import than a prediction takes."""
    ratios = np.exp(scores - scores.max())
    probabilities: Doubles = ratios / ratios.sum()
    return probabilities
