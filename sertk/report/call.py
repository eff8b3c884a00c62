"""What a call's page shows: its speakers' lanes, its segments and its troubled moments."""

import bisect
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sertk.audio.segments import Segment
from sertk.predict.stretches import Moment, Stretch, Summary, summarise
from sertk.report.call_sound import Waveform

OVERVIEW_PEAKS = 400


class Piece(NamedTuple):
    """A word with its times, or what lies between such words."""

    text: str
    start: float | None = None
    end: float | None = None


class Row(NamedTuple):
    stretch: Stretch
    speaker: str
    pieces: list[Piece]
    peaks: list[int]
    trouble: float | None  # that of the moment which it is a part of


class Lane(NamedTuple):
    speaker: str
    summary: Summary
    rows: list[Row]


class Overview(NamedTuple):
    """A call's line in the index."""

    name: str
    seconds: float
    has_speech: bool
    trouble: float | None  # its speakers' highest
    moments: int
    worst: Row | None


class Call(NamedTuple):
    name: str
    seconds: float
    sound: Path | None
    peaks: list[int]
    lanes: list[Lane]
    rows: list[Row]
    moments: list[Moment]

    @property
    def overview(self) -> Overview:
        troubles = [lane.summary.trouble for lane in self.lanes]
        trouble = max((value for value in troubles if value is not None), default=None)
        troubled = (row for row in self.rows if row.trouble is not None)
        worst = max(troubled, key=lambda row: row.trouble or 0, default=None)
        has_speech = any(row.stretch.has_speech for row in self.rows)
        worst = worst and worst._replace(pieces=[], peaks=[])
        return Overview(self.name, self.seconds, has_speech, trouble, len(self.moments), worst)


def describe_call(
    name: str,
    stretches: Sequence[Stretch],
    judged: Sequence[Segment],
    sound: Path | None,
    waveform: Waveform | None,
) -> Call:
    """`judged` has the part of the recording that each stretch was judged on."""
    is_mono = waveform is None or waveform.channels == 1
    is_mix = not is_mono and all(segment.channel is None for segment in judged)
    summaries = summarise(stretches)
    by_channel = all(summary.speaker == str(summary.channel) for summary in summaries)
    lanes = {s.speaker: Lane(_name(s.speaker, by_channel, is_mix), s, []) for s in summaries}
    rows = []
    for stretch, segment in sorted(zip(stretches, judged), key=lambda pair: pair[0].start):
        lane = lanes[stretch.speaker or str(stretch.channel)]
        peaks = waveform.outline(segment) if waveform else []
        trouble = _trouble_of(stretch, lane.summary.moments or [])
        rows.append(Row(stretch, lane.speaker, _pieces(stretch), peaks, trouble))
        lane.rows.append(rows[-1])
    moments = [moment for summary in summaries for moment in summary.moments or []]
    moments.sort(key=lambda moment: moment.start)
    seconds = waveform.seconds if waveform else max((s.end for s in stretches), default=0)
    peaks = waveform.outline(Segment(0, seconds), OVERVIEW_PEAKS) if waveform else []
    return Call(name, seconds, sound, peaks, list(lanes.values()), rows, moments)


def _name(speaker: str, by_channel: bool, is_mix: bool) -> str:
    if by_channel:
        return "mix" if is_mix else f"channel {speaker}"
    return f"speaker {speaker}" if speaker.isdecimal() else speaker


def _trouble_of(stretch: Stretch, moments: Sequence[Moment]) -> float | None:
    begun = bisect.bisect_right(moments, stretch.start, key=lambda moment: moment.start)
    if begun and moments[begun - 1].end >= stretch.end:
        return moments[begun - 1].trouble
    return None


def _pieces(stretch: Stretch) -> list[Piece]:
    """Cuts the text at its words, which keeps its punctuation, and Chinese free of spaces."""
    words = stretch.words or []
    text, done = stretch.text or " ".join(word.word for word in words), 0
    pieces: list[Piece] = []
    for word in words:
        spelling = word.word.strip()
        if spelling and (found := text.find(spelling, done)) >= 0:
            pieces += Piece(text[done:found]), Piece(spelling, word.start, word.end)
            done = found + len(spelling)
    return [piece for piece in [*pieces, Piece(text[done:])] if piece.text]
