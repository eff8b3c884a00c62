"""Random access to dumped features. Only a few numbers for each utterance stay in memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.features.archives import read_matrix
from sertk.features.directory import FRAME_COUNTS, INDEX, speed_key


class FeatureTable:
    """A row for each name. Column 0 is the speech as recorded, and the others its `speeds`."""

    def __init__(self, directory: Path, names: Sequence[str], speeds: Sequence[float]) -> None:
        self.directory = directory
        prefixes = [speed_key("", speed) for speed in (1, *speeds)]
        rows = {name: row for row, name in enumerate(names)}
        places = np.zeros((len(names), len(prefixes), 3), np.int64)
        archives: dict[str, int] = {}
        with (
            (directory / INDEX).open(encoding="utf-8") as index,
            (directory / FRAME_COUNTS).open(encoding="utf-8") as counts,
        ):
            for line, count in zip(index, counts):
                key, entry = line.split(maxsplit=1)
                archive, _, offset = entry.rpartition(":")
                for column, prefix in enumerate(prefixes):
                    if key.startswith(prefix) and key[len(prefix) :] in rows:
                        number = archives.setdefault(archive, len(archives))
                        place = int(count.split()[1]), number, int(offset)
                        places[rows[key[len(prefix) :]], column] = place
        self.frames, self._places, self._archives = places[..., 0], places[..., 1:], list(archives)
        for row, column in np.argwhere(self.frames == 0)[:1]:
            missing = prefixes[column] + names[row]
            raise UserError(f"{directory}: has no '{missing}'; dump the features again")

    def read(self, row: int, column: int = 0) -> Floats:
        archive, offset = self._places[row, column]
        return read_matrix(self._archives[archive], offset)
