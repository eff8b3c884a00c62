"""Any audio file in, samples at the wanted rate out; or an error that names the cause."""

import contextlib
import errno
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer

from sertk.audio import headerless, joins, tracks
from sertk.audio.audio_error import AudioError, TrackError
from sertk.audio.container import open_container
from sertk.audio.frames import SLACK_SECONDS, stated_seconds, track_frames
from sertk.audio.headerless import RawFormat
from sertk.audio.headers import HEAD_BYTES, LFS_POINTER, framing_fault
from sertk.audio.pipe import Pipe
from sertk.audio.plain_wav import open_plain_wav, plain_blocks
from sertk.audio.scratch import temporary_copy
from sertk.audio.tracks import Block
from sertk.core.arrays import Floats

MIN_SECONDS = 0.1
MAX_HOURS = 4  # of a recording that is held whole
MAX_SAMPLES = MAX_HOURS * 3600 * 48_000 * 2
SAMPLES_PER_BLOCK, SAMPLES_PER_LIVE_BLOCK = 1 << 16, 1 << 10
NO_READING_AHEAD = {"probesize": "32", "analyzeduration": "0", "max_probe_packets": "1"}
# In FLV, MPEG and the like, FFmpeg has to read on before it knows the streams.
STARTS_WITH_ITS_STREAMS = (b"RIFF", b"fLaC", b"OggS", b"NIST")


@dataclass(frozen=True)
class Audio:
    source: object
    samples: Floats  # (samples, channels), between -1 and 1
    rate: int

    @classmethod
    def join(cls, blocks: Sequence["Audio"]) -> "Audio":
        return cls(blocks[0].source, np.concatenate([b.samples for b in blocks]), blocks[0].rate)

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def clip(self, start: float = 0.0, end: float | None = None, channel: int = 0) -> Floats:
        """A stretch of one channel, (samples,). Only `channels.to_mono` mixes several."""
        channels = self.samples.shape[1]
        if channel >= channels:
            raise AudioError(self.source, f"has no channel {channel}; its {channels} count from 0")
        if max(start, end or 0) > self.seconds + SLACK_SECONDS:
            raise AudioError(
                self.source, f"ends at {self.seconds:.2f} s, before {max(start, end or 0):g} s"
            )
        last = None if end is None else round(end * self.rate)
        stretch = self.samples[round(start * self.rate) : last, channel]
        if len(stretch) < round(MIN_SECONDS * self.rate):
            where = f" from {start:g} s" if start else ""
            raise AudioError(
                self.source,
                f"too short: {len(stretch) / self.rate:.3f} s{where}, under {MIN_SECONDS} s",
            )
        return np.ascontiguousarray(stretch)


def is_silent(samples: Floats) -> bool:
    return bool(samples.min() == samples.max())


def read_audio(path: Path, rate: int | None = None) -> Audio:
    """Decodes the whole file, at `rate` or else at its native rate."""
    with open_recording(path) as file:
        return decode_audio(file, path, rate)


