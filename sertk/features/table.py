"""Random access to dumped features. Only a few numbers for each utterance stay in memory."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.specifiers import split_offset
from sertk.features.archives import index_lines, read_matrix
from sertk.features.directory import FRAME_COUNTS, INDEX, speed_key


class Place(NamedTuple):
    key: str
    frames: int
    archive: str
    offset: int


def read_places(directory: Path) -> Iterator[Place]:
    """The index and the frame counts, line by line."""
    paths = directory / INDEX, directory / FRAME_COUNTS
    with paths[0].open("rb") as index, paths[1].open("rb") as counts:
        for (key, entry), (counted, frames) in zip(*map(index_lines, (index, counts), paths)):
            if key != counted or not frames.isdecimal():
                raise UserError(f"{paths[1]}: does not match {INDEX}; dump the features again")
            archive, offset = split_offset(entry)
            yield Place(key, int(frames), os.path.join(directory, archive), offset)


class FeatureTable:
    """A row for each name. Column 0 is the speech as recorded, and the others its `speeds`."""

    def __init__(self, directory: Path, names: Sequence[str], speeds: Sequence[float]) -> None:
        self.directory = directory
        prefixes = [speed_key("", speed) for speed in (1, *speeds)]
        rows = {name: row for row, name in enumerate(names)}
        places = np.zeros((len(names), len(prefixes), 3), np.int64)
        archives: dict[str, int] = {}
        for key, frames, archive, offset in read_places(directory):
            for column, prefix in enumerate(prefixes):
                if key.startswith(prefix) and key[len(prefix) :] in rows:
                    number = archives.setdefault(archive, len(archives))
                    places[rows[key[len(prefix) :]], column] = frames, number, offset
        self.frames, self._places, self._archives = places[..., 0], places[..., 1:], list(archives)
        for row, column in np.argwhere(self.frames == 0)[:1]:
            missing = prefixes[column] + names[row]
            raise UserError(f"{directory}: has no '{missing}'; dump the features again")

    def read(self, row: int, column: int = 0) -> Floats:
        archive, offset = self._places[row, column]
        return read_matrix(self._archives[archive], int(offset))
