"""16-bit WAV that needs no resampling. Setting FFmpeg up takes longer than a clip's features."""

import os
import wave
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from sertk.audio.frames import HIGHEST_RATE, LOWEST_RATE
from sertk.audio.tracks import Block


def open_plain_wav(file: BinaryIO, rate: int | None) -> wave.Wave_read | None:
    """None for any other file, and for one whose header does not give its true length."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    stated_size = 8 + int.from_bytes(file.read(8)[4:], "little")
    file.seek(0)
    try:
        reader = wave.open(file, "rb")  # noqa: SIM115 (the caller closes the file)
    except (wave.Error, EOFError, RuntimeError):
        return None
    channels, width, own_rate, frames, *_ = reader.getparams()
    is_whole = frames > 0 and file.tell() + frames * channels * width <= min(size, stated_size)
    is_wanted = rate in (None, own_rate) and LOWEST_RATE <= own_rate <= HIGHEST_RATE
    return reader if width == 2 and channels <= 2 and is_whole and is_wanted else None


def plain_blocks(reader: wave.Wave_read, size: int) -> Iterator[Block]:
    for start in range(0, reader.getnframes(), size):
        data = reader.readframes(min(size, reader.getnframes() - start))
        samples = np.frombuffer(data, np.int16).reshape(-1, reader.getnchannels())
        yield np.multiply(samples, 2**-15, dtype=np.float32), reader.getframerate()
