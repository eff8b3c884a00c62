"""Results as lines of text, each written as soon as it is known."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from sertk.core.tables import FORMULA
from sertk.data.listeners import DIMENSIONS
from sertk.predict.stretches import NO_SPEECH, UNLABELLED, Stretch, Word

Record = Mapping[str, Any]
# The room that each field gets in a table. Numbers stand to the right.
NUMBER_WIDTHS = {"channel": 1, "start": 8, "end": 8, "stretches": 1, "seconds": 8, "trouble": 1}
NUMBER_WIDTHS |= dict.fromkeys(DIMENSIONS, 5)
SENTIMENT_WIDTH, LINE_WIDTH, SEGMENT_WIDTH, SHARE_WIDTH = 9, 6, 12, 5


def clock(seconds: float) -> str:
    """Minutes and seconds to a tenth, such as 1:02.5."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (
        json.dumps(record, ensure_ascii=False, default=msgspec.to_builtins) for record in records
    )


def json_array_lines(records: Iterable[Record]) -> Iterator[str]:
    """One array, with an object on each line. It is closed too when Ctrl-C ends a live stream."""
    lines = json_lines(records)
    held = next(lines, None)  # until it is known whether a comma follows
    yield "["
    try:
        for line in lines:
            yield f"{held},"
            held = line
    except KeyboardInterrupt:
        yield f"{held}\n]"
        raise
    yield f"{held}\n]" if held else "]"


def csv_lines(
    records: Iterable[Record],
    fields: Sequence[str],
    labels: Mapping[str, Sequence[str]],
    separator: str = ",",
) -> Iterator[str]:
    """`labels` spreads some fields over columns. Those of `probs` bear just the label."""

    def line(cells: Iterable[object]) -> str:
        if separator == "\t":  # cut and awk know no quotes
            cells = (re.sub(r"[\t\r\n]", " ", c) if isinstance(c, str) else c for c in cells)
        guarded = (f"'{c}" if FORMULA.match(str(c).lstrip()) else c for c in cells)
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerow(guarded)
        return text.getvalue().removesuffix("\r\n")

    columns, records = _columns(fields, labels), iter(records)
    first = list(itertools.islice(records, 1))  # no header comes before a failure to start
    yield line(_heading(name, label) for name, label in columns)
    for record in itertools.chain(first, records):
        yield line(_value(record, *column) for column in columns)


def table_lines(
    records: Iterable[Record],
    fields: Sequence[str],
    labels: Mapping[str, Sequence[str]],
    files: Sequence[str] = (),
) -> Iterator[str]:
    """The widths are set beforehand, so that no line waits for a later one."""
    columns = _columns(fields, labels)
    answers = [NO_SPEECH, *(list(itertools.chain(*labels.values())) or [UNLABELLED])]
    widths = {"file": max(map(len, files), default=0), "emotion": max(map(len, answers))}
    widths |= {"sentiment": SENTIMENT_WIDTH, "line": LINE_WIDTH, "segment": SEGMENT_WIDTH}
    widths["polarity"] = SENTIMENT_WIDTH

    def cell(value: object, name: str, label: str | None) -> str:
        text = f"{value:z.{3 if label else 2}f}" if isinstance(value, float) else str(value)
        text = "" if value is None else "".join(c if c.isprintable() else " " for c in text)
        if label or name in NUMBER_WIDTHS:
            return text.rjust(max(len(label or name), NUMBER_WIDTHS.get(name, SHARE_WIDTH)))
        return text.ljust(max(len(name), widths.get(name, 0)))

    for index, record in enumerate(records):
        if index == 0:
            yield "  ".join(cell(label or name, name, label) for name, label in columns).rstrip()
        yield "  ".join(cell(_value(record, *column), *column) for column in columns).rstrip()


def rttm_lines(records: Iterable[Record], keys: Mapping[str, str]) -> Iterator[str]:
    """An emotion, if there is one, stands as the speaker. Channels count from 1, as RTTM's do."""
    for record in records:
        if record.get("probs"):
            answer = f"{'_'.join(record['emotion'].split())} {max(record['probs'].values()):.3f}"
        elif record.get("emotion") == UNLABELLED:
            answer = f"{UNLABELLED} <NA>"
        elif "probs" not in record and record["text"]:
            answer = f"{'_'.join(record['speaker'].split())} <NA>"
        else:
            continue
        times = f"{record['start']:.3f} {record['end'] - record['start']:.3f}"
        source = f"{keys[record['file']]} {record['channel'] + 1}"
        yield f"SPEAKER {source} {times} <NA> <NA> {answer} <NA>"


def ctm_lines(stretches: Iterable[Stretch], key: str, is_live: bool) -> Iterator[str]:
    """One recording's words, by channel and then by time, as sclite needs them."""
    words: Iterable[tuple[int, Word]] = ((s.channel, w) for s in stretches for w in s.words or [])
    if not is_live:
        words = sorted(words, key=lambda found: (found[0], found[1].start))
    for channel, word in words:
        yield f"{key} {channel + 1} {word.start:.3f} {word.end - word.start:.3f} {word.word}"


def _columns(
    fields: Sequence[str], labels: Mapping[str, Sequence[str]]
) -> list[tuple[str, str | None]]:
    return [(name, label) for name in fields for label in labels.get(name, [None])]


def _heading(name: str, label: str | None) -> str:
    if label is None:
        return name
    return label if name == "probs" else f"{name}_{label}"


def _value(record: Record, name: str, label: str | None) -> object:
    if name == "moments":
        return " ".join(f"{clock(moment.start)}-{clock(moment.end)}" for moment in record[name])
    if label is None:
        return record[name]
    return record[name].get(label, 0.0) if record[name] else None
