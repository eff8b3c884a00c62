"""Kaldi archives of matrices and vectors, through kaldi_native_io."""

import contextlib
import itertools
import sys
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import kaldi_native_io

from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.files import whole_file
from sertk.core.tables import write_keyed_lines

Entries = Iterable[tuple[str, Floats]]
WRITE_FLAGS = {"ark", "scp", "t", "b", "f", "nf", "p"}


class WriteTarget(NamedTuple):
    archive: str  # a path, `-` or `| command`
    scp: str | None = None
    text: bool = False

    @classmethod
    def parse(cls, wspecifier: str) -> "WriteTarget":
        head, _, names = wspecifier.partition(":")
        flags = set(head.split(","))
        archive, _, index = names.partition(",") if "scp" in flags else (names, "", None)
        target = cls(archive, index, "t" in flags)
        if "ark" not in flags or not flags <= WRITE_FLAGS or not archive or index == "":
            raise UserError(
                f"{wspecifier}: write to ark:FILE, ark:-, ark,t:FILE or ark,scp:FILE.ark,FILE.scp"
            )
        if index and target.is_stream:
            raise UserError(f"{wspecifier}: only an archive in a file can have an index")
        return target

    @property
    def is_stream(self) -> bool:
        return self.archive == "-" or self.archive.startswith("|")


def write_archive(target: WriteTarget, entries: Entries) -> dict[str, int]:
    """Writes matrices or vectors, and returns where in a file each one starts."""
    entries = iter(entries)
    first = list(itertools.islice(entries, 1))
    is_vector = bool(first) and first[0][1].ndim == 1
    writer_type = (
        kaldi_native_io.FloatVectorWriter if is_vector else kaldi_native_io.FloatMatrixWriter
    )
    offsets = {}
    with contextlib.ExitStack() as stack:
        path = None if target.is_stream else stack.enter_context(whole_file(Path(target.archive)))
        if path:
            path.touch()  # so that a place that cannot be written is reported in plain words
        stack.enter_context(_kaldi_errors(f"{target.archive}: cannot be written"))
        flags = "ark,t,f" if target.text else "ark,f"
        writer = stack.enter_context(writer_type(f"{flags}:{path or target.archive}"))
        for key, value in itertools.chain(first, entries):
            if path:
                offsets[key] = path.stat().st_size + len(key.encode()) + 1
            writer.write(key, value)
    if target.scp == "-":
        sys.stdout.writelines(f"{key} {target.archive}:{at}\n" for key, at in offsets.items())
    elif target.scp:
        write_index(Path(target.scp), target.archive, offsets)
    return offsets


def write_index(path: Path, archive: object, offsets: dict[str, int]) -> None:
    write_keyed_lines(path, ((key, f"{archive}:{offset}") for key, offset in offsets.items()))


def read_matrices(index: Path, keys: Container[str] | None = None) -> Iterator[tuple[str, Floats]]:
    """The entries of an scp file, in its order; only `keys` are read, if given."""
    return _read(kaldi_native_io.SequentialFloatMatrixReader, "scp", index, keys)


def read_matrix(archive: str, offset: int) -> Floats:
    with _kaldi_errors(f"{archive}: damaged or missing"):
        stored = kaldi_native_io.FloatMatrix.read(f"{archive}:{offset}")
        matrix: Floats = stored.numpy().copy()
        return matrix


def read_vectors(archive: Path) -> Iterator[tuple[str, Floats]]:
    return _read(kaldi_native_io.SequentialFloatVectorReader, "ark", archive, None)


def _read(
    reader_type: type, kind: str, path: Path, keys: Container[str] | None
) -> Iterator[tuple[str, Floats]]:
    path.stat()
    damaged = f"{path}: it, or an archive that it lists, is damaged or missing"
    with _kaldi_errors(damaged), reader_type(f"{kind}:{path.absolute()}") as reader:
        while not reader.done:
            if keys is None or reader.key in keys:
                yield reader.key, reader.value.copy()  # the reader reuses its memory
            reader.next()


@contextlib.contextmanager
def _kaldi_errors(message: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise UserError(message) from None
