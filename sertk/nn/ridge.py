"""A ridge head for labels and ratings, cross-validated over speakers."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from sertk.core.arrays import Doubles, Floats, Integers
from sertk.core.blas import one_blas_thread
from sertk.nn.calibration import class_weights, fit_score_weights, match_moments
from sertk.nn.dnn import Dnn
from sertk.nn.targets import Targets

log = logging.getLogger(__name__)
PENALTIES = (0.1, 0.4, 1.6, 6.4)  # against vectors whose mean squared length is 1
INNER_FOLDS = 5
DEVIATION_FLOOR = 1e-3  # as a share of the block's mean deviation
MOST_STABILITY = 100  # so that no column drowns the rest
Mask = np.typing.NDArray[np.bool_]


class Block(NamedTuple):
    """Columns of one kind, which together get `weight` of the vectors' variance."""

    size: int
    weight: float
    standardise: bool  # each column; otherwise they keep their proportions


def fit_ridge(
    vectors: Floats,
    targets: Targets,
    speakers: Sequence[str],
    blocks: Sequence[Block],
    speaker_variance: float = 0,
    column_gains: Floats | None = None,
) -> tuple[Dnn, Doubles]:
    """The head, and each vector's scores from one trained without its speaker.

    `vectors` is (item, column). The fit is generalised least squares (GLS) to the targets.
    The items of one speaker and class share a random effect, whose variance is `speaker_variance`
    times a single item's. `vectors` is overwritten to save memory.
    `column_gains` weigh the columns: the higher its gain, the less a column is penalised.
    """
    centre, variances = vectors.mean(axis=0), vectors.var(axis=0)
    scale = column_scales(variances, blocks)
    if column_gains is not None:
        scale *= column_gains
        scale /= np.sqrt(np.sum(variances * scale**2)) or 1
    vectors -= centre
    vectors *= scale
    speaker_ids = np.unique(speakers, return_inverse=True)[1]
    if not speaker_ids.max():  # with only one speaker, items are held out instead
        speaker_ids = np.arange(len(speaker_ids))
    groups = speaker_ids % INNER_FOLDS
    classes, columns = targets.classes, np.hstack(targets, dtype=np.float32)
    weights = class_weights(classes).astype(np.float32)
    with one_blas_thread():
        cells = speaker_ids * (classes.max() + 1) + classes
        solve = _GlsSolver(vectors, columns, weights, cells, speaker_variance)
        held_out = np.empty((len(PENALTIES), *columns.shape))
        for group in np.unique(groups):
            unseen = vectors[groups == group]
            for scores, (weight, bias) in zip(held_out, solve(groups != group, PENALTIES)):
                scores[groups == group] = unseen @ weight + bias
        choices, gains, shifts = _calibrate(held_out, targets)
        distinct = sorted(set(choices))
        everything = np.ones(len(classes), bool)
        fits = dict(zip(distinct, solve(everything, [PENALTIES[n] for n in distinct])))
    weight = np.stack([fits[n][0][:, output] for output, n in enumerate(choices)])
    bias = np.array([fits[n][1][output] for output, n in enumerate(choices)])
    weight *= scale  # the layer takes the vectors as they came
    bias = gains * (bias - np.einsum("oi,i", weight, centre)) + shifts
    head = Dnn((((gains[:, None] * weight).astype(np.float32), bias.astype(np.float32)),))
    return head, gains * held_out[choices, :, range(len(choices))].T + shifts


def _calibrate(held_out: Doubles, targets: Targets) -> tuple[list[int], Doubles, Doubles]:
    """For each output, the best of PENALTIES, and a gain and a shift for its scores.

    `held_out` is (penalty, item, output). The labels share a penalty and an inverse temperature.
    """
    distributions, ratings = targets
    logits, estimates = np.split(held_out, [distributions.shape[1]], axis=2)
    chosen: list[tuple[int, float, float]] = []
    if distributions.size:
        fits = [fit_score_weights(s[None], targets.classes, 0, distributions) for s in logits]
        best = int(np.argmin([loss for _, loss in fits]))
        (inverse_temperature,), loss = fits[best]
        log.info("penalty %g, with a log loss of %.3f on held-out speech", PENALTIES[best], loss)
        chosen += [(best, inverse_temperature, 0)] * distributions.shape[1]
    gains, shifts = np.stack([match_moments(own, ratings) for own in estimates], axis=1)
    errors = np.square(gains[:, None] * estimates + shifts[:, None] - ratings).mean(axis=1)
    for dimension, best in enumerate(errors.argmin(axis=0).tolist()):
        chosen.append((best, gains[best, dimension], shifts[best, dimension]))
    choices, gains, shifts = zip(*chosen)
    return list(choices), np.array(gains), np.array(shifts)


