"""A trained feed-forward classifier. It runs on NumPy, so that prediction need not load torch."""

import itertools
from dataclasses import dataclass

import numpy as np

from sertk.core.arrays import Doubles, Floats
from sertk.core.tensors import Tensors


@dataclass(frozen=True)
class Dnn:
    layers: tuple[tuple[Floats, Floats], ...]  # a weight (output by input) and a bias

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> "Dnn":
        numbers = itertools.takewhile(lambda n: f"weight{n}" in tensors, itertools.count(2))
        return cls(tuple((tensors[f"weight{n}"], tensors[f"bias{n}"]) for n in [1, *numbers]))

    def tensors(self) -> Tensors:
        return {
            f"{name}{number}": array
            for number, layer in enumerate(self.layers, 1)
            for name, array in zip(("weight", "bias"), layer)
        }

    def probabilities(self, vector: Floats) -> Doubles:
        """One vector at a time and in double precision, so that all callers get the same."""
        values = vector.astype(np.float64)
        for number, (weight, bias) in enumerate(self.layers):
            values = np.einsum("oi,i", weight, np.maximum(values, 0) if number else values) + bias
        return softmax(values)


def softmax(scores: Doubles) -> Doubles:
    """SciPy's would take longer to import than a prediction takes."""
    ratios = np.exp(scores - scores.max())
    probabilities: Doubles = ratios / ratios.sum()
    return probabilities
