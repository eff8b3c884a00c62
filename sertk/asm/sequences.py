"""Many sequences of frames, stacked in one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sertk.core.arrays import Doubles, Floats, Integers

FRAMES_PER_SHARD = 1 << 15
MIN_VARIANCE = 1e-6


@dataclass(frozen=True)
class Sequences:
    frames: Floats
    bounds: Integers  # sequence i is frames[bounds[i] : bounds[i + 1]]

    @classmethod
    def of_lengths(cls, frames: Floats, lengths: Sequence[int] | Integers) -> "Sequences":
        bounds = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
        if bounds[-1] != len(frames) or (np.diff(bounds) <= 0).any():
            raise ValueError("the lengths must be positive, and sum to the number of frames")
        return cls(np.require(frames, np.float32, ["C", "W"]), bounds)

    @classmethod
    def stack(cls, matrices: Sequence[Floats]) -> "Sequences":
        return cls.of_lengths(np.concatenate(matrices), [len(matrix) for matrix in matrices])

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def chunks(self, max_frames: int) -> Iterator["Sequences"]:
        """Views of runs of whole sequences. A longer sequence is a chunk of its own."""
        first = 0
        while first < len(self):
            start = self.bounds[first]
            fitting = int(np.searchsorted(self.bounds, start + max_frames, side="right")) - 1
            last = max(fitting, first + 1)
            bounds = self.bounds[first : last + 1]
            yield Sequences(self.frames[start : bounds[-1]], bounds - start)
            first = last

    def gather(self, starts: Integers, lengths: Integers) -> "Sequences":
        """Copies the given stretches of frames out, as sequences of their own."""
        shifts = starts - (np.cumsum(lengths) - lengths)
        rows = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        return Sequences.of_lengths(self.frames.take(rows, axis=0), lengths)


def pooled_variance(shards: Sequence[Sequences]) -> Doubles:
    """Each dimension's variance over all frames; above zero even for a constant dimension."""

    def chunks() -> Iterator[Floats]:
        return (chunk.frames for shard in shards for chunk in shard.chunks(FRAMES_PER_SHARD))

    count, total = 0, np.zeros(1)
    for chunk in chunks():
        count, total = count + len(chunk), total + chunk.sum(axis=0, dtype=np.float64)
    squares = sum(np.square(chunk - total / count).sum(axis=0) for chunk in chunks())
    variance: Doubles = np.maximum(squares / count, MIN_VARIANCE)
    return variance
