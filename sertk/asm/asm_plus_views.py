"""An utterance's vector for `asm_plus`: its units, and what counting them throws away."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sertk.asm.alignments import Alignment
from sertk.asm.lsa import term_frequencies
from sertk.asm.sequences import Sequences
from sertk.asm.units import Units
from sertk.core.arrays import Doubles, Floats
from sertk.core.blas import one_blas_thread
from sertk.features.descriptors import describe_frames
from sertk.features.functionals import (
    functionals,
    log_covariance,
    modulation_spectrum,
    quantiles,
    trajectories,
)
from sertk.features.prosody import PITCH_COLUMNS, cepstrum_columns
from sertk.nn.ridge import Block

QUANTILES = 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98
# Each part's share of the vector's variance, and whether its columns are standardised.
SCALING = {
    "sequence": (0.05, False),
    "durations": (0.05, True),
    "gaussians": (1.0, False),
    "contours": (0.7, True),
    "functionals": (2.4, True),
    "trajectories": (0.6, True),
    "modulation": (1.2, True),
    "covariance": (1.2, True),
}
# These need no units. Each is a statistic, and the descriptors that it is taken of.
DESCRIPTOR_PARTS: dict[str, tuple[Callable[[Floats], Floats], list[str]]] = {
    "functionals": (functionals, ["spectral", "pitch", "loudness", "log_bands"]),
    "trajectories": (trajectories, ["spectral", "pitch", "cepstra"]),
    "modulation": (modulation_spectrum, ["spectral", "pitch", "loudness", "cepstra"]),
    "covariance": (log_covariance, ["pitch", "cepstra"]),
}


@dataclass(frozen=True)
class View:
    """Some columns of the frames, which get a separate set of units."""

    columns: list[int]
    centred: list[int]  # those that lose their mean over the utterance

    def __call__(self, frames: Floats) -> Floats:
        offsets = np.zeros(frames.shape[1], np.float32)
        offsets[self.centred] = frames[:, self.centred].mean(axis=0)
        return np.ascontiguousarray((frames - offsets)[:, self.columns])


def choose_views(parts: Collection[str]) -> list[View]:
    """The coarse spectrum as it is, the fine one less its mean, and little more than prosody."""
    first = 0 if "energy" in parts else 1  # c0 is the energy
    pitch = PITCH_COLUMNS if "pitch" in parts else []
    return [
        View(cepstrum_columns(first, 10) + pitch, centred=[]),
        View(cepstrum_columns(first, 16) + pitch, centred=list(range(16))),
        View(cepstrum_columns(first, 4) + pitch, centred=[]),
    ]


class Describer:
    def __init__(self, parts: Collection[str], units: Sequence[Units]) -> None:
        self._parts, self._views = parts, list(zip(choose_views(parts), units, strict=True))

    def __call__(self, frames: Floats) -> Floats:
        with one_blas_thread():
            return np.concatenate([values for _, values in self._blocks(frames)], dtype=np.float32)

    def blocks(self, any_frames: Floats) -> list[Block]:
        return [Block(len(values), *SCALING[part]) for part, values in self._blocks(any_frames)]

    def _blocks(self, frames: Floats) -> Iterator[tuple[str, Floats | Doubles]]:
        for view, units in self._views:
            speech = Sequences.of_lengths(view(frames), [len(frames)])
            alignment = units.decode(speech)
            if "sequence" in self._parts:
                yield "sequence", np.sqrt(term_frequencies(alignment.units, len(units)))
            if "durations" in self._parts:
                yield "durations", durations(alignment, len(units))
            if "gaussians" in self._parts:
                yield "gaussians", fisher_vector(units, speech)
        if "contours" in self._parts:
            yield "contours", contours(frames[:, self._views[1][0].columns])
        descriptors = describe_frames(frames)
        for part, (statistic, names) in DESCRIPTOR_PARTS.items():
            if part in self._parts:
                yield part, statistic(np.hstack([getattr(descriptors, name) for name in names]))


def durations(alignment: Alignment, unit_count: int) -> Doubles:
    """Each unit's share of the time and its mean log length, and the speaking rate."""
    log_frames = np.log(alignment.durations)
    shares = np.bincount(alignment.units, alignment.durations, unit_count)
    visits = np.bincount(alignment.units, minlength=unit_count)
    lengths = np.bincount(alignment.units, log_frames - log_frames.mean(), unit_count) / (
        visits + 1
    )
    return np.concatenate(
        [np.sqrt(shares / shares.sum()), lengths, [log_frames.mean(), log_frames.std()]]
    )


def fisher_vector(units: Units, speech: Sequences) -> Doubles:
    """The log likelihood's gradient by each Gaussian's mean and variance (Perronnin et al. 2010).

    Power normalisation, a signed square root, keeps a burst of like frames from drowning the rest.
    """
    stats, mixtures = units.loop.e_step(speech), units.loop.mixtures
    counts, means = stats.counts[..., None], mixtures.means
    sums, squares = np.split(stats.moments, 2, axis=2)
    offsets = sums - counts * means
    by_variance = (squares - means * (sums + offsets)) / mixtures.variances - counts
    gradients = np.stack([offsets / np.sqrt(mixtures.variances), by_variance]).reshape(2, -1)
    sizes = np.abs(gradients)
    roots: Doubles = np.copysign(
        np.sqrt(sizes / (sizes.sum(axis=1, keepdims=True) + 1e-12)), gradients
    )
    return roots.ravel()


def contours(frames: Floats) -> Doubles:
    """Each column's mean, deviation and quantiles."""
    levels = quantiles(frames, QUANTILES)
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0), *levels], dtype=np.float64)
