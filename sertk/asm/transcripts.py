"""Utterances written as sequences of units."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Integers
from sertk.core.errors import UserError
from sertk.core.specifiers import ReadSource, WriteTarget
from sertk.features.archives import archive_writer, read_table

FILE_NAMES = ("units.txt", "durations.txt")


class Transcript(NamedTuple):
    units: Integers
    durations: Integers  # in frames

    @classmethod
    def of_path(cls, path: Integers, states_per_unit: int, bounds: Integers) -> "Transcript":
        """Cuts stacked state paths where a sequence begins or a unit's first state is entered."""
        begins = (np.diff(path, prepend=-1) != 0) & (path % states_per_unit == 0)
        begins[bounds[:-1]] = True
        starts = np.flatnonzero(begins)
        return cls(path[starts] // states_per_unit, np.diff(starts, append=len(path)))

    @classmethod
    def join(cls, transcripts: Iterable["Transcript"]) -> "Transcript":
        return cls(*map(np.concatenate, zip(*transcripts)))

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.durations) - self.durations

    @property
    def frame_units(self) -> Integers:
        return np.repeat(self.units, self.durations)

    def split(self, bounds: Integers) -> list["Transcript"]:
        """The transcript of each of the stacked sequences."""
        cuts = np.searchsorted(self.starts, bounds[1:-1])
        return list(map(Transcript, np.split(self.units, cuts), np.split(self.durations, cuts)))


def write_transcripts(directory: Path, transcripts: Iterable[tuple[str, Transcript]]) -> None:
    """Two of Kaldi's text archives of integers."""
    units, durations = (WriteTarget.file(directory / name, text=True) for name in FILE_NAMES)
    write_transcript_tables(units, durations, transcripts)


def write_transcript_tables(
    units: WriteTarget, durations: WriteTarget | None, transcripts: Iterable[tuple[str, Transcript]]
) -> None:
    with contextlib.ExitStack() as stack:
        writers = [stack.enter_context(archive_writer(own)) for own in (units, durations) if own]
        for name, transcript in transcripts:
            for write, values in zip(writers, transcript):
                write(name, values)


def read_transcripts(directory: Path) -> dict[str, Transcript]:
    return dict(stream_transcripts(directory))


def stream_transcripts(directory: Path) -> Iterator[tuple[str, Transcript]]:
    return read_transcript_tables(*(ReadSource(str(directory.absolute() / n)) for n in FILE_NAMES))


def read_transcript_tables(
    units: ReadSource, durations: ReadSource
) -> Iterator[tuple[str, Transcript]]:
    tables = (read_table(source, "sequence of integers") for source in (units, durations))
    for (name, own), (timed, frames) in itertools.zip_longest(*tables, fillvalue=("", np.empty(0))):
        if name != timed or len(own) != len(frames):
            raise UserError(f"{durations}: does not match {units} at '{name or timed}'")
        yield name, Transcript(own, frames)


def ctm_lines(transcripts: Iterable[tuple[str, Transcript]], frame_seconds: float) -> Iterator[str]:
    """As Kaldi's ali-to-phones --ctm-output: utterance, channel, start, duration and unit."""
    for name, own in transcripts:
        for start, frames, unit in zip(own.starts.tolist(), own.durations.tolist(), own.units):
            yield f"{name} 1 {start * frame_seconds:.3f} {frames * frame_seconds:.3f} {unit}\n"
