"""A user's own stretches of speech: Kaldi's `segments`, or RTTM."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sertk.audio.decode import MAX_HOURS, SLACK_SECONDS, Audio, AudioError
from sertk.audio.tape import Tape
from sertk.core.errors import UserError
from sertk.core.files import read_text

RTTM_TYPES = {"SPEAKER", "SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX"}
RTTM_TYPES |= {"NON-SPEECH", "FILLER", "EDIT", "IP", "SU", "CB", "A/P"}


class Segment(NamedTuple):
    start: float
    end: float  # infinite for the recording's end
    channel: int | None = None  # with none, the mean of all
    name: str = ""  # Kaldi's utterance, or RTTM's speaker


def read_segments(path: Path, encoding: str | None = None) -> dict[str, list[Segment]]:
    """By recording."""
    found = defaultdict(list)
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        fields = line.split()
        if not fields or fields[0].startswith((";", "#")):
            continue
        is_rttm = fields[0].upper() in RTTM_TYPES and len(fields) > 5
        try:
            if not is_rttm or fields[0].upper() == "SPEAKER":
                segment = _rttm(fields) if is_rttm else _kaldi(fields)
                found[fields[1]].append(checked(segment))
        except ValueError as error:
            raise UserError(f"{path}:{number}: {error}") from None
    if not found:
        raise UserError(f"{path}: holds no segments")
    return dict(found)


def checked(segment: Segment) -> Segment:
    if not 0 <= segment.start < segment.end:
        raise ValueError(f"a segment cannot run from {segment.start:g} s to {segment.end:g} s")
    if segment.channel is not None and segment.channel < 0:
        raise ValueError(f"there is no channel {segment.channel}")
    return segment


def cut_segments(
    blocks: Iterable[Audio], segments: Sequence[Segment]
) -> Iterator[tuple[Segment, Audio]]:
    """Each segment as soon as it has ended, and only as much sound kept as open ones need."""
    tape, waiting, opened = Tape(), deque(sorted(segments, key=lambda own: own.start)), []
    for block in blocks:
        tape.append(block)
        while waiting and waiting[0].start <= tape.seconds:
            opened.append(waiting.popleft())
        yield from ((own, tape.cut(*own[:2])) for own in opened if own.end <= tape.seconds)
        opened = [own for own in opened if own.end > tape.seconds]
        needed = opened[0].start if opened else tape.seconds
        if tape.seconds - needed > MAX_HOURS * 3600:
            raise AudioError(block.source, f"has a segment of over {MAX_HOURS} hours")
        tape.forget_before(needed)
    for own in [*opened, *waiting]:
        reach = own.start + SLACK_SECONDS if math.isinf(own.end) else own.end
        if reach > tape.seconds + SLACK_SECONDS:
            cause = f"ends at {tape.seconds:.2f} s, before its segment at {own.start:g} s does"
            raise AudioError(block.source, cause)
        yield own._replace(end=tape.seconds), tape.cut(*own[:2])


def _kaldi(fields: Sequence[str]) -> Segment:
    if len(fields) not in (4, 5):
        raise ValueError("is neither 'UTTERANCE RECORDING START END' nor a line of RTTM")
    start, end = map(_seconds, fields[2:4])
    channel = _channel(fields[4], first=0) if fields[4:] else None
    return Segment(start, math.inf if end == -1 else end, channel, fields[0])


def _rttm(fields: Sequence[str]) -> Segment:
    start, duration = map(_seconds, fields[3:5])
    channel = None if fields[2].upper() in ("0", "<NA>") else _channel(fields[2], first=1)
    speaker = "".join(fields[7:8]).removeprefix("<NA>")
    return Segment(start, start + duration, channel, speaker)


def _seconds(field: str) -> float:
    try:
        if math.isfinite(value := float(field.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"'{field}' is not a time in seconds")


def _channel(field: str, first: int) -> int:
    if field.upper() in ("A", "B"):
        return "AB".index(field.upper())
    if not field.isdecimal():
        raise ValueError(f"'{field}' is not a channel")
    return int(field) - first
