"""Lets a training step take a table in place of the directory that the step before it leaves.

Training reads its input more than once, so a table is first copied to a scratch directory.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from sertk.asm.lineage import SEQUENCES_FILE, VECTORS_FILE, Lineage
from sertk.core.disks import scratch_directory
from sertk.core.errors import UserError
from sertk.core.specifiers import ReadSource, WriteTarget, is_specifier
from sertk.data.folds import read_fold
from sertk.features.front_ends import FOREIGN

# LSA keeps a square matrix over all pairs of units.
MAX_FOREIGN_UNITS = 128


def features_at(argument: str) -> AbstractContextManager[Path]:
    def copy(source: ReadSource, directory: Path) -> None:
        from sertk.features.import_feats import copy_features

        copy_features(source, directory, FOREIGN, directory)

    return _directory(argument, copy)


def sequences_at(argument: str, fold: Path) -> AbstractContextManager[Path]:
    def copy(source: ReadSource, directory: Path) -> None:
        from sertk.features.archives import archive_writer, read_table

        count = 0
        with archive_writer(WriteTarget.file(directory / SEQUENCES_FILE)) as write:
            for key, units in read_table(source, "sequence of integers"):
                count = max(count, int(units.max()) + 1)
                if units.min() < 0 or count > MAX_FOREIGN_UNITS:
                    last = MAX_FOREIGN_UNITS - 1
                    raise UserError(f"{source}: '{key}' has a unit that is not from 0 to {last}")
                write(key, units)
        _foreign_lineage(fold, count).write(directory)

    return _directory(argument, copy)


def vectors_at(argument: str, fold: Path) -> AbstractContextManager[Path]:
    def copy(source: ReadSource, directory: Path) -> None:
        from sertk.features.archives import archive_writer, read_table

        width = 0
        with archive_writer(WriteTarget.file(directory / VECTORS_FILE)) as write:
            for key, vector in read_table(source, "vector"):
                width = width or len(vector)
                if len(vector) != width:
                    raise UserError(f"{source}: '{key}' has {len(vector)} values, not {width}")
                write(key, vector)
        _foreign_lineage(fold, 0).write(directory)

    return _directory(argument, copy)


def _foreign_lineage(fold_file: Path, unit_count: int) -> Lineage:
    fold = read_fold(fold_file)
    return Lineage(None, unit_count, fold.labels, fold.speakers, fold.scales)


@contextlib.contextmanager
def _directory(argument: str, copy: Callable[[ReadSource, Path], None]) -> Iterator[Path]:
    if not is_specifier(argument):
        if Path(argument).is_file():
            raise UserError(f"{argument}: is a file; name a table as scp:FILE or ark:FILE")
        yield Path(argument)
        return
    with scratch_directory() as scratch:
        copy(ReadSource.parse(argument), scratch)
        try:
            yield scratch
        except UserError as error:  # the user knows the table by the name that they gave
            raise UserError(str(error).replace(str(scratch), argument)) from None
