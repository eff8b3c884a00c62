"""Scores from confusion matrices, in percent, and their intervals over speakers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from sertk.core.arrays import Doubles, Integers

Label = TypeVar("Label", str, int)
RESAMPLES = 10_000
RESAMPLES_PER_BLOCK = 200
CONFIDENCE = 0.95
# In simulation, the interval covers the truth about 52% of the time over two speakers, 77% over
# three, 88% over four and 91% over five. From six on it does so 93 to 95% of the time.
MIN_SPEAKERS = 6
CALIBRATION_BINS = 10


def confusion_matrix(pairs: Iterable[tuple[Label, Label]], labels: Sequence[Label]) -> Integers:
    """(labels, labels + 1): references by predictions. The last column counts the unanswered."""
    indices = {label: index for index, label in enumerate(labels)}
    matrix = np.zeros((len(labels), len(labels) + 1), np.int64)
    for reference, predicted in pairs:
        matrix[indices[reference], indices.get(predicted, -1)] += 1
    return matrix


def recalls(confusion: Integers) -> Doubles:
    """Not a number for a label that no reference has."""
    with np.errstate(invalid="ignore"):
        shares: Doubles = 100 * confusion.diagonal(axis1=-2, axis2=-1) / confusion.sum(axis=-1)
    return shares


def summarise(confusion: Integers) -> dict[str, Doubles]:
    """UA, WA and macro F1 of one matrix or a stack. Means leave out labels that do not occur."""
    right = 100 * confusion.diagonal(axis1=-2, axis2=-1)
    with np.errstate(invalid="ignore"):
        f1 = 2 * right / (confusion.sum(axis=-1) + confusion.sum(axis=-2)[..., : right.shape[-1]])
    return {
        "ua": np.nanmean(recalls(confusion), axis=-1),
        "wa": right.sum(axis=-1) / confusion.sum(axis=(-2, -1)),
        "macro_f1": np.nanmean(f1, axis=-1),
    }


def paired_differences(paired: Integers) -> dict[str, Doubles]:
    """Of (..., 2, labels, labels + 1): the first one's scores less the second's."""
    return {name: both[..., 0] - both[..., 1] for name, both in summarise(paired).items()}


def calibration_error(probabilities: Doubles, classes: Integers) -> float:
    """Expected calibration error (ECE) of (utterances, classes), over equal bins of confidence."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == classes)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(classes))


def speaker_intervals(
    by_speaker: Integers | Doubles, measure: Callable[[Any], dict[str, Doubles]] = summarise
) -> dict[str, tuple[float, float]] | None:
    """95% intervals by a bootstrap over speakers, whose utterances are not independent.

    Plain percentiles are too narrow for a few speakers, so they move out as Student's t does.
    Under MIN_SPEAKERS even that is too narrow, and there is no interval.
    """
    from scipy.special import ndtr, stdtrit

    count = len(by_speaker)
    if count < MIN_SPEAKERS:
        return None
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, (1 - CONFIDENCE) / 2))
    random = np.random.default_rng(0)
    blocks = []
    for _ in range(RESAMPLES // RESAMPLES_PER_BLOCK):
        times_drawn = random.multinomial(count, np.full(count, 1 / count), RESAMPLES_PER_BLOCK)
        blocks.append(measure(np.tensordot(times_drawn, by_speaker, axes=1)))
    return {
        name: tuple(np.quantile([block[name] for block in blocks], [tail, 1 - tail]).tolist())
        for name in blocks[0]
    }
