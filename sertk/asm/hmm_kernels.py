"""Viterbi and forward-backward over stacked sequences, visiting only the arcs that exist."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sertk.core.arrays import Doubles, Floats, Integers
from sertk.core.numba_options import compiled

NEGLIGIBLE_LOG_RATIO = -20.0
NEGLIGIBLE_MASS = 1e-9
LOWEST_LOG_RATIO = -500.0  # near 1e-217
SMALLEST_SAFE_TOTAL = 1e-200

LN_2 = math.log(2)
ROUNDING_SHIFT = 1.5 * 2**52 + 1023  # adding it leaves a power's exponent in the lowest bits
HALF_ROOT_2_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(9, -1, -1))
ATANH_SERIES = tuple(1 / n for n in range(13, 0, -2))


class Graph(NamedTuple):
    """Log probabilities. The arcs into state s are those from first_arc[s] to first_arc[s + 1]."""

    entries: Doubles
    exits: Doubles
    first_arc: NDArray[np.uint32]  # unsigned, which spares numba a test for negative indices
    sources: NDArray[np.uint32]
    weights: Doubles


@compiled
def viterbi(graph: Graph, emissions: Floats, bounds: Integers) -> tuple[Doubles, Integers]:
    """Each sequence's best score, and each frame's state on the best path.

    No back pointers are kept: finding the one that the path needs again is cheaper.
    """
    entries, exits, first_arc, sources, weights = graph
    states = len(entries)
    scores = np.empty(len(bounds) - 1)
    path = np.empty(len(emissions), np.int64)
    lattice = np.empty((np.diff(bounds).max(), states))
    for sequence in range(len(scores)):
        start, length = bounds[sequence], bounds[sequence + 1] - bounds[sequence]
        lattice[0] = entries + emissions[start]
        for t in range(1, length):
            before, now, emission = lattice[t - 1], lattice[t], emissions[start + t]
            for s in range(states):
                best = -np.inf
                for arc in range(first_arc[s], first_arc[s + 1]):
                    score = before[sources[arc]] + weights[arc]
                    best = score if score > best else best
                now[s] = best + emission[s]
        final = lattice[length - 1] + exits
        state = final.argmax()
        scores[sequence] = final[state]
        for t in range(length - 1, 0, -1):
            path[start + t] = state
            best = -np.inf
            for arc in range(first_arc[state], first_arc[state + 1]):
                score = lattice[t - 1, sources[arc]] + weights[arc]
                if score > best:
                    best, state = score, np.int64(sources[arc])
        path[start] = state
    return scores, path


@compiled
def _forward(graph: Graph, emissions: Floats, lattice: Doubles) -> None:
    """Fills the lattice with log probabilities, summing each frame's arcs as plain ratios."""
    entries, _, first_arc, sources, weights = graph
    probabilities = np.exp(weights)
    ratios, totals = np.empty(len(entries)), np.empty(len(entries))
    lattice[0] = entries + emissions[0]
    for t in range(1, len(emissions)):
        before, now, emission = lattice[t - 1], lattice[t], emissions[t]
        peak = before.max()
        for s in range(len(entries)):
            ratios[s] = _exp(before[s] - peak)
        for s in range(len(entries)):
            total = 0.0
            for arc in range(first_arc[s], first_arc[s + 1]):
                total += ratios[sources[arc]] * probabilities[arc]
            totals[s] = total
        for s in range(len(entries)):
            now[s] = peak + _log(totals[s]) + emission[s]
        for s in range(len(entries)):
            if totals[s] <= SMALLEST_SAFE_TOTAL:
                # A state this far behind still matters if the leaders come to a dead end.
                arriving = -np.inf
                for arc in range(first_arc[s], first_arc[s + 1]):
                    arriving = np.logaddexp(arriving, before[sources[arc]] + weights[arc])
                now[s] = arriving + emission[s]


@compiled
def _exp(power: float) -> float:
    """For power <= 0, to 1e-11, in a form that vectorises; the C library's does not."""
    clipped = (power if power > LOWEST_LOG_RATIO else LOWEST_LOG_RATIO) / LN_2
    shifted = np.float64(clipped + ROUNDING_SHIFT)
    rest, series = (clipped - (shifted - ROUNDING_SHIFT)) * LN_2, 0.0
    for coefficient in EXP_SERIES:
        series = series * rest + coefficient
    return float(np.int64(shifted.view(np.int64) << 52).view(np.float64) * series)


@compiled
def _log(value: float) -> float:
    """Likewise for a positive value: its exponent, and the series of atanh for the rest."""
    bits = np.float64(value).view(np.int64)
    whole = (bits - HALF_ROOT_2_BITS) >> 52
    rest, series = np.int64(bits - (whole << 52)).view(np.float64), 0.0
    ratio = (rest - 1) / (rest + 1)
    for coefficient in ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(np.int32(whole) * LN_2 + 2 * ratio * series)


@compiled
def forward_backward(
    graph: Graph, emissions: Floats, bounds: Integers, transition_counts: Doubles
) -> tuple[Doubles, Doubles]:
    """Each sequence's log likelihood and each frame's state posteriors; adds to the counts.

    The backward pass hands each state's posterior back along its arcs, in the shares that they
    gave to its forward score, so it skips the many states that have none to hand back.
    A sequence that no path fits gets minus infinity, and counts for nothing.
    """
    entries, exits, first_arc, sources, weights = graph
    states = len(entries)
    scores = np.full(len(bounds) - 1, -np.inf)
    posteriors = np.zeros((len(emissions), states))
    lattice = np.empty((np.diff(bounds).max(), states))
    for sequence in range(len(scores)):
        start, length = bounds[sequence], bounds[sequence + 1] - bounds[sequence]
        _forward(graph, emissions[start : start + length], lattice)
        final = lattice[length - 1] + exits
        peak = final.max()
        if peak == -np.inf:
            continue
        scores[sequence] = peak + np.log(np.exp(final - peak).sum())
        posteriors[start + length - 1] = np.exp(final - scores[sequence])
        for t in range(length - 1, 0, -1):
            for s in range(states):
                mass = posteriors[start + t, s]
                if mass < NEGLIGIBLE_MASS:
                    continue
                arriving = lattice[t, s] - emissions[start + t, s]
                for arc in range(first_arc[s], first_arc[s + 1]):
                    source = sources[arc]
                    log_ratio = lattice[t - 1, source] + weights[arc] - arriving
                    if log_ratio > NEGLIGIBLE_LOG_RATIO:
                        share = mass * np.exp(log_ratio)
                        posteriors[start + t - 1, source] += share
                        transition_counts[source, s] += share
    return scores, posteriors
