"""Where sound comes from: files, folders, a wav.scp, standard input and arrays."""

import contextlib
import functools
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from sertk.audio import decode
from sertk.audio.decode import Audio, AudioError, RawFormat, decode_blocks, open_recording
from sertk.audio.resample import resample_blocks
from sertk.audio.wav_scp import open_entry, read_wav_scp
from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.corpora.layout import audio_files

STANDARD_INPUT = "-"
MAX_HOURS, MAX_CHANNELS = 100, 64
LARGEST_SAMPLE = 16  # floating-point audio may overshoot 1, but not by the 16-bit scale


@dataclass(frozen=True)
class Recording:
    name: str
    blocks: Callable[[int], Iterator[Audio]]  # at the given rate
    is_live: bool = False
    entry: str | None = None  # its line in a wav.scp

    @property
    def key(self) -> str:
        """A name with no spaces, for Kaldi's tables and RTTM."""
        return self.name if self.entry else "_".join(Path(self.name).stem.split())


def find_recordings(inputs: Iterable[str], raw: RawFormat | None = None) -> list[Recording]:
    return [recording for name in inputs for recording in _named(name, raw)]


def of_file(path: str, raw: RawFormat | None = None) -> Recording:
    return _decoded(path, functools.partial(open_recording, Path(path)), raw)


def of_entry(key: str, entry: str, raw: RawFormat | None = None) -> Recording:
    recording = _decoded(key, functools.partial(open_entry, entry), raw, f"{key}: {entry}")
    return replace(recording, entry=entry)


def of_arrays(arrays: Iterable[ArrayLike], rate: int | None, is_live: bool) -> Recording:
    name = "<stream>" if is_live else "<array>"
    if rate is None or not decode.LOWEST_RATE <= rate <= decode.HIGHEST_RATE:
        raise AudioError(name, f"needs its sample rate in hertz, such as rate=16000, not {rate}")

    def blocks() -> Iterator[Audio]:
        is_empty = True
        for array in map(np.asarray, arrays):
            # Torch and librosa put the channels first. A live block may be of any length.
            if not is_live and array.ndim == 2 and len(array) <= MAX_CHANNELS < array.shape[1]:
                array = array.T
            for start in range(0, len(array) if array.ndim else 0, decode.SAMPLES_PER_BLOCK):
                is_empty = False
                samples = _as_samples(array[start : start + decode.SAMPLES_PER_BLOCK], name)
                yield Audio(name, samples, int(rate))
        if is_empty:
            raise AudioError(name, "empty: it holds no samples")

    return Recording(name, lambda wanted: resample_blocks(blocks(), wanted), is_live)


def _named(name: str, raw: RawFormat | None) -> list[Recording]:
    if name == STANDARD_INPUT:
        return [_decoded(name, _standard_input, raw, "standard input", is_live=True)]
    if os.path.isdir(name):
        files = sorted(audio_files(Path(name)))
        return [of_file(str(path), raw) for path in files] or [_failing(name, "holds no audio")]
    is_specifier = name.startswith(("scp:", "scp,")) and not os.path.exists(name)
    if is_specifier or name.lower().endswith(".scp"):
        entries, _ = read_wav_scp(name if is_specifier else f"scp:{name}")
        return [of_entry(key, entry, raw) for key, entry in entries.items()]
    return [of_file(name, raw)]


def _decoded(
    name: str,
    open_file: Callable[[], AbstractContextManager[BinaryIO]],
    raw: RawFormat | None,
    source: str | None = None,
    is_live: bool = False,
) -> Recording:
    def blocks(rate: int) -> Iterator[Audio]:
        try:
            with open_file() as file:
                limit = np.inf if is_live else MAX_HOURS
                yield from decode_blocks(file, source or name, rate, limit, raw)
        except AudioError as error:
            raise AudioError(source or name, error.cause) from None

    return Recording(name, blocks, is_live)


def _failing(name: str, cause: str) -> Recording:
    def blocks(_rate: int) -> Iterator[Audio]:
        raise AudioError(name, cause)

    return Recording(name, blocks)


class _Arrivals(io.RawIOBase):
    """Gives what a pipe holds now, where a buffered read would wait for all that was asked."""

    def __init__(self, pipe: io.BufferedReader) -> None:
        self._pipe = pipe

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return self._pipe.read1(size)


@contextlib.contextmanager
def _standard_input() -> Iterator[BinaryIO]:
    stream = sys.stdin.buffer
    if stream.isatty():
        raise UserError("standard input is a terminal; pipe audio into it, or name a file")
    if stream.seekable() or not isinstance(stream, io.BufferedReader):
        yield stream
    elif stream.peek(8)[4:8] == b"ftyp":  # an MP4 may keep its index at its end
        with tempfile.TemporaryFile() as whole:
            shutil.copyfileobj(stream, whole)
            whole.seek(0)
            yield whole
    else:
        yield _Arrivals(stream)  # type: ignore[misc]


def _as_samples(array: np.typing.NDArray[np.generic], name: str) -> Floats:
    if array.ndim > 2 or not 0 < array[0].size <= MAX_CHANNELS:
        raise AudioError(name, f"must be samples, or samples by up to {MAX_CHANNELS} channels")
    if array.dtype not in (np.int16, np.int32, np.uint8) and array.dtype.kind != "f":
        raise AudioError(name, f"the scale of {array.dtype} is unknown; give floats, or int16")
    samples = array.reshape(len(array), -1).astype(np.float32)
    if array.dtype.kind != "f":
        half_range = 2.0 ** (8 * array.itemsize - 1)
        samples = samples / half_range - (array.dtype.kind == "u")
    if not np.isfinite(samples).all():
        raise AudioError(name, "some samples are not finite")
    if np.abs(samples).max() > LARGEST_SAMPLE:
        raise AudioError(name, "floating-point samples must lie between -1 and 1; scale them")
    return samples
