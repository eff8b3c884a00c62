"""A fusion's weights, from its members' outputs for held-out speech: (utterance, output)."""

import logging
from collections.abc import Mapping

import numpy as np

from sertk.core.arrays import Doubles, Integers
from sertk.core.settings import FusionMember
from sertk.emotion.fusion_model import Blend, Weights, log_scores
from sertk.nn.targets import Targets

log = logging.getLogger(__name__)
STANDARD_ERRORS_ABOVE_CHANCE = 3


def choose_weights(outputs: Mapping[FusionMember, Doubles], targets: Targets) -> Weights:
    """A member that is not clearly better than chance gets none, unless no member is."""
    from sertk.nn.calibration import fit_score_weights

    classes, distributions = targets.classes, targets.distributions
    scores = {name: log_scores(own[:, : distributions.shape[1]]) for name, own in outputs.items()}
    useful = [name for name in scores if len(classes) and beats_chance(scores[name], classes)]
    if not useful:
        log.warning("too little validation speech to tell the members apart; weighing them alike")
        useful = [name for name in outputs if name != "words"]
        return {name: 1 / len(useful) if name in useful else 0 for name in outputs}
    weights, _ = fit_score_weights(np.stack([scores[n] for n in useful]), classes, 0, distributions)
    return dict.fromkeys(outputs, 0.0) | dict(zip(useful, weights.tolist()))


def choose_blend(outputs: Mapping[FusionMember, Doubles], targets: Targets) -> Blend:
    """Non-negative least squares for each dimension, scaled to the ratings' deviation."""
    from scipy.optimize import nnls

    from sertk.nn.calibration import match_moments

    ratings, dimensions = targets.ratings, targets.ratings.shape[1]
    if len(ratings) < 2 or not outputs:
        return Blend({name: [1 / len(outputs)] * dimensions for name in outputs}, [0] * dimensions)
    estimates = np.stack([own[:, -dimensions:] for own in outputs.values()])
    centred = estimates - estimates.mean(axis=1, keepdims=True)  # (member, utterance, dimension)
    weights = np.column_stack([nnls(*pair)[0] for pair in zip(centred.T, ratings.T)])
    gains, bias = match_moments(np.einsum("md,mud->ud", weights, estimates), ratings)
    scaled = zip(outputs, (gains * weights).tolist())
    return Blend({name: own for name, own in scaled if any(own)}, bias.tolist())


def beats_chance(scores: Doubles, classes: Integers) -> bool:
    """A z-test of the UA against guessing."""
    present, counts = np.unique(classes, return_counts=True)
    answers, chance = present[scores[:, present].argmax(axis=1)], 1 / len(present)
    ua = np.mean([np.mean(answers[classes == label] == label) for label in present])
    standard_error = np.sqrt(chance * (1 - chance) * np.sum(1 / counts)) / len(present)
    return bool(ua > chance + STANDARD_ERRORS_ABOVE_CHANCE * standard_error)
