"""A user's own recordings, listed in a metadata.csv as in Hugging Face's AudioFolder."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sertk.core.errors import UserError, suggest
from sertk.core.settings import CorpusSettings
from sertk.core.tables import Row, read_table
from sertk.corpora.corpus import Corpus, Excluded, Finding, Utterance
from sertk.corpora.layout import audio_files, topmost_files

TABLE_NAMES = ("metadata.csv", "metadata.tsv")
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev"], "valid"),
    **dict.fromkeys(["test", "testing", "eval"], "test"),
}
NO_SPEAKERS = (
    "has no 'speaker' column. A model that has heard its test speakers scores far higher than it"
    " will on new ones, so add the column. To treat every file as a speaker of its own,"
    " knowingly, set corpus.speaker_per_file to true"
)


def read(directory: Path, settings: CorpusSettings) -> Iterator[Finding]:
    listed = set()
    for table, split in _find_tables(directory):
        rows = read_table(table, "file_name", settings.encoding)
        if not rows:
            raise UserError(f"{table}: has no rows below its header")
        if not rows[0].cells.keys() & {"label", "text"}:
            raise UserError(f"{table}: has neither a 'label' nor a 'text' column")
        if "speaker" not in rows[0].cells and not settings.speaker_per_file:
            raise UserError(f"{table}: {NO_SPEAKERS}")
        required = [name for name in ("label", "fold", "split") if any(row[name] for row in rows)]
        required += ["file_name"] if settings.speaker_per_file else ["file_name", "speaker"]
        for row in rows:
            try:
                utterance = _utterance(row, required, table, split, settings)
            except ValueError as error:
                yield UserError(f"{row.place}: {error}")
            else:
                listed.add(utterance.path)
                yield utterance
    for path in audio_files(directory):
        if path not in listed:
            yield Excluded(str(path), "not in the metadata")


def _find_tables(directory: Path) -> list[tuple[Path, str]]:
    """The topmost table, or one in each of the folders `train`, `test` and the like."""
    tables = topmost_files(directory, *TABLE_NAMES)
    if not tables:
        raise UserError(f"{directory}: holds no metadata.csv")
    if len(tables) == 1:
        return [(tables[0], "")]
    folders = {path.parent.name.lower() for path in tables}
    if len(folders) < len(tables) or not folders <= SPLITS.keys():
        raise UserError(f"{directory}: holds both {tables[0]} and {tables[1]}; keep or name one")
    return [(path, path.parent.name) for path in tables]


def _utterance(
    row: Row, required: list[str], table: Path, folder_split: str, settings: CorpusSettings
) -> Utterance:
    empty = [name for name in required if not row[name]]
    if empty:
        raise ValueError(f"its '{empty[0]}' is empty")
    file_name = row["file_name"].replace("\\", "/")
    start, end, channel = (_number(row, name) for name in ("start", "end", "channel"))
    if end is not None and end <= (start or 0):
        raise ValueError(f"its end, {end:g}, is not after its start")
    if channel is not None and not channel.is_integer():
        raise ValueError(f"its channel, {channel:g}, is not a whole number")
    split = (row["split"] or folder_split).lower()
    if split and split not in SPLITS:
        raise ValueError(f"unknown split '{split}'; {suggest(split, SPLITS)}")
    path = Path(os.path.normpath(table.parent / file_name))
    stem = os.path.splitext(os.path.normpath(os.path.join(folder_split, file_name)))[0]
    parts = [stem] if channel is None else [stem, f"c{channel:.0f}"]
    if start is not None or end is not None:
        parts += [f"{1000 * time:08.0f}" for time in (start or 0, end) if time is not None]
    return Utterance(
        id="-".join(parts).replace("/", "-").strip("-."),
        path=path,
        speaker=stem if settings.speaker_per_file else row["speaker"],
        label=row["label"],
        text=row["text"],
        start=start or 0.0,
        end=end,
        channel=None if channel is None else int(channel),
        fold=row["fold"],
        split=SPLITS.get(split, ""),
    )


def _number(row: Row, column: str) -> float | None:
    """Takes a decimal comma too, and times such as 1:02.5."""
    cell = row[column]
    if not cell:
        return None
    if re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", cell):
        fields = reversed(cell.replace(",", ".").split(":"))
        value = sum(float(field) * 60.0**power for power, field in enumerate(fields))
        if math.isfinite(value):
            return value
    raise ValueError(f"its {column}, '{cell}', is not a plain number from 0 up")


CORPUS = Corpus(read)