@contextlib.contextmanager
def open_recording(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise AudioError(path, "missing: there is no such file") from None
    except (OSError, ValueError) as error:
        raise AudioError(path, f"cannot be read: {getattr(error, 'strerror', error)}") from None
    with file:
        yield file


def decode_audio(file: BinaryIO, source: object, rate: int | None = None) -> Audio:
    blocks, count = [], 0
    for block in decode_blocks(file, source, rate, MAX_HOURS):
        blocks.append(block)
        count += block.samples.size
        if count > MAX_SAMPLES:
            raise AudioError(source, f"past the limit of {MAX_SAMPLES:,} samples; split it")
    return Audio.join(blocks)


def decode_blocks(
    file: BinaryIO,
    source: object,
    rate: int | None,
    max_hours: float = math.inf,
    raw: RawFormat | None = None,
) -> Iterator[Audio]:
    """One block or more, all with the rate and the channels of the first.

    Those of a pipe are short, so that none waits long for its end.
    """
    decoder, channels, seconds = _Decoder(source, rate, max_hours, raw), 0, 0.0
    try:
        blocks = decoder.of_file(file) if file.seekable() else decoder.of_pipe(file)
        for samples, rate in blocks:
            if not np.isfinite(samples).all():
                raise TrackError("corrupt: some samples are not finite")
            channels = channels or samples.shape[1]
            seconds += len(samples) / rate
            decoder.check_length(seconds)
            yield Audio(source, tracks.with_channels(samples, channels), rate)
    except TrackError as error:
        raise AudioError(source, str(error)) from None
    except (av.FFmpegError, ValueError, IndexError) as error:
        cause = f"corrupt, or not audio: {getattr(error, 'strerror', error)}"
        if not (channels or raw or decoder.has_header):
            cause += f"; if it has no header, {headerless.ADVICE}"
        raise AudioError(source, cause) from None
    except OSError as error:
        # FFmpeg seeks wherever a damaged header points.
        fault = "corrupt, or not audio" if error.errno == errno.EINVAL else "cannot be read"
        raise AudioError(source, f"{fault}: {error.strerror or error}") from None
    if not channels:
        raise AudioError(source, "empty: it holds no samples")


@dataclass
class _Decoder:
    """Of one recording, which may be several files joined, each with several tracks."""

    source: object
    rate: int | None  # if none is wanted, the first block sets it
    max_hours: float
    raw: RawFormat | None
    has_header: bool = False

    def check_length(self, seconds: float) -> None:
        if seconds > self.max_hours * 3600:
            raise TrackError(f"longer than the limit of {self.max_hours:g} hours; split it")

    def of_pipe(self, stream: BinaryIO) -> Iterator[Block]:
        form, options = headerless.headerless_format(_suffix(stream), self.raw)
        options |= NO_READING_AHEAD | {"max_size": str(SAMPLES_PER_LIVE_BLOCK)}
        pipe = Pipe(stream)
        for _ in pipe.joined_files():
            try:
                with open_container(cast(BinaryIO, pipe), form, options) as container:
                    (track,) = tracks.usable_tracks(container, self.source, is_pipe=True)
                    yield from self._of_track(container, track, SAMPLES_PER_LIVE_BLOCK)
            finally:
                pipe.raise_error()

    def of_file(self, file: BinaryIO) -> Iterator[Block]:
        head = file.read(HEAD_BYTES)
        if not head:
            raise TrackError("empty: the file has 0 bytes")
        if head.startswith(LFS_POINTER):
            raise TrackError("a Git LFS pointer, not audio; run 'git lfs pull' there")
        self.has_header = joins.has_header(head)
        form, options = None, dict[str, str]()
        if not self.has_header:
            form, options = headerless.headerless_format(_suffix(file), self.raw)
        parts = [] if form else joins.joined_files(file)
        if len(parts) < 2:
            yield from self._of_one_file(file, form, options)
            return
        for part in parts:
            file.seek(part.start)
            with temporary_copy(file, len(part)) as copy:
                yield from self._of_one_file(copy, None, {})

    def _of_one_file(
        self, file: BinaryIO, form: str | None, options: dict[str, str]
    ) -> Iterator[Block]:
        file.seek(0)
        if not form and (fault := framing_fault(file)):
            raise TrackError(fault)
        if not form and (plain := open_plain_wav(file, self.rate)):
            self.rate = plain.getframerate()
            self.check_length(plain.getnframes() / self.rate)
            yield from plain_blocks(plain, SAMPLES_PER_BLOCK)
            return
        file.seek(0)
        if form or file.read(4) in STARTS_WITH_ITS_STREAMS:
            options = options | NO_READING_AHEAD
        # FFmpeg searches the first packet of plain samples for other codings, which takes a while.
        packet_bytes = min(max(file.seek(0, os.SEEK_END) // 256, 4096), SAMPLES_PER_BLOCK)
        options = options | {"max_size": str(packet_bytes)}
        file.seek(0)
        with open_container(file, form, options) as container:
            numbers = tracks.usable_tracks(container, self.source, is_pipe=False)
            self.check_length(stated_seconds(container, container.streams.audio[numbers[0]]))
            if len(numbers) == 1:
                yield from self._of_track(container, numbers[0], SAMPLES_PER_BLOCK)
                return

        # Each track has its own reader, as one may lie far ahead of another in the file.
        def reopened(track: int) -> Iterator[Block]:
            with open_container(file, form, options) as container:
                yield from self._of_track(container, track, SAMPLES_PER_BLOCK)

        yield from tracks.side_by_side([tracks.sharing(file, reopened(n)) for n in numbers])

    def _of_track(self, container: InputContainer, track: int, size: int) -> Iterator[Block]:
        frames = track_frames(container, container.streams.audio[track])
        for samples, rate in tracks.as_floats(frames, self.rate, size):
            self.rate = rate
            yield samples, rate


def _suffix(file: BinaryIO) -> str:
    return os.path.splitext(str(getattr(file, "name", "")))[1].lower()
