"""Any audio file in, samples at the wanted rate out; or an error that names the cause."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from sertk.core.arrays import Floats
from sertk.core.errors import UserError

MIN_SECONDS = 0.1
MAX_HOURS = 4
# Writers round a segment's end up, and lossy coders pad; neither is missing audio.
SLACK_SECONDS = 0.1
SAMPLES_PER_BLOCK = 1 << 16
LFS_POINTER = b"version https://git-lfs"
OPEN_OPTIONS = {
    "probesize": "32",
    "analyzeduration": "0",
    "protocol_whitelist": "none",  # a playlist must not make FFmpeg open other files or hosts
}


class AudioError(UserError):
    def __init__(self, source: object, cause: str) -> None:
        super().__init__(f"{source}: {cause}")


@dataclass(frozen=True)
class Audio:
    source: object
    samples: Floats  # time by channel, between -1 and 1
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def clip(
        self, start: float = 0.0, end: float | None = None, channel: int | None = None
    ) -> Floats:
        """One stretch as mono: the given channel, or the mean of all."""
        channels = self.samples.shape[1]
        if channel is not None and channel >= channels:
            raise AudioError(self.source, f"has no channel {channel}; its {channels} count from 0")
        if max(start, end or 0) > self.seconds + SLACK_SECONDS:
            raise AudioError(
                self.source, f"ends at {self.seconds:.2f} s, before {max(start, end or 0):g} s"
            )
        last = None if end is None else round(end * self.rate)
        stretch = self.samples[round(start * self.rate) : last]
        if len(stretch) < round(MIN_SECONDS * self.rate):
            where = f" from {start:g} s" if start else ""
            raise AudioError(
                self.source,
                f"too short: {len(stretch) / self.rate:.3f} s{where}, under {MIN_SECONDS} s",
            )
        if channel is not None or channels == 1:
            return np.ascontiguousarray(stretch[:, channel or 0])
        mixed: Floats = stretch.mean(axis=1, dtype=np.float32)
        return mixed


def is_silent(samples: Floats) -> bool:
    return bool(samples.min() == samples.max())


def read_audio(path: Path, rate: int | None = None) -> Audio:
    """Decodes the whole file, at `rate` or else at its own."""
    try:
        with path.open("rb") as file:
            return decode_audio(file, path, rate)
    except FileNotFoundError:
        raise AudioError(path, "missing: there is no such file") from None
    except OSError as error:
        raise AudioError(path, f"cannot be read: {error.strerror}") from None


def decode_audio(file: BinaryIO, source: object, rate: int | None = None) -> Audio:
    if file.seekable():
        _check_header(file, source)
    try:
        with av.open(file, "r", options=OPEN_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise AudioError(source, "holds no audio track")
            blocks = list(_blocks(container, source, rate))
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise AudioError(source, f"corrupt, or not audio: {cause}") from None
    if not blocks:
        raise AudioError(source, "empty: it holds no samples")
    samples = np.concatenate([block.to_ndarray().reshape(block.samples, -1) for block in blocks])
    if not np.isfinite(samples).all():
        raise AudioError(source, "corrupt: some samples are not finite")
    return Audio(source, samples.astype(np.float32, copy=False), blocks[0].sample_rate)


def _blocks(
    container: av.container.InputContainer, source: object, rate: int | None
) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    declared = _declared_seconds(container)
    resampler = av.AudioResampler("flt", rate=rate, frame_size=SAMPLES_PER_BLOCK)
    seconds = reached = 0.0
    for frame in container.decode(stream):
        seconds += frame.samples / frame.sample_rate
        reached = max(seconds, (frame.time or 0) + frame.samples / frame.sample_rate)
        if max(seconds, declared) > MAX_HOURS * 3600:
            raise AudioError(source, f"longer than the limit of {MAX_HOURS} hours; split it")
        frame.pts = None
        yield from resampler.resample(frame)
    yield from resampler.resample(None)
    if reached < declared - SLACK_SECONDS:
        raise AudioError(source, f"truncated: it holds {reached:.2f} s of {declared:.2f} s")


def _declared_seconds(container: av.container.InputContainer) -> float:
    """The sound's length as the header states it, or 0 where FFmpeg can only estimate it."""
    stream, form = container.streams.audio[0], container.format.name
    # An MP3 has a start time only if it has the tag that also counts its frames.
    if form in ("flac", "aiff") or (form == "mp3" and stream.start_time):
        return float((stream.duration or 0) * (stream.time_base or 0))
    if form.startswith("matroska") and len(container.streams) == 1:
        return (container.duration or 0) / av.time_base
    return 0.0


def _check_header(file: BinaryIO, source: object) -> None:
    """Names the faults that FFmpeg passes over or misnames."""
    head = file.read(len(LFS_POINTER))
    if not head:
        raise AudioError(source, "empty: the file has 0 bytes")
    if head == LFS_POINTER:
        raise AudioError(source, "a Git LFS pointer, not audio; run 'git lfs pull' there")
    if head[:4] == b"RIFF" and head[8:12] == b"WAVE":
        size = file.seek(0, os.SEEK_END)
        file.seek(12)
        while len(chunk := file.read(8)) == 8:
            name, length = struct.unpack("<4sI", chunk)
            if name == b"data":
                present = size - file.tell()
                # Streaming writers leave a length near 2 or 4 GiB in place of the real one.
                unset = min(abs(length - 2**31), 2**32 - length) <= 1 << 17
                if present < length and not unset:
                    raise AudioError(source, f"truncated: it holds {present} of {length} bytes")
                break
            file.seek(length + length % 2, os.SEEK_CUR)
    file.seek(0)