def column_scales(variances: Floats, blocks: Sequence[Block]) -> Floats:
    """Factors that give centred vectors a mean squared length of 1."""
    total = sum(block.weight for block in blocks)
    scales = []
    ends = np.cumsum([block.size for block in blocks])
    for block, columns in zip(blocks, np.split(variances, ends)):
        typical = columns.mean() or 1
        variance = columns + DEVIATION_FLOOR**2 * typical if block.standardise else typical
        scale = np.sqrt(block.weight / total / block.size / variance)
        scales.append(np.where(columns > 0, scale, 0))
    return np.concatenate(scales).astype(np.float32)


def column_stability(vectors: Floats, utterances: Sequence[str]) -> Floats:
    """Each column's variance over all rows, divided by that among the copies of one utterance.

    This F-ratio is near 1 for a column that only tells a copy's augmentation. It needs no labels.
    """
    copies = defaultdict(list)
    for row, utterance in enumerate(utterances):
        copies[utterance].append(row)
    squares = np.zeros(vectors.shape[1])
    for rows in copies.values():
        squares += len(rows) * vectors[rows].var(axis=0)
    within, total = squares / max(len(vectors) - len(copies), 1), vectors.var(axis=0)
    ratios: Floats = (total / (within + total / MOST_STABILITY + 1e-30)).astype(np.float32)
    return ratios


class _GlsSolver:
    """Ridge GLS with a random effect for each cell, which is one speaker's items of one class.

    It solves the dual, on the Gram matrix, where there are fewer items than columns.
    """

    def __init__(
        self,
        vectors: Floats,
        targets: Floats,
        weights: Floats,
        cells: Integers,
        speaker_variance: float,
    ) -> None:
        self._vectors, self._targets, self._weights = vectors, targets, weights
        self._gram = vectors @ vectors.T if len(vectors) <= vectors.shape[1] else None
        self._cells = cells
        # What an item still counts for towards its cell's mean, given the error that they share.
        sizes = np.bincount(cells)[cells]
        self._kept = (1 / (1 + speaker_variance * weights * sizes)).astype(np.float32)

    def __call__(self, chosen: Mask, penalties: Sequence[float]) -> list[tuple[Floats, Floats]]:
        """A weight (column, output) and a bias for each penalty, from the chosen items."""
        shares = self._weights * self._kept * chosen
        shares /= shares.sum()
        mean, mean_target = shares @ self._vectors, shares @ self._targets
        whiten = self._whitener(chosen)
        right = whiten(self._targets[chosen] - mean_target)
        if self._gram is None:
            rows = self._vectors[chosen]
            rows -= mean
            rows = whiten(rows)
            matrix, right = rows.T @ rows, rows.T @ right
        else:
            with_mean = (self._gram @ shares)[chosen]
            matrix = self._gram[np.ix_(chosen, chosen)]
            matrix -= with_mean[:, None] + (with_mean - mean @ mean)
            matrix = whiten(whiten(matrix).T.copy())
        diagonal, fits = matrix.diagonal().copy(), []
        for penalty in penalties:
            np.fill_diagonal(matrix, diagonal + penalty)
            weight = cho_solve(cho_factor(matrix.T, check_finite=False), right, check_finite=False)
            if self._gram is not None:
                dual = np.zeros_like(self._targets)
                dual[chosen] = whiten(weight)
                weight = self._vectors.T @ dual - np.outer(mean, dual.sum(axis=0))
            fits.append((weight, mean_target - mean @ weight))
        return fits

    def _whitener(self, chosen: Mask) -> Callable[[Floats], Floats]:
        """Quasi-demeaning, in place: makes the chosen rows' errors independent and alike."""
        cells, roots = self._cells[chosen], np.sqrt(self._weights[chosen])[:, None]
        removed, order = 1 - np.sqrt(self._kept[chosen]), np.argsort(cells)
        by_cell = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)

        def whiten(rows: Floats) -> Floats:
            if removed.any():
                for cell in by_cell:
                    rows[cell] -= removed[cell[0]] * rows[cell].mean(axis=0)
            rows *= roots
            return rows

        return whiten
