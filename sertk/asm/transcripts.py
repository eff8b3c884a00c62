"""Utterances written as sequences of units."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Integers
from sertk.core.errors import UserError
from sertk.core.files import read_text
from sertk.core.tables import parse_keyed_lines, write_keyed_lines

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


def write_transcripts(directory: Path, transcripts: Mapping[str, Transcript]) -> None:
    """Two of Kaldi's text archives of integers."""
    for field, file_name in enumerate(FILE_NAMES):
        lines = (
            (name, " ".join(map(str, transcript[field].tolist())))
            for name, transcript in transcripts.items()
        )
        write_keyed_lines(directory / file_name, lines)


def read_transcripts(directory: Path) -> dict[str, Transcript]:
    paths = [directory / name for name in FILE_NAMES]
    units, durations = (parse_keyed_lines(read_text(path), path) for path in paths)
    try:
        return {
            name: Transcript(*np.array([units[name].split(), durations[name].split()], np.int64))
            for name in units
        }
    except (KeyError, ValueError):
        raise UserError(f"{directory}: damaged: its units and durations do not match") from None
