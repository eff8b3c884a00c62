"""Calibration and fusion of scores, by multiclass logistic regression with a weight a system."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from sertk.core.arrays import Doubles, Integers


def class_weights(classes: Integers) -> Doubles:
    """For each item, so that every class weighs the same and the mean is 1."""
    weights: Doubles = 1 / np.bincount(classes)[classes]
    weights /= weights.mean()
    return weights


def fit_score_weights(
    scores: Doubles,
    classes: Integers,
    corpora: Integers | int = 0,
    distributions: Doubles | None = None,
) -> tuple[Doubles, float]:
    """`scores` is (system, item, class). Returns a weight for each system, and the log loss.

    The probabilities are the softmax of the weighted sum. No weight is negative, and the targets
    are softened by one item's worth, so that flawless scores do not earn an endless weight.
    Each class of each of the items' `corpora` counts the same. Listeners' `distributions` stand in
    for one-hot targets.
    """
    systems, items, class_count = scores.shape
    if distributions is None:
        distributions = np.eye(class_count)[classes]
    targets = (items * distributions + 1 / class_count) / (items + 1)
    shares = class_weights(classes + class_count * corpora)[:, None] / items

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        logs = log_softmax(np.einsum("s,sic->ic", weights, scores), axis=1)
        gradient = np.einsum("ic,sic->s", shares * (np.exp(logs) - targets), scores)
        return -float((shares * targets * logs).sum()), gradient

    start = np.full(systems, 1 / systems)
    found = minimize(loss_and_gradient, start, jac=True, bounds=[(0, None)] * systems)
    return found.x, float(found.fun)


def match_moments(estimates: Doubles, ratings: Doubles) -> tuple[Doubles, Doubles]:
    """For each column, the gain and bias that give the estimates the ratings' mean and deviation.

    A regression shrinks towards the mean. This undoes that, and so maximises the concordance.
    Estimates that do not rise with the ratings get no gain.
    """
    rising = ((estimates - estimates.mean(axis=0)) * ratings).sum(axis=0) > 0
    gains = rising * ratings.std(axis=0) / (estimates.std(axis=0) + 1e-9)
    return gains, ratings.mean(axis=0) - gains * estimates.mean(axis=0)
